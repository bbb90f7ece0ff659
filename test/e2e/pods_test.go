package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
)

// In these tests no kubelet runs, and the test writes the pods' status. test/node has real pods.

const pod = "pods"

// of is the metadata of a pod that a workload controls. The garbage collector leaves it alone, as it does not know the owner's API.
func of(kind, name string) string {
	return fmt.Sprintf("  labels: {pod-template-hash: abc}\n  ownerReferences: [{apiVersion: example.test/v1, kind: %s, name: %s, uid: none, controller: true}]\n", kind, name)
}

// startPod makes a pod whose container c has just started. It drains when it is deleted, until endPod.
func startPod(h *harness.Harness, path, metadata, spec string) {
	h.T.Helper()
	manifest := h.Manifest(pod, path, metadata+"  finalizers: [example.test/drain]\nspec: {"+spec+"}")
	// A pod is refused until its namespace has a ServiceAccount.
	h.Eventually(func() error { return h.TryApply(manifest) })
	startContainer(h, path, time.Now())
	namespace, name, _ := strings.Cut(path, "/")
	h.AfterChecks(func() {
		_, _ = h.TryKubectl("", "patch", "pod", name, "-n", namespace, "--type=merge", "-p", `{"metadata": {"finalizers": null}}`) // It may have gone.
	})
}

func startContainer(h *harness.Harness, path string, at time.Time) {
	h.T.Helper()
	h.PatchStatus(pod, path, fmt.Sprintf("{status: {phase: Running, containerStatuses: [{name: c, image: i, imageID: i, ready: true, restartCount: 0, state: {running: {startedAt: %q}}}]}}",
		at.UTC().Format(time.RFC3339)))
}

func drainPod(h *harness.Harness, path string) {
	h.T.Helper()
	must(h.T, h.Client().Delete(context.Background(), harness.Get[corev1.Pod](h, pod, path)))
}

func endPod(h *harness.Harness, path string) {
	h.T.Helper()
	drainPod(h, path)
	h.Patch(pod, path, "{metadata: {finalizers: null}}")
}

// replacePod plays a Deployment's controller up to the moment when its status says that it has rolled out. The former pod is then draining.
func replacePod(h *harness.Harness, workload, former, spec string) {
	h.T.Helper()
	_, name, _ := strings.Cut(workload, "/")
	stamp := harness.Get[appsv1.Deployment](h, deployment, workload).Spec.Template.Annotations["keyward.dev/restarted-at"]
	startPod(h, workload+"-new", of("ReplicaSet", name+"-abc")+fmt.Sprintf("  annotations: {keyward.dev/restarted-at: %q}\n", stamp), spec)
	drainPod(h, former)
	finishRollout(h, deployment, workload)
}

func awaitRollout(h *harness.Harness, check func(*v1alpha1.RolloutStatus) bool) {
	h.T.Helper()
	h.Eventually(func() error {
		if rollout := valueStatus(h, db, "password").Rollout; rollout == nil || !check(rollout) {
			return fmt.Errorf("the rollout is %+v", rollout)
		}
		return nil
	})
}

// prints runs the command line, whose output must have each of the texts.
func prints(h *harness.Harness, command string, texts ...string) string {
	h.T.Helper()
	output, err := h.Keyward(strings.Fields(command)...)
	must(h.T, err)
	for _, text := range texts {
		if !strings.Contains(output, h.Name(text)) {
			h.T.Errorf("keyward %s printed no %q:\n%s", command, h.Name(text), output)
		}
	}
	return output
}

const twoKeys = `
spec:
  values:
    password: {password: {length: 24}, rotate: {keepPrevious: {until: %s, grace: 0s}}}
  template:
    data: {user: app, password: "{{ .password }}", accepted: '{{ .password }},{{ previous "password" }}'}
`

