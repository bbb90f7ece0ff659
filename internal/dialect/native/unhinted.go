package native

import (
	"context"
	"slices"
	"time"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
)

// An object that is renamed with no hint looks like a new one beside a deleted one. That cannot
// be known for sure, so it gets an Event and nothing else.

// newcomerWindow is how long after an object's creation the deletion of a lookalike counts as the other half of a
// rename. It is shorter than the hour for which an API server keeps Events, so the Event is not written again.
const newcomerWindow = 30 * time.Minute

// reportOnNewcomers is for an object that is pruned after the one that may have taken its place.
func (m *moves) reportOnNewcomers(deleted *v1alpha1.ManagedSecret) {
	if !retainsSecret(deleted) {
		return
	}
	for _, name := range m.retained.createdAfter(deleted.Namespace, m.host.Clock.Now().Add(-newcomerWindow)) {
		m.host.Produce.RefreshStatus(managedSecretAPI.Owner(deleted.Namespace, name))
	}
}

// warnOfUnhintedMove tells a new object with new values of the retained ones that may have been its own.
func (m *moves) warnOfUnhintedMove(ctx context.Context, outcome produce.Outcome) {
	recipe := outcome.Recipe
	isNew := m.host.Clock.Since(recipe.Created) < newcomerWindow
	if !isNew || recipe.Move != nil || recipe.Policy.Adopt || !hasOnlyFirstVersions(outcome) {
		return
	}
	names := m.retained.lookalikes(recipe.Namespace, recipe, func(name string) bool { return m.retained.isOlderThan(recipe, name) })
	if len(names) == 0 {
		return
	}
	example := "OLD-NAME"
	if len(names) == 1 {
		example = names[0]
	}
	const most = 3
	m.host.Events.RecordOnce(ctx, recipe.Reference(), event.Warning(plan.ValueReplaced,
		"This object has new values, and values of the same names are retained for the deleted %s. If it was renamed, add spec.movedFrom: {name: %s} to get them back",
		problem.List(names, most), example))
}

// hasOnlyFirstVersions reports whether the values were generated for this very object, and have not changed since.
func hasOnlyFirstVersions(outcome produce.Outcome) bool {
	// The time of creation is by the API server's clock, and the values' by ours.
	const skew = 5 * time.Second
	isOtherVersion := func(state plan.ValueState) bool {
		return state.Revision != 1 || state.Since.Add(skew).Before(outcome.Recipe.Created)
	}
	return len(outcome.Values) > 0 && !slices.ContainsFunc(outcome.Values, isOtherVersion)
}
