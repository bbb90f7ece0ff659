package cli

import (
	"strings"
	"testing"

	"keyward.dev/keyward/internal/app/plan"
	"keyward.dev/keyward/internal/kube"
)

func TestOnlyDestructiveChangesAreRedAndOnlyOnATerminal(t *testing.T) {
	planned := &plan.Plan{Changes: []plan.Change{
		{Step: plan.Objects, Action: plan.Create, Object: kube.SecretRef("a", "new"), Detail: "two\nlines"},
		{Step: plan.Objects, Action: plan.Delete, Object: kube.SecretRef("a", "old"), Destructive: true},
	}}
	const deletion = "! DELETE  Secret a/old"
	for colour, line := range map[bool]string{false: deletion, true: "\x1b[1;31m" + deletion + "\x1b[0m"} {
		var got strings.Builder
		want := "Secrets and copies:\n  create  Secret a/new  two lines\n" + line + "\n\nChanges: 2. Destructive: 1.\n"
		if err := printPlan(&got, planned, colour); err != nil || got.String() != want {
			t.Errorf("with colour %t: got %q and %v, want %q", colour, got.String(), err, want)
		}
	}
}