func TestRolledOutWaitsForDrainingPodsAndNamesTheOthers(t *testing.T) {
	h := withData(t, promptly)
	old := produced(h, fmt.Sprintf(twoKeys, "RolledOut"))["password"]
	running(h, deployment, web, consuming(readsPassword, ""))
	startPod(h, "~data/web-old", of("ReplicaSet", "web-abc"), readsPassword)
	startPod(h, "~data/debug", "", readsPassword)
	beginRotation(h)
	awaitStragglers(h, "Deployment ~data/web is rolling, with the former value in pod web-old (started before the change)")

	replacePod(h, web, "~data/web-old", readsPassword)
	awaitStragglers(h, "Deployment ~data/web waits for its former pods to end, with the former value in pod web-old (draining)")
	h.WhileDown(func() {})
	h.Settle()
	now := harness.DataOf(h.Secret(db))["password"]
	h.AwaitSecret(db, accepts(now, old))
	prints(h, "trace db -n ~data", "used by Deployment ~data/web  rolling  (reads password; has the former value in pod web-old (draining))")

	endPod(h, "~data/web-old")
	h.AwaitSecret(db, accepts(now, now))
	const holder = "Pod ~data/debug may have the former value (started before the change), so delete or re-create it"
	h.AwaitEvent(db, "RolledOut", holder)
	h.AwaitReady(managed, db, holder)
	prints(h, "trace db -n ~data", "used by Deployment ~data/web  current  (reads password)",
		"used by Pod ~data/debug  behind  (reads password; is not restarted on a change; may have the former value (started before the change), so delete or re-create it)")
	prints(h, "status -n ~data --check", "pod/debug", "of Secret db, it may have the former value")

	endPod(h, "~data/debug")
	awaitRollout(h, func(r *v1alpha1.RolloutStatus) bool { return r.State == v1alpha1.RolloutFinished && r.HolderCount == 0 })
	awaitRollouts(h, 1, web)
}

func TestUnusedWaitsForEveryPodThatMayHaveTheValue(t *testing.T) {
	h := withData(t, promptly)
	h.Namespace("~shop", "~data")
	old := produced(h, fmt.Sprintf(twoKeys, "Unused"))["password"]
	delivered(h, toShop)
	const mounts = "containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /v, subPath: password}]}], volumes: [{name: v, secret: {secretName: db}}]"
	startPod(h, "~shop/report-1", of("Job", "report"), readsPassword)
	startPod(h, "~shop/cache-0", of("StatefulSet", "cache"), mounts)
	startPod(h, "~shop/crashes", "", readsAll)
	startPod(h, "~shop/bystander", "", strings.Replace(readsPassword, "key: password", "key: user", 1))

	beginRotation(h)
	const job = "Job ~shop/report may have the former value in pod report-1 (started before the change), so let it finish or delete it"
	const mounted = "StatefulSet ~shop/cache may have the former value in pod cache-0 (started before the change, and a subPath mount is never refreshed), so restart it"
	awaitStragglers(h, job, "Pod ~shop/crashes may have the former value (started before the change), so delete or re-create it", mounted)

	// A write that changes no key makes no pod older.
	startContainer(h, "~shop/crashes", time.Now().Add(5*time.Second))
	h.Patch(managed, db, "{spec: {template: {metadata: {labels: {edited: again}}}}}")
	awaitStragglers(h, job, mounted)
	h.PatchStatus(pod, "~shop/report-1", "{status: {phase: Succeeded}}")
	awaitStragglers(h, mounted)
	now := harness.DataOf(h.Secret(db))["password"]
	h.AwaitSecret(db, accepts(now, old))
	endPod(h, "~shop/cache-0")
	h.AwaitSecret(db, accepts(now, now))
}

func TestUnusedEndsAtItsMaximumAndGoesOnNamingThePods(t *testing.T) {
	h := withData(t)
	produced(h, strings.Replace(fmt.Sprintf(twoKeys, "Unused"), "grace: 0s", "max: 1h", 1))
	startPod(h, "~data/debug", "", readsPassword)
	beginRotation(h)
	awaitRollout(h, func(r *v1alpha1.RolloutStatus) bool { return r.Behind == 1 })
	h.Skip(2 * time.Hour)
	h.AwaitEvent(db, "RolloutTimedOut")
	awaitRollout(h, func(r *v1alpha1.RolloutStatus) bool { return r.State == v1alpha1.RolloutTimedOut && r.HolderCount == 1 })
}

