package deliver

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
)

const (
	// maxWarnings bounds the warnings of one route, in its status and as Events.
	maxWarnings = 10
	// maxUnmatched bounds those among them that are about its Choices.
	maxUnmatched = 5
)

// warningsOf returns what a route's owner should know although it holds nothing up.
// It looks only at the route's own source and targets, of which status tells anyway.
func (e *Engine) warningsOf(ctx context.Context, state targets.State, supply plan.Supply) ([]*problem.Problem, error) {
	route := state.Route
	var warnings []*problem.Problem
	var source *kube.Object
	if supply.Content != nil {
		source = supply.Source
	}
	if source != nil && route.HasDestinations() {
		warnings = spec.CAKeyWarnings(source, route.Projection)
	}
	warnings = append(warnings, route.Warnings...)
	if route.Review != nil && route.Invalid == nil {
		reviewed, err := route.Review(ctx, source)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, reviewed...)
	}
	if len(route.Choices) > 0 && route.Invalid == nil {
		warnings = append(warnings, e.unmatchedChoices(state)...)
	}
	warnings = append(warnings, e.unmatchedAccounts(state)...)
	return warnings[:min(len(warnings), maxWarnings)], nil
}

// unmatchedChoices warns of each pattern and selector that gives the route no target.
func (e *Engine) unmatchedChoices(state targets.State) (warnings []*problem.Problem) {
	onHub, onMembers := e.index.ChosenNamespaces(state.Route.Owner)
	isUnmatched := func(choice Choice, namespaces []*corev1.Namespace) bool {
		return !slices.ContainsFunc(namespaces, choice.Matches)
	}
	for _, choice := range state.Route.Choices {
		switch {
		case len(warnings) == maxUnmatched:
			return warnings
		case !choice.OnMembers && isUnmatched(choice, onHub), choice.OnMembers && seesItsMembers(state) && isUnmatched(choice, onMembers):
			warnings = append(warnings, problem.Stall(problem.Doubtful,
				"%s: %.80q chooses no namespace that can get a copy; correct it, unless that namespace is still to come", choice.Field, choice.Text))
		}
	}
	return warnings
}

// seesItsMembers reports whether a route is allowed on some member, and all of those can be seen.
func seesItsMembers(state targets.State) bool {
	isUnseen := func(member targets.MemberState) bool { return member.Refusal == nil }
	return len(state.Route.Members) > len(state.Members) && !slices.ContainsFunc(state.Members, isUnseen)
}

// unmatchedAccounts warns of each name that no ServiceAccount has in any namespace with a
// current copy. Other namespaces have not agreed to show theirs.
func (e *Engine) unmatchedAccounts(state targets.State) (warnings []*problem.Problem) {
	for _, destination := range state.Route.Destinations {
		if len(destination.Attach) == 0 {
			continue
		}
		namespaces := namespacesWithCopy(state, destination.Name)
		for _, pattern := range destination.Attach {
			wanted := glob.List{pattern}
			hasAccount := func(namespace string) bool { return len(e.accounts.Matching(namespace, wanted)) > 0 }
			// Every namespace gets the default account, though a moment after it is made.
			if len(namespaces) > 0 && !wanted.Match("default") && !slices.ContainsFunc(namespaces, hasAccount) {
				warnings = append(warnings, problem.Stall(problem.Doubtful,
					"attachTo: %.80q matches no ServiceAccount beside a copy; correct it, unless that account is still to come", pattern))
			}
		}
	}
	return warnings
}

// namespacesWithCopy returns the namespaces of the hub in which a route has a current Secret of that name.
func namespacesWithCopy(state targets.State, name string) (namespaces []string) {
	for target, link := range state.Links {
		if target == kube.SecretRef(target.Namespace, name) && link.Outcome.State == plan.Current {
			namespaces = append(namespaces, target.Namespace)
		}
	}
	return namespaces
}

// warnSourceOfPull tells a source's own namespace that another has pulled a CA's private key from it.
func (e *Engine) warnSourceOfPull(ctx context.Context, s Status) {
	route := s.Route
	isPull := route.Policy.Conceal != nil && route.Combiner == nil
	if !isPull || route.Source.Kind != kube.Secret || s.Current == 0 {
		return
	}
	if source := e.supplyOf(ctx, route).Source; source != nil {
		e.Events.Announce(ctx, referenceTo(&source.Meta), &event.Announced{}, true, spec.CAKeyWarnings(source, route.Projection)...)
	}
}
