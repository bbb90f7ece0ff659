package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"keyward.dev/keyward/test/harness"
)

func after(names string) string { return "keyward.dev/restart-after: '" + names + "'" }

func TestClientsRollAfterTheirServer(t *testing.T) {
	h := withData(t, promptly)
	h.Namespace("~shop", "~data")
	setSource(h, first)
	delivered(h, toShop)
	const server, client, worker = "~shop/server", "~data/client", "~data/worker"
	running(h, statefulSet, server, consuming(readsPassword, ""))
	running(h, deployment, client, consuming(readsPassword, "", after("~shop/sts/server")))
	running(h, deployment, worker, consuming(readsPassword, "", after("Deployment/client,")))

	// The server's copy is late, so nothing shows yet that the server has to roll.
	h.Proxy.Refuse(http.StatusInternalServerError, func(c harness.Call) bool { return c.IsWrite() && strings.Contains(c.Path, h.Name("~shop/secrets")) })
	setSource(h, second)
	h.AwaitEvent(client, "RestartHeld", "StatefulSet ~shop/server has yet to roll")
	h.Proxy.Intercept(nil)
	awaitRollouts(h, 1, server)
	h.WhileDown(func() {})
	awaitRollouts(h, 0, client, worker)
	finishRollout(h, statefulSet, server)
	awaitRollouts(h, 1, client)
	awaitRollouts(h, 0, worker)
	finishRollout(h, deployment, client)
	awaitRollouts(h, 1, worker)
}

func TestACycleOrAMissingNameIsReportedAndBlocksNothing(t *testing.T) {
	h := withData(t, promptly)
	h.Namespace("~other")
	setSource(h, first)
	h.Object("secret", "~other/db", "stringData: {password: anothers-value}")
	running(h, deployment, "~other/unrelated", consuming(readsPassword, ""))
	names := map[string]string{"a": "b", "b": "a", "self": "self", "lost": "nowhere", "curious": "~other/unrelated", "garbled": "a/b/c/d"}
	for name, named := range names {
		running(h, deployment, "~data/"+name, consuming(readsPassword, "", after(named)))
	}
	h.AwaitEvent("~data/garbled", "Doubtful", "is not [NAMESPACE/][KIND/]NAME")
	prints(h, "status -n ~data", "break the cycle", "there is no workload nowhere")

	setSource(h, second)
	awaitRollouts(h, 1, "~data/a", "~data/b", "~data/self", "~data/lost", "~data/curious", "~data/garbled")
	h.AwaitEvent("~data/a", "Doubtful", "break the cycle")
	h.AwaitEvent("~data/lost", "Doubtful", "there is no workload nowhere")
	h.AwaitEvent("~data/curious", "Doubtful", "there is no workload ~other/unrelated")
}

func TestACronJobIsToldOrStartsAJob(t *testing.T) {
	h := withData(t, promptly)
	setSource(h, first)
	const cronJob, told, runs = "cronjobs.batch", "~data/told", "~data/runs"
	for path, more := range map[string]string{told: "", runs: ", keyward.dev/run-on-change: 'true'"} {
		h.Object(cronJob, path, fmt.Sprintf("  annotations: {keyward.dev/restart-on-change: 'true'%s}\nspec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, %s}}}}}", more, readsPassword))
		awaitField(h, cronJob, path, func(c *batchv1.CronJob) bool { return c.Annotations[consumedAnnotation] != "" }, true)
	}
	h.AwaitEvent(told, "NotRestarted", "its next run reads the new value anyway")
	jobs := func() int { return len(strings.Fields(h.Kubectl("", "get", "jobs", "-n", "~data", "-o", "name"))) }
	equal(t, "Jobs at first sight", jobs(), 0)

	// The controller dies between starting the Job and recording that.
	h.Proxy.Refuse(http.StatusInternalServerError, func(c harness.Call) bool { return c.IsWrite() && strings.HasSuffix(c.Path, "/cronjobs/runs") })
	setSource(h, second)
	h.AwaitEvent(runs, "APIError")
	h.Crash()
	h.Proxy.Intercept(nil)
	h.Start()
	h.AwaitEvent(runs, "JobStarted", "key password of Secret db")
	equal(t, "Jobs after one change", jobs(), 1)

	h.Patch(cronJob, runs, "{spec: {suspend: true}}")
	setSource(h, first)
	h.AwaitEvent(runs, "RestartHeld", "suspended")
	h.Patch(cronJob, runs, "{spec: {suspend: false}}")
	h.Eventually(func() error {
		if jobs() != 2 {
			return fmt.Errorf("there are %d Jobs, want 2", jobs())
		}
		return nil
	})
	prints(h, "status -n ~data --check", "its next run reads the new value anyway")
}

func TestArgoRolloutsAreRestarted(t *testing.T) {
	h := harness.Alone(t, "--compat=all")
	h.Start(promptly)
	h.Namespace("~data")
	produced(h, waitingPassword("grace: 0s"))
	// The CRD comes after the controller has started.
	h.Kubectl("", "apply", "-f", harness.Path("test/e2e/testdata/argo-rollouts.yaml"))
	h.Kubectl("", "wait", "--for=condition=Established", "crd/rollouts.argoproj.io")
	const rollout, own, borrowing = "rollouts.argoproj.io", "~data/own", "~data/borrowing"
	h.Object(deployment, "~data/template", strings.Replace(consuming(readsPassword, "replicas: 0"), "'true'", "'false'", 1))
	h.Object(rollout, own, consuming(readsPassword, ""))
	h.Object(rollout, borrowing, "  annotations: {keyward.dev/restart-on-change: 'true'}\nspec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: template}}")
	finish := func(path string) {
		object := harness.Get[unstructured.Unstructured](h, rollout, path)
		restartAt, _, _ := unstructured.NestedString(object.Object, "spec", "restartAt")
		status := fmt.Sprintf("observedGeneration: '%d', replicas: 1, updatedReplicas: 1, availableReplicas: 1", object.GetGeneration())
		if restartAt != "" {
			status += fmt.Sprintf(", restartedAt: %q", restartAt)
		}
		h.PatchStatus(rollout, path, "{status: {"+status+"}}")
	}
	for _, path := range []string{own, borrowing} {
		awaitField(h, rollout, path, func(o *unstructured.Unstructured) bool { return o.GetAnnotations()[consumedAnnotation] != "" }, true)
		finish(path)
	}

	beginRotation(h)
	awaitStragglers(h, "Rollout ~data/borrowing is rolling", "Rollout ~data/own is rolling")
	equal(t, "the fields that restart them", h.Kubectl("", "get", rollout, "-n", "~data", "-o",
		`go-template={{range .items}}{{.metadata.name}}:{{if .spec.restartAt}}restartAt{{end}}{{if .spec.template}}{{range $k, $v := .spec.template.metadata.annotations}}{{$k}}{{end}}{{end}};{{end}}`),
		"borrowing:restartAt;own:keyward.dev/restarted-at;")
	finish(own)
	finish(borrowing)
	h.AwaitEvent(db, "RolledOut")
	awaitRollouts(h, 1, own, borrowing)
	prints(h, "trace db -n ~data", "used by Rollout ~data/own  current", "used by Rollout ~data/borrowing  current")
}
