package plan

import (
	"cmp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"keyward.dev/keyward/internal/app/controller"
	"keyward.dev/keyward/internal/app/plan/overlay"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	rolloutplan "keyward.dev/keyward/internal/rollout/plan"
)

// findingsOf returns all that a controller at rest has to say.
func findingsOf(s *controller.Simulation) []owned.Finding {
	findings := slices.Clone(s.Findings)
	for _, rest := range s.Remainders {
		findings = append(findings, rest.Findings...)
	}
	for _, forecast := range s.Workloads {
		if forecast.Err != nil {
			findings = append(findings, owned.Refusal(owned.Owner{}, forecast.Workload, problem.From(forecast.Err)))
		}
		for _, warning := range forecast.Warnings {
			findings = append(findings, owned.Warning(owned.Owner{}, forecast.Workload, warning))
		}
		if forecast.Progress.Lag == rolloutplan.LacksInput && forecast.Problem == nil {
			note := "its pods read " + listOf(forecast.Progress.Behind) + ", where something that they need would be missing"
			findings = append(findings, owned.Finding{Verdict: owned.WouldWarn, Object: forecast.Workload, Note: note})
		}
	}
	return findings
}

func newFindings(before, after []owned.Finding) []owned.Finding {
	type id struct {
		verdict owned.Verdict
		object  kube.Ref
		note    string
	}
	known := map[id]bool{}
	for _, f := range before {
		known[id{f.Verdict, f.Object, f.Note}] = true
	}
	return slices.DeleteFunc(slices.Clone(after), func(f owned.Finding) bool { return known[id{f.Verdict, f.Object, f.Note}] })
}

func (c *comparison) describeProblems(plan *Plan) {
	actions := map[owned.Verdict]Action{owned.WouldRefuse: Refuse, owned.WouldWarn: Warn, owned.WouldOrphan: Warn}
	edited := c.edited()
	// What is wrong with an edited object is told even if it was wrong before, because the edit may be meant to mend it.
	before := slices.DeleteFunc(findingsOf(c.before), func(f owned.Finding) bool {
		return f.Verdict == owned.WouldRefuse && edited.Has(f.Owner.Self()) || c.isBlind(f.Note) && edited.Has(f.Object)
	})
	told := map[kube.Ref]bool{}
	for _, f := range newFindings(before, findingsOf(c.after)) {
		told[f.Owner.Self()] = true
		switch {
		case actions[f.Verdict] == "":
		case c.isBlind(f.Note):
			plan.notSeen("what would happen to %s, which the controller may be able to serve, but your rights or a plan's limits hide", f.Object)
		default:
			plan.add(Change{Step: Problems, Action: actions[f.Verdict], Object: f.Object, Owner: f.Owner.Self(), Uncertain: c.hasHidden, Detail: f.Note})
		}
	}
	for ref, err := range c.after.Failures {
		// A conflict comes from an overlay's watches, which show no change.
		if c.before.Failures[ref] == nil && !told[ref] && !apierrors.IsConflict(err) {
			plan.notSeen("what would happen to %s: %s", ref, problem.From(err).Message)
		}
	}
}

// isBlind reports whether a problem is the plan's own, which the controller would not have.
func (c *comparison) isBlind(message string) bool {
	isOutOfReach := c.isNarrowed && strings.Contains(message, "is out of reach")
	return isOutOfReach || strings.Contains(message, overlay.Blind) || strings.Contains(message, "Keyward may not list")
}

// describeLimits says what else the plan could not read or cannot know.
func (c *comparison) describeLimits(plan *Plan) {
	for _, text := range slices.Concat(c.denied, c.after.Unseen) {
		plan.notSeen("%s", text)
	}
	for _, f := range c.after.Findings {
		if f.Verdict == owned.WouldRefuse && f.Object == f.Owner.Self() && slices.Contains([]string{"MemberCluster", "Cluster"}, f.Owner.Kind) {
			plan.notSeen("member %s: %s", f.Owner.Name, f.Note)
		}
	}
	for _, e := range c.edits {
		switch group := cmp.Or(e.after, e.before).GroupVersionKind().Group; {
		case strings.HasSuffix(string(e.ref.Kind), "Store"):
			plan.notSeen("a plan reads no value from a store, so it cannot tell whether the values that come from %s would change", e.ref)
		case strings.HasSuffix(group, ".cnrm.cloud.google.com") && e.after == nil:
			plan.notSeen("deleting %s also deletes it in Secret Manager, unless its deletion policy says otherwise", e.ref)
		}
	}
	if due := slices.DeleteFunc(c.due, func(change overlay.Change) bool { return !c.isShown(change) }); len(due) > 0 {
		first := slices.MinFunc(due, func(a, b overlay.Change) int { return cmp.Compare(c.refOf(a).String(), c.refOf(b).String()) })
		plan.notSeen("changes that are due without these manifests are left out: %d, such as to %s", len(due), c.refOf(first))
	}
	if c.options.BackupStore != "" && slices.ContainsFunc(plan.Changes, func(change Change) bool { return change.Step == Values }) {
		plan.notSeen("a plan does not read the backup store %s, which may bring back a value that is shown as generated or lost", c.options.BackupStore)
	}
}
