package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/test/harness"
)

const (
	deployment, statefulSet, daemonSet = "deployments.apps", "statefulsets.apps", "daemonsets.apps"

	web = "~data/web"
	// readsPassword is a pod's spec.
	readsPassword = "containers: [{name: c, image: i, env: [{name: P, valueFrom: {secretKeyRef: {name: db, key: password}}}]}]"
	readsAll      = "containers: [{name: c, image: i, envFrom: [{secretRef: {name: db}}]}]"
	// promptly has a quiet period that Settle outlasts.
	promptly = "--restart-quiet-period=200ms"
)

// consuming is the rest of the manifest of a workload that has opted in.
func consuming(pod, spec string, annotations ...string) string {
	return fmt.Sprintf("  annotations: {%s}\nspec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {%s}}, %s}",
		strings.Join(append(annotations, "keyward.dev/restart-on-change: 'true'"), ", "), pod, spec)
}

// running applies a workload, and returns once its pods are up and Keyward has seen them.
func running(h *harness.Harness, kind, path, body string) {
	h.T.Helper()
	h.Object(kind, path, body)
	awaitField(h, kind, path, func(d *appsv1.Deployment) bool { return d.Annotations["keyward.dev/consumed"] != "" }, true)
	finishRollout(h, kind, path)
}

// finishRollout plays the part of the workload's controller and the kubelet.
func finishRollout(h *harness.Harness, kind, path string) {
	h.T.Helper()
	counts := "replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1"
	if kind == daemonSet {
		counts = "desiredNumberScheduled: 1, currentNumberScheduled: 1, updatedNumberScheduled: 1, numberReady: 1, numberAvailable: 1"
	}
	h.PatchStatus(kind, path, fmt.Sprintf("{status: {observedGeneration: %d, %s}}", harness.Get[appsv1.Deployment](h, kind, path).Generation, counts))
}

// rollouts counts those that the controller has begun.
func rollouts(h *harness.Harness, path string) int { return len(h.Events(path, "Restarted")) }

// awaitRollouts returns once each workload has had exactly that many, and the controller has settled.
func awaitRollouts(h *harness.Harness, want int, paths ...string) {
	h.T.Helper()
	check := func() error {
		for _, path := range paths {
			if got := rollouts(h, path); got != want {
				return fmt.Errorf("%s has had %d rollouts, want %d", path, got, want)
			}
		}
		return nil
	}
	h.Eventually(check)
	h.Settle()
	if err := check(); err != nil {
		h.T.Fatal(err)
	}
}

