package e2e

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"keyward.dev/keyward/test/harness"
)

const (
	asReloader  = "--compat=reloader"
	reloadAuto  = "reloader.stakater.com/auto: 'true'"
	reloadNamed = "secret.reloader.stakater.com/reload: "
	pausePeriod = "deployment.reloader.stakater.com/pause-period: "
)

// reloading is the rest of the manifest of a workload that has only the annotations given.
func reloading(pod, spec string, annotations ...string) string {
	return fmt.Sprintf("  annotations: {%s}\nspec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {%s}}, %s}",
		strings.Join(annotations, ", "), pod, spec)
}

// expectRows fails unless the output of a command matches each of the expressions.
func expectRows(h *harness.Harness, command []string, rows ...string) string {
	h.T.Helper()
	// The exit code of status only says whether all is ready.
	output, _ := h.Keyward(command...)
	for _, row := range rows {
		if !regexp.MustCompile(h.Name(row)).MatchString(output) {
			h.T.Errorf("no %q in:\n%s", row, output)
		}
	}
	return output
}

// awaitMarker returns once the marker of a workload has the text.
func awaitMarker(h *harness.Harness, kind, path, text string) {
	h.T.Helper()
	awaitField(h, kind, path, func(d *appsv1.Deployment) bool { return strings.Contains(d.Annotations["keyward.dev/consumed"], text) }, true)
}

func TestReloaderExample(t *testing.T) {
	h := harness.New(t, asReloader, promptly)
	const path = "~shop/web"
	page, err := os.ReadFile(harness.Path("docs/guides/migrate/reloader.md"))
	must(t, err)
	equal(t, "the page has the example", strings.Contains(string(page), h.Example("reloader.yaml")), true)
	h.Namespace("~shop")
	h.Kubectl(h.Example("reloader.yaml", "shop"), "apply", "-f", "-")
	awaitMarker(h, deployment, path, "ConfigMap/settings")
	finishRollout(h, deployment, path)

	// A refused write is reported, and is retried until it succeeds.
	h.Proxy.Refuse(http.StatusInternalServerError, func(c harness.Call) bool { return c.IsWrite() && strings.Contains(c.Path, "/deployments/") })
	h.Patch("configmap", "~shop/settings", "{data: {GREETING: welcome}}")
	h.AwaitEvent(path, "ReloadFail")
	h.Proxy.Intercept(nil)
	h.AwaitEvent(path, "Reloaded")
	awaitRollouts(h, 1, path)
	equal(t, "the metric", strings.Contains(h.Metrics(), `reloader_reload_executed_total{success="true"} 1`), true)
}

func TestReloaderAnnotations(t *testing.T) {
	h := withData(t, asReloader, promptly, "--search-match-annotation=example.test/match")
	const byKey, named, searching, excluding, whole, optional = "~data/by-key", "~data/named", "~data/searching", "~data/excluding", "~data/whole", "~data/optional"
	h.Object("secret", db, "stringData: {password: the-first-value, other: one}")
	h.Object("secret", "~data/app-1", "stringData: {token: the-first-token}")
	running(h, statefulSet, byKey, reloading(readsPassword, "", reloadAuto))
	running(h, daemonSet, named, reloading(readsPassword, "", reloadNamed+"'app-.*'"))
	running(h, deployment, searching, reloading(readsAll, "", "reloader.stakater.com/search: 'true'"))
	running(h, deployment, whole, reloading(readsAll, "", reloadNamed+"'app|x'"))
	running(h, deployment, optional, reloading("containers: [{name: c, image: i, envFrom: [{secretRef: {name: later, optional: true}}]}]", "", reloadAuto))
	running(h, deployment, excluding, strings.Replace(reloading(readsAll, ""), "metadata: {", "metadata: {annotations: {"+reloadAuto+", secrets.exclude.reloader.stakater.com/reload: db}, ", 1))
	h.Object(deployment, "~data/unsure", reloading(readsAll, "", "reloader.stakater.com/auto: 'yes'"))
	h.Object("configmap", "~data/misplaced", "  annotations: {"+reloadAuto+"}")
	h.AwaitEvent(whole, "Doubtful", "whole name")
	h.AwaitEvent(excluding, "Doubtful", "pod template")
	h.AwaitEvent("~data/unsure", "Doubtful", "neither")
	h.AwaitEvent("~data/misplaced", "Doubtful", "no effect on a ConfigMap")

	// Neither a key that no pod reads nor a new source restarts anything.
	h.Patch("secret", db, "{stringData: {other: two}}")
	h.Object("secret", "~data/later", "stringData: {token: the-first-token}")
	awaitMarker(h, deployment, optional, "Secret/later")
	awaitRollouts(h, 0, byKey, named, searching, optional)

	h.Patch("secret", db, "{metadata: {annotations: {example.test/match: 'true'}}, stringData: {password: the-second-value}}")
	h.Patch("secret", "~data/later", "{stringData: {token: the-second-token}}")
	h.Delete("secret", "~data/app-1")
	awaitRollouts(h, 1, byKey, searching, optional)
	h.WhileDown(func() {
		h.Object("secret", "~data/app-1", "stringData: {token: the-second-token}")
		h.Patch("secret", db, "{metadata: {annotations: {reloader.stakater.com/ignore: 'true'}}, stringData: {password: the-third-value}}")
	})
	awaitRollouts(h, 1, named, byKey, searching)
	awaitRollouts(h, 0, excluding, whole, "~data/unsure")

	// The command line learns of the dialect and its flags from the controller.
	h.Patch("secret", db, "{metadata: {annotations: {reloader.stakater.com/ignore: null}}}")
	expectRows(h, []string{"status", "-n", "~data"}, `searching.*rolling`, `unsure.*neither`)
	expectRows(h, []string{"trace", "secret/db", "-n", "~data"}, `searching.*rolling`)
	expectRows(h, []string{"trace", "secret/app-1", "-n", "~data"}, `named.*rolling`)

	for _, call := range h.Proxy.Calls(func(c harness.Call) bool { return c.Method == http.MethodGet }) {
		isList := strings.HasSuffix(call.Path, "/deployments") || strings.HasSuffix(call.Path, "/secrets")
		if isList && !strings.Contains(call.Header.Get("Accept"), "PartialObjectMetadata") || strings.HasSuffix(call.Path, "/misplaced") {
			t.Errorf("%v reads more than a workload refers to", call)
		}
	}
}

