package node_test

import (
	"testing"
	"time"
)

// An undo puts back the annotations that the Deployment had before the change, Keyward's marker among them.
// Its pods are new all the same, and have the present value.

func TestAnUndoCausesNoFurtherRollout(t *testing.T) {
	u := newUser(t, "undo")
	t.Parallel()
	u.rollOnce()
	u.undo()
	u.expectNoFurtherRollout()
}

func TestAnUndoWhileKeywardIsDownCausesNoFurtherRollout(t *testing.T) {
	u := newUser(t, "undo-unseen")
	u.rollOnce()
	// Only the pods can tell Keyward what happened. Their times are in whole seconds, and must be later than the Secret's last write.
	nextSecond := time.Now().Add(time.Second)
	u.reinstall("replicas=0")
	time.Sleep(time.Until(nextSecond))
	u.undo()
	must(t, u.Install(t.Context()))
	u.expectNoFurtherRollout()
}

func (u user) rollOnce() {
	u.t.Helper()
	u.startOptedIn("Deployment", "replicas: 1")
	u.run("keyward rotate access --wait --timeout=2m")
	u.awaitFormerKeyDropped()
	u.expectRollouts("app", 1)
}

func (u user) undo() {
	u.t.Helper()
	u.run("kubectl rollout undo deployment/app")
	u.expectRollouts("app", 2)
}

func (u user) expectNoFurtherRollout() {
	u.t.Helper()
	awaitAnotherRestart(u.t, "after-"+u.namespace)
	u.expectRollouts("app", 2)
	u.run("keyward status --check")
}
