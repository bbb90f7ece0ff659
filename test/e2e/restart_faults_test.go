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
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/test/harness"
)

const consumedAnnotation = "keyward.dev/consumed"

func totalRollouts(h *harness.Harness, paths []string) (total int) {
	for _, path := range paths {
		total += rollouts(h, path)
	}
	return total
}

// awaitTotal returns once the workloads together have had exactly that many rollouts, and the controller has settled.
func awaitTotal(h *harness.Harness, want int, paths []string) {
	h.T.Helper()
	h.Eventually(func() error {
		if got := totalRollouts(h, paths); got < want {
			return fmt.Errorf("there have been %d rollouts, want %d", got, want)
		}
		return nil
	})
	h.Settle()
	if got := totalRollouts(h, paths); got != want {
		h.T.Fatalf("there have been %d rollouts, want %d", got, want)
	}
}

func TestStuckRolloutsKeepTheLimitWhenTheValueIsMended(t *testing.T) {
	h := withData(t, promptly, "--restart-limit=1", "--restart-timeout=1h")
	setSource(h, first)
	paths := []string{"~data/a", "~data/b", "~data/c"}
	for _, path := range paths {
		running(h, deployment, path, consuming(readsPassword, ""))
	}
	setSource(h, data{"password": "a-value-that-is-bad"})
	for i := range paths {
		awaitTotal(h, i+1, paths)
		h.Skip(2 * time.Hour)
	}
	setSource(h, second)
	awaitTotal(h, len(paths)+1, paths)
}

func TestForgedMarkersHoldUpNoOtherTenant(t *testing.T) {
	h := withData(t, promptly, "--restart-limit=1", "--restart-timeout=1h")
	h.Namespace("~greedy")
	setSource(h, first)
	running(h, deployment, web, consuming(readsPassword, ""))
	forged := fmt.Sprintf(`%s: '{"format": 1, "rolling": %q, "stamp": "x"}'`, consumedAnnotation, h.Now().UTC().Format(time.RFC3339))
	h.Object(deployment, "~greedy/forged", consuming(readsPassword, "", forged))
	h.Settle()
	setSource(h, second)
	awaitRollouts(h, 1, web)
}

func TestWhoeverWaitsForAPlaceIsToldWhy(t *testing.T) {
	h := withData(t, promptly, "--restart-limit=1", "--restart-timeout=1h")
	h.Namespace("~greedy")
	h.Object("secret", "~greedy/db", "stringData: {password: the-first-value}")
	setSource(h, first)
	greedy := []string{"~greedy/a", "~greedy/b", "~greedy/c"}
	for _, path := range append(greedy, web) {
		running(h, deployment, path, consuming(readsPassword, ""))
	}
	h.Object("secret", "~greedy/db", "stringData: {password: a-value-that-is-bad}")
	awaitTotal(h, 1, greedy)
	setSource(h, second)
	h.AwaitEvent(web, "RestartHeld", "--restart-limit")
	if message := h.Events(web, "RestartHeld")[0].Message; strings.Contains(message, "greedy") {
		t.Errorf("the Event names another tenant: %s", message)
	}

	// The turn passes also if another leader is there by then.
	h.Skip(2 * time.Hour)
	awaitRollouts(h, 1, web)
	equal(t, "the other tenant's rollouts", totalRollouts(h, greedy), 1)
}

func TestAnOldMarkerRollsNothing(t *testing.T) {
	h := withData(t, promptly)
	setSource(h, first)
	running(h, deployment, web, consuming(readsPassword, ""))
	exported := h.Manifest(deployment, web, consuming(readsPassword, "",
		fmt.Sprintf("%s: '%s'", consumedAnnotation, harness.Get[appsv1.Deployment](h, deployment, web).Annotations[consumedAnnotation])))
	setSource(h, second)
	awaitRollouts(h, 1, web)
	finishRollout(h, deployment, web)
	h.Settle()

	// A replace also takes the stamp off, as `kubectl rollout undo` does.
	for _, sync := range [][]string{{"apply", "--server-side", "--force-conflicts"}, {"replace"}} {
		putBack := func() { h.Kubectl(exported, append(sync, "-f", "-")...) }
		putBack()
		awaitRollouts(h, 1, web)
		h.WhileDown(putBack)
		awaitRollouts(h, 1, web)
	}
	setSource(h, first)
	awaitRollouts(h, 2, web)
}