func TestReloaderPacing(t *testing.T) {
	opens := time.Now().UTC().Add(5 * time.Hour)
	h := withData(t, asReloader, promptly)
	const delayed, mistyped, nightly = "~data/delayed", "~data/mistyped", "~data/nightly"
	setSource(h, first)
	running(h, deployment, web, reloading(readsAll, "", reloadAuto))
	running(h, deployment, delayed, reloading(readsAll, "", reloadAuto, pausePeriod+"1h"))
	running(h, deployment, mistyped, reloading(readsAll, "", reloadAuto, pausePeriod+"soon"))
	running(h, deployment, nightly, reloading(readsAll, "", reloadAuto, "keyward.dev/restart-window: '"+opens.Format("15:04-")+opens.Add(time.Hour).Format("15:04")+"'"))

	setSource(h, second)
	h.AwaitEvent(mistyped, "RestartHeld", "soon")
	h.AwaitEvent(nightly, "RestartHeld", "window")
	awaitRollouts(h, 1, web)
	setSource(h, data{"password": "the-third-value"})
	awaitRollouts(h, 0, delayed, mistyped, nightly)
	equal(t, "paused", harness.Get[appsv1.Deployment](h, deployment, delayed).Spec.Paused, false)

	// The two changes make one rollout.
	h.Patch(deployment, delayed, "{metadata: {annotations: {"+pausePeriod+"1ms}}}")
	h.Patch(deployment, mistyped, "{metadata: {annotations: {"+pausePeriod+"null}}}")
	awaitRollouts(h, 1, delayed, mistyped)
}

func TestReloaderFlags(t *testing.T) {
	h := withData(t, asReloader, promptly, "--auto-reload-all", "--reload-on-create=true", "--namespace-selector=reload:~yes")
	const waiting = "~data/waiting"
	setSource(h, first)
	h.Object(deployment, web, reloading(readsAll, ""))
	h.Object(deployment, waiting, reloading("containers: [{name: c, image: i}]", "", reloadNamed+"later"))
	finishRollout(h, deployment, web)
	h.Settle()
	equal(t, "the marker", harness.Get[appsv1.Deployment](h, deployment, web).Annotations["keyward.dev/consumed"], "")

	h.Patch("namespace", "~data", "{metadata: {labels: {reload: ~yes}}}")
	for _, path := range []string{web, waiting} {
		awaitMarker(h, deployment, path, "Secret/")
		finishRollout(h, deployment, path)
	}
	setSource(h, second)
	h.Object("secret", "~data/later", "stringData: {token: the-first-token}")
	awaitRollouts(h, 1, web, waiting)

	h.Patch("namespace", "~data", "{metadata: {labels: {reload: null}}}")
	h.Settle()
	setSource(h, first)
	awaitRollouts(h, 1, web)

	expectRows(h, []string{"manifests", asReloader, "--image=i", "--is-argo-rollouts", "--namespace-selector=a in (b,c)"}, `--is-argo-rollouts=true`, `--namespace-selector=a in \(b,c\)`)
	expectRows(h, []string{"manifests", asReloader, "--restarts=false"}, "--restarts=false forbids")
}

