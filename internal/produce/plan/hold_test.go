package plan_test

import (
	"testing"

	"keyward.dev/keyward/internal/produce/plan"
)

func recovering(snapshot *plan.Snapshot) { snapshot.Recovering = true }

func TestNothingIsGeneratedWhileRecovering(t *testing.T) {
	s := newScene(t, password)
	s.adjust = recovering
	s.expect("Preserve => Recovering")

	s.adjust = nil
	s.settle()
	first := s.key("password")

	s.adjust = recovering
	s.request("now")
	s.remove(secretRef)
	s.expect("Publish: create Secret (Restored) => Recovering")
	s.want("the repaired value", s.key("password"), first)

	s.adjust = nil
	s.want("afterwards", s.settle(), "Publish => Ready")
	if s.key("password") == first {
		t.Error("the request that waited was dropped")
	}
}