func TestRotateNamesThePodsWithAndWithoutAPurge(t *testing.T) {
	h := withData(t)
	produced(h, "spec: {values: {password: {password: {}}}}")
	for _, name := range []string{"a", "b"} {
		startPod(h, "~data/legacy-"+name, of("ReplicaSet", "legacy-abc"), readsPassword)
	}
	const want = "these may still have the former value:\n  Deployment ~data/legacy may have the former value in pods legacy-a, legacy-b (started before the change), so restart it"
	prints(h, "rotate db -n ~data --wait", want)
	prints(h, "rotate db -n ~data --wait --purge", want)
}

func TestWithoutTheRightOnPodsKeywardSaysThatItCannotSeeThem(t *testing.T) {
	h := harness.Stopped(t)
	h.Proxy.Refuse(http.StatusForbidden, func(c harness.Call) bool {
		return strings.HasSuffix(c.Path, "/pods") || strings.HasSuffix(c.Path, "/cronjobs") || strings.HasSuffix(c.Path, "/rollouts")
	})
	h.Start(promptly)
	h.Namespace("~data")
	produced(h, fmt.Sprintf(twoKeys, "RolledOut"))
	running(h, deployment, web, consuming(readsPassword, ""))
	beginRotation(h)
	awaitStragglers(h, "Deployment ~data/web is rolling")
	finishRollout(h, deployment, web)
	h.AwaitEvent(db, "RolledOut", "Keyward cannot see pods")
	h.AwaitReady(managed, db, "Keyward cannot see pods")

	// Whether a value is unused cannot be known then.
	h.Object(managed, db, fmt.Sprintf(twoKeys, "Unused"))
	h.AwaitReady(managed, db)
	beginRotation(h)
	awaitRollouts(h, 2, web)
	finishRollout(h, deployment, web)
	awaitStragglers(h, "Keyward cannot see pods, as it lacks the right to list and watch them")
	h.Proxy.Intercept(nil)
	awaitRollout(h, func(r *v1alpha1.RolloutStatus) bool {
		return r.State == v1alpha1.RolloutFinished && len(r.Unchecked) == 0
	})
}

func TestARotationRestartsAndFollowsAMembersWorkloads(t *testing.T) {
	h := withData(t, promptly)
	one := h.Joined("~one", append([]string{"--restarts"}, open...)...)
	two := h.Joined("~two", open...)
	old := produced(h, fmt.Sprintf(twoKeys, "RolledOut"))["password"]
	delivered(h, toMembers("{names: [~one, ~two]}", ""))
	running(one.Harness, deployment, web, consuming(readsAll, ""))
	startPod(one.Harness, "~data/web-old", of("ReplicaSet", "web-abc"), readsAll)
	two.Object(deployment, web, consuming(readsAll, ""))

	beginRotation(h)
	const unchecked = "the consumers on member ~two were not checked"
	awaitStragglers(h, "Deployment ~data/web on ~one is rolling, with the former value in pod web-old (started before the change)")
	h.AwaitReady(managed, db, unchecked)
	replacePod(one.Harness, web, "~data/web-old", readsAll)
	awaitStragglers(h, "Deployment ~data/web on ~one waits for its former pods to end, with the former value in pod web-old (draining)")
	prints(h, "trace db -n ~data", "└─ used by Deployment ~data/web on ~one  rolling  (reads all keys; has the former value in pod web-old (draining))", "Not seen: "+unchecked)
	now := harness.DataOf(h.Secret(db))["password"]
	one.AwaitSecret(db, accepts(now, old))

	endPod(one.Harness, "~data/web-old")
	one.AwaitSecret(db, accepts(now, now))
	h.AwaitEvent(db, "RolledOut", unchecked)
	awaitRollouts(one.Harness, 1, web)
	equal(t, "the marker on the member that allows no restarts", harness.Get[appsv1.Deployment](two.Harness, deployment, web).Annotations[consumedAnnotation], "")

	one.Join("~one", "--restarts=false")
	h.AwaitReady(membercluster, "~one")
	prints(h, "trace db -n ~data", "Not seen: the consumers on member ~one were not checked")
}