func TestEveryWayOfReadingAKey(t *testing.T) {
	h := withData(t, promptly)
	h.Object("secret", db, "stringData: {password: the-first-value, other: one}")
	h.Object("configmap", db, "data: {password: one, other: one}")
	mounted := "containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /v}]}], volumes: [{name: v, %s}]"
	const item = "items: [{key: password, path: p}]"
	oneKey := map[string]string{
		"env":            readsPassword,
		"env-map":        strings.Replace(readsPassword, "secretKeyRef", "configMapKeyRef", 1),
		"init":           "containers: [{name: main, image: i}], initC" + readsPassword[1:],
		"item":           fmt.Sprintf(mounted, "secret: {secretName: db, "+item+"}"),
		"item-map":       fmt.Sprintf(mounted, "configMap: {name: db, "+item+"}"),
		"projected-item": fmt.Sprintf(mounted, "projected: {sources: [{secret: {name: db, "+item+"}}]}"),
	}
	allKeys := map[string]string{
		"env-from":      readsAll,
		"env-from-map":  strings.Replace(readsAll, "secretRef", "configMapRef", 1),
		"volume":        fmt.Sprintf(mounted, "secret: {secretName: db}"),
		"projected-map": fmt.Sprintf(mounted, "projected: {sources: [{configMap: {name: db}}]}"),
	}
	kinds := []string{deployment, statefulSet, daemonSet}
	start := func(pods map[string]string) (paths []string) {
		for name, pod := range pods {
			running(h, kinds[len(name)%len(kinds)], "~data/"+name, consuming(pod, ""))
			paths = append(paths, "~data/"+name)
		}
		return paths
	}
	narrow, wide := start(oneKey), start(allKeys)
	unmounted := start(map[string]string{"unmounted": "containers: [{name: c, image: i}], volumes: [{name: v, secret: {secretName: db}}]"})
	h.Object(deployment, "~data/bystander", strings.Replace(consuming(readsAll, ""), "'true'", "'false'", 1))
	awaitRollouts(h, 0, slices.Concat(narrow, wide)...)

	change := func(key string) {
		h.Patch("secret", db, "{stringData: {"+key+": the-second-value}}")
		h.Patch("configmap", db, "{data: {"+key+": two}}")
	}
	change("other")
	awaitRollouts(h, 1, wide...)
	awaitRollouts(h, 0, narrow...)
	change("password")
	awaitRollouts(h, 1, narrow...)
	awaitRollouts(h, 2, wide...)
	awaitRollouts(h, 0, unmounted...)
	h.AwaitEvent("~data/env", "Restarted", "key password of Secret db")
	if stamp := harness.Get[appsv1.Deployment](h, deployment, "~data/env").Spec.Template.Annotations["keyward.dev/restarted-at"]; stamp == "" {
		t.Error("the template has not changed")
	}
	for _, call := range h.Proxy.Calls(func(c harness.Call) bool { return strings.Contains(c.Path, "/apps/") }) {
		if whole := !strings.Contains(call.Header.Get("Accept"), "PartialObjectMetadata"); strings.Contains(call.Path, "bystander") || whole && strings.HasSuffix(call.Path, "ts") {
			t.Errorf("%v is more than the metadata of a workload that has not opted in", call)
		}
	}
}

func TestWhatRollsNothing(t *testing.T) {
	h := withData(t, promptly)
	setSource(h, first)
	running(h, deployment, web, consuming(readsAll, ""))
	const key = "keyward-system/keyward-digest-key"

	h.Patch("secret", db, `{metadata: {labels: {edited: "yes"}}}`)
	h.Delete("secret", db)
	h.Settle()
	setSource(h, first)
	h.WhileDown(func() {})
	h.Settle()
	before := h.Secret(key)
	h.Delete("secret", key)
	h.AwaitData(key, harness.DataOf(before))
	h.WhileDown(func() { h.Delete("secret", key) })
	h.AwaitSecret(key, nil)
	awaitRollouts(h, 0, web)

	h.WhileDown(func() {
		setSource(h, data{"password": "a-passing-value"})
		setSource(h, second)
	})
	awaitRollouts(h, 1, web)
	finishRollout(h, deployment, web)

	manifest := h.Manifest(deployment, web, consuming(readsAll, ""))
	for _, sync := range [][]string{{"apply"}, {"apply", "--server-side", "--force-conflicts"}, {"replace"}} {
		h.Kubectl(manifest, append(sync, "-f", "-")...)
		awaitRollouts(h, 1, web)
	}
	setSource(h, first)
	awaitRollouts(h, 2, web)

	// New pods could not start without the key, so the old ones stay.
	running(h, deployment, "~data/both", consuming(strings.Replace(readsAll, "envFrom", "env: [{name: P, valueFrom: {secretKeyRef: {name: db, key: password}}}], envFrom", 1), ""))
	h.Object("secret", db, "stringData: {renamed: the-first-value}")
	h.AwaitEvent("~data/both", "RestartHeld", "key password of Secret db")
	awaitRollouts(h, 0, "~data/both")
}