func TestTakingOverFromReloader(t *testing.T) {
	h := harness.Alone(t, asReloader)
	const (
		cronJob, argoRollout                = "cronjobs.batch", "rollouts.argoproj.io"
		paused, manual, nightly, eager, app = "~data/paused", "~data/manual", "~data/nightly", "~data/eager", "~data/app"
		jobTemplate                         = "template: {spec: {restartPolicy: Never, " + readsAll + "}}"
		schedule                            = "spec: {schedule: '0 0 29 2 *', jobTemplate: {spec: {" + jobTemplate + "}}}"
	)
	h.Kubectl("", "apply", "-f", harness.Path("test/e2e/testdata/argo-rollouts.yaml"))
	h.Kubectl("", "wait", "--for=condition=Established", "crd", argoRollout)
	h.Namespace("~data")
	h.Namespace("~reloader")
	setSource(h, first)
	h.Object("configmap", "~reloader/reloader-meta-info", `data: {reloaderOptions: '{"isArgoRollouts": true, "reloadOnDelete": true}'}`)
	h.Object("configmap", "~data/reloader-meta-info", `data: {reloaderOptions: '{"namespacesToIgnore": ["\u001b[2J"]}'}`)
	reloaded := strings.Replace(readsPassword, "env: [", "env: [{name: STAKATER_DB_SECRET, value: stale}, ", 1)
	h.Object(deployment, web, reloading(reloaded, "", reloadAuto, "secretproviderclass."+reloadAuto))
	h.Object(deployment, paused, reloading(readsAll, "paused: true", reloadAuto, pausePeriod+"1m", "deployment.reloader.stakater.com/paused-at: '2020-01-01T00:00:00Z'"))
	h.Object(deployment, manual, reloading(readsAll, "paused: true", reloadAuto, pausePeriod+"1m"))
	h.Object(argoRollout, app, reloading(readsAll, "", reloadAuto, "reloader.stakater.com/rollout-strategy: restart"))
	h.Object(cronJob, nightly, "  annotations: {"+reloadAuto+"}\n"+schedule)
	h.Object(cronJob, eager, "  annotations: {"+reloadAuto+", keyward.dev/run-on-change: 'true'}\n"+schedule)
	h.Object("jobs.batch", "~data/once", "  annotations: {"+reloadAuto+"}\nspec: {"+jobTemplate+"}")
	finishRollout(h, deployment, web)
	before := harness.Get[appsv1.Deployment](h, deployment, web).Spec.Template

	report := expectRows(h, []string{"takeover", asReloader},
		`adopt +Deployment ~data/web .*covered for key password of Secret db`, `refuse +Deployment ~data/web .*SecretProviderClass`,
		`refuse +Job ~data/once`, `refuse +Rollout ~data/app .*--is-Argo-Rollouts`, `warn +CronJob ~data/nightly .*starts no Job`,
		`warn +Deployment ~data/paused .*resumes it`, `~reloader/reloader-meta-info.*: --is-Argo-Rollouts=true`,
		`--reload-on-delete, which is not served`, `~data/reloader-meta-info has an invalid option`, `ALERT_ON_RELOAD`)
	equal(t, "the report has an escape", strings.Contains(report, "\x1b"), false)
	expectRows(h, []string{"takeover", asReloader, "--is-Argo-Rollouts"}, `adopt +Rollout ~data/app`, `The flags agree`)

	h.Start(asReloader, promptly, "--is-Argo-Rollouts")
	h.AwaitEvent(paused, "Resumed")
	h.AwaitEvent(web, "Unsupported", "SecretProviderClass")
	awaitMarker(h, argoRollout, app, "Secret/db")
	awaitMarker(h, cronJob, eager, "Secret/db")
	awaitRollouts(h, 0, web, paused, manual, app)
	equal(t, "the template", harness.Get[appsv1.Deployment](h, deployment, web).Spec.Template, before)
	equal(t, "Reloader's pause", harness.Get[appsv1.Deployment](h, deployment, paused).Spec.Paused, false)
	equal(t, "someone else's pause", harness.Get[appsv1.Deployment](h, deployment, manual).Spec.Paused, true)

	setSource(h, second)
	h.AwaitEvent(eager, "JobStarted")
	h.AwaitEvent(nightly, "NotRestarted", "There is a change")
	awaitRollouts(h, 1, web, app)
	equal(t, "the Jobs", len(h.List("jobs.batch")), 2)
	after := harness.Get[appsv1.Deployment](h, deployment, web).Spec.Template
	equal(t, "the pod", after.Spec, before.Spec)
	equal(t, "the annotations in the template", len(after.Annotations), 1)
	restart := h.Kubectl("", "get", argoRollout, "-n", "~data", "app", "-o", "jsonpath={.spec.restartAt}|{.spec.template.metadata.annotations}")
	equal(t, "the Rollout is restarted in place", regexp.MustCompile(`^\d{4}-.*Z\|$`).MatchString(strings.TrimSpace(restart)), true)
}