// The API server records no time for the removal of a key, so the pods look newer than any write.
func TestRemovingAKeyRestartsPodsThatAreNewerThanTheRest(t *testing.T) {
	h := withData(t, promptly)
	h.Object("secret", db, "data: {password: dGhlLWZpcnN0LXZhbHVl, other: YW5vdGhlci12YWx1ZQ==}")
	running(h, deployment, web, consuming(readsAll, ""))
	created := harness.Get[corev1.Secret](h, "secret", db).CreationTimestamp
	h.Eventually(func() error {
		if time.Since(created.Time) < time.Second {
			return fmt.Errorf("it is still the second in which %s was created", db)
		}
		return nil
	})
	startPod(h, "~data/web-1", of("ReplicaSet", "web-abc"), readsAll)
	h.Settle()
	h.Kubectl("", "patch", "secret", "db", "-n", "~data", "--type=json", "-p", `[{"op": "remove", "path": "/data/other"}]`)
	awaitRollouts(h, 1, web)
}

func TestAFightWithASyncToolIsSlowedDownAndReported(t *testing.T) {
	h := withData(t, promptly)
	setSource(h, first)
	running(h, deployment, web, consuming(readsPassword, ""))
	patches := func() int {
		return len(h.Proxy.Calls(func(c harness.Call) bool { return c.Method == http.MethodPatch && strings.HasSuffix(c.Path, "/web") }))
	}
	h.Eventually(func() error {
		d := harness.Get[appsv1.Deployment](h, deployment, web)
		if len(h.Events(web, "Contended")) > 0 || patches() > 100 {
			return nil
		}
		delete(d.Annotations, consumedAnnotation)
		_ = h.Client().Update(context.Background(), d, client.FieldOwner("sync")) // A conflict only delays the next round.
		return fmt.Errorf("there is no report after %d patches", patches())
	})
	if patches() > 20 {
		t.Fatalf("there were %d patches", patches())
	}
	h.AwaitEvent(web, "Contended", "have that tool ignore")

	setSource(h, second)
	awaitRollouts(h, 1, web)
}

func TestAWorkloadThatOptsInDuringAnOverlapIsRestartedAndWaitedFor(t *testing.T) {
	h := withData(t, promptly)
	old := produced(h, waitingPassword("grace: 0s"))["password"]
	const late = "~data/late"
	running(h, deployment, web, consuming(readsPassword, ""))
	h.Object(deployment, late, strings.Replace(consuming(readsPassword, ""), "'true'", "'false'", 1))
	finishRollout(h, deployment, late)
	beginRotation(h)
	awaitStragglers(h, "Deployment ~data/web is rolling")

	h.Patch(deployment, late, `{metadata: {annotations: {keyward.dev/restart-on-change: "true"}}}`)
	awaitRollouts(h, 1, late)
	finishRollout(h, deployment, web)
	awaitStragglers(h, "Deployment ~data/late is rolling")
	now := harness.DataOf(h.Secret(db))["password"]
	h.AwaitSecret(db, accepts(now, old))
	finishRollout(h, deployment, late)
	h.AwaitSecret(db, accepts(now, now))
	awaitRollouts(h, 1, web, late)
}

func TestAPartitionIsReportedAsSuch(t *testing.T) {
	h := withData(t, promptly, "--restart-timeout=1h")
	setSource(h, first)
	running(h, statefulSet, web, consuming(readsPassword, "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}"))
	setSource(h, second)
	awaitRollouts(h, 1, web)
	updated := func(count int) {
		generation := harness.Get[appsv1.StatefulSet](h, statefulSet, web).Generation
		h.PatchStatus(statefulSet, web, fmt.Sprintf("{status: {observedGeneration: %d, replicas: 3, readyReplicas: 3, availableReplicas: 3, updatedReplicas: %d}}", generation, count))
		h.Settle()
	}
	updated(1)
	h.Skip(2 * time.Hour)
	h.Settle()
	equal(t, "reports that it is stuck", len(h.Events(web, "RolloutStuck")), 0)
	h.AwaitEvent(web, "RestartHeld", "partition 2")

	h.Patch(statefulSet, web, "{spec: {updateStrategy: {rollingUpdate: {partition: 0}}}}")
	updated(2)
	updated(3)
	equal(t, "reports that it is stuck", len(h.Events(web, "RolloutStuck")), 0)
	awaitRollouts(h, 1, web)
}

// beginRotation rotates db, and does not wait for its rollout.
func beginRotation(h *harness.Harness) {
	h.T.Helper()
	before := harness.DataOf(h.Secret(db))["password"]
	if output, err := h.Keyward("rotate", "db", "-n", "~data"); err != nil {
		h.T.Fatalf("%v: %s", err, output)
	}
	h.AwaitSecret(db, func(s *corev1.Secret) bool { return string(s.Data["password"]) != before })
}