func TestABurstIsOneRollout(t *testing.T) {
	h := withData(t, "--restart-quiet-period=1h", "--restart-max-delay=2h")
	setSource(h, first)
	running(h, deployment, web, consuming(readsPassword, ""))
	for i := range 5 {
		setSource(h, data{"password": fmt.Sprint("a-passing-value-", i)})
	}
	awaitRollouts(h, 0, web)

	// The quiet period never ends, so this is the upper bound.
	h.Stop()
	h.Start("--restart-quiet-period=1h", "--restart-max-delay=200ms")
	awaitRollouts(h, 1, web)
}

func TestRolloutsArePaced(t *testing.T) {
	h := withData(t, promptly, "--restart-limit=1", "--restart-timeout=1h")
	setSource(h, first)
	paths := []string{"~data/a", "~data/b", "~data/c"}
	for _, path := range paths {
		running(h, deployment, path, consuming(readsPassword, ""))
	}
	// next returns the one workload that has begun since the last call.
	next := func() (path string) {
		t.Helper()
		begun := func() []string {
			return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return rollouts(h, path) == 0 })
		}
		h.Eventually(func() error {
			if len(begun()) == 0 {
				return fmt.Errorf("none of %s has begun", paths)
			}
			return nil
		})
		h.WhileDown(func() {})
		h.Settle()
		equal(t, "rollouts in progress", len(begun()), 1)
		path = begun()[0]
		paths = slices.DeleteFunc(paths, func(other string) bool { return other == path })
		return path
	}
	setSource(h, second)
	finishRollout(h, deployment, next())
	stuck := next()
	h.Skip(2 * time.Hour)
	h.AwaitEvent(stuck, "RolloutStuck")
	next()
}

func TestWindowsPausesAndOnDelete(t *testing.T) {
	opens := time.Now().UTC().Add(5 * time.Hour)
	h := withData(t, promptly, "--restart-window="+opens.Format("15:04-")+opens.Add(2*time.Hour).Format("15:04"))
	setSource(h, first)
	const always = "keyward.dev/restart-window: ''"
	running(h, deployment, web, consuming(readsPassword, ""))
	running(h, deployment, "~data/paused", consuming(readsPassword, "paused: true", always))
	running(h, deployment, "~data/mistyped", consuming(readsPassword, "", "keyward.dev/restart-window: nightly"))
	running(h, statefulSet, "~data/manual", consuming(readsPassword, "updateStrategy: {type: OnDelete}"))
	h.Object(deployment, "~data/unsure", strings.Replace(consuming(readsAll, ""), "'true'", "maybe", 1))
	h.AwaitEvent("~data/unsure", "Doubtful", "neither")

	setSource(h, second)
	h.AwaitEvent(web, "RestartHeld", "window opens at "+opens.Format("2006-01-02T15:04"))
	h.AwaitEvent("~data/paused", "RestartHeld", "paused")
	h.AwaitEvent("~data/mistyped", "RestartHeld", "nightly")
	h.AwaitEvent("~data/manual", "RestartHeld", "OnDelete")
	awaitRollouts(h, 0, web, "~data/paused", "~data/mistyped", "~data/manual")
	h.Patch(deployment, "~data/paused", `{spec: {paused: false}}`)
	awaitRollouts(h, 1, "~data/paused")
	finishRollout(h, deployment, "~data/paused")
	h.Skip(6 * time.Hour)
	awaitRollouts(h, 1, web)
}

func TestRestartsCanBeSwitchedOff(t *testing.T) {
	h := withData(t, "--restarts=false")
	h.Object(deployment, web, consuming(readsPassword, ""))
	setSource(h, first)
	h.Settle()
	equal(t, "calls about workloads", len(h.Proxy.Calls(func(c harness.Call) bool { return strings.Contains(c.Path, "/apps/") })), 0)
	rights, err := h.Keyward("manifests", "--restarts=false")
	must(t, err)
	equal(t, "rights on workloads", strings.Contains(rights, "- statefulsets"), false)
	equal(t, "annotations", len(harness.Get[corev1.PodTemplate](h, deployment, web).Annotations), 1)
}
