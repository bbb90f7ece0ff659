package deliver

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

const (
	// maxWarnings bounds the warnings of one route, in its status and as Events.
	maxWarnings = 10
	// maxUnmatched bounds those among them that are about its Choices.
	maxUnmatched = 5
)

// Choice is one of the names, patterns and selectors by which a route chooses namespaces.
type Choice struct {
	// Field is where the user wrote it, and Text what they wrote.
	Field, Text string
	// OnMembers says that it is for the namespaces of members, and not for this cluster's.
	OnMembers bool
	Matches   func(*corev1.Namespace) bool
}

// warningsOf returns what a route's owner should know although it holds nothing up.
// It looks only at the route's own source and targets, of which status tells anyway.
func (e *Engine) warningsOf(ctx context.Context, route *Route, supplied supply) ([]*problem.Problem, error) {
	var warnings []*problem.Problem
	var source *kube.Object
	if supplied.content != nil {
		source = supplied.source
	}
	if source != nil && route.hasDestinations() {
		warnings = CAKeyWarnings(source, route.Projection)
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
		warnings = append(warnings, e.board.chosenBy(route.Owner).unmatched(route.Choices)...)
	}
	warnings = append(warnings, e.unattached(route)...)
	return warnings[:min(len(warnings), maxWarnings)], nil
}

// unattached warns of each name that no ServiceAccount has in any namespace with a
// current copy. Other namespaces have not agreed to show theirs.
func (e *Engine) unattached(route *Route) (warnings []*problem.Problem) {
	for _, destination := range route.Destinations {
		if len(destination.Attach) == 0 {
			continue
		}
		namespaces := e.board.namespacesServed(route.Owner, destination.Name)
		for _, pattern := range destination.Attach {
			// Every namespace gets the default account, though a moment after it is made.
			wanted := glob.List{pattern}
			if len(namespaces) > 0 && !wanted.Match("default") && !e.accounts.anyMatches(namespaces, wanted) {
				warnings = append(warnings, problem.Stall(problem.Doubtful,
					"attachTo: %.80q matches no ServiceAccount beside a copy; correct it, unless that account is still to come", pattern))
			}
		}
	}
	return warnings
}

// namespacesServed returns the namespaces of this cluster in which owner has a current copy of that name.
func (b *board) namespacesServed(owner owned.Owner, name string) (namespaces []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.routes[owner]; p != nil {
		for ref, result := range p.outcomes {
			if ref.Kind == kube.Secret && ref.Member == "" && ref.Name == name && result.state == current {
				namespaces = append(namespaces, ref.Namespace)
			}
		}
	}
	return namespaces
}

// warnSourceOfPull tells a source's own namespace that another has pulled a CA's private key from it.
func (e *Engine) warnSourceOfPull(ctx context.Context, s summary) {
	route := s.Route
	if route.Policy.Conceal == nil || route.Blend != nil || route.Source.Kind != kube.Secret || s.Current == 0 {
		return
	}
	source := e.supplyOf(ctx, route, s.sources[0], false).source
	if source == nil {
		return
	}
	about := corev1.ObjectReference{APIVersion: source.Kind.APIVersion(), Kind: string(source.Kind), Namespace: source.Namespace, Name: source.Name, UID: source.UID}
	e.Events.Announce(ctx, about, &event.Announced{}, true, CAKeyWarnings(source, route.Projection)...)
}

func (r *Route) hasDestinations() bool {
	return len(r.Destinations)+len(r.Legs)+len(r.Publications) > 0
}

// chosenNamespaces is the namespaces in which a route has targets.
type chosenNamespaces struct {
	here, onMembers []*corev1.Namespace
	// membersKnown says that the route reaches a member, and that all which it reaches can be seen.
	membersKnown bool
}

func (b *board) chosenBy(owner owned.Owner) (chosen chosenNamespaces) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.routes[owner]
	if p == nil {
		return chosen
	}
	for ref := range p.claims {
		s := b.sites[ref.Member]
		switch {
		case s == nil || ref.Kind != p.route.Source.Kind || s.namespaces[ref.Namespace] == nil:
		case s == b.home:
			chosen.here = append(chosen.here, s.namespaces[ref.Namespace])
		default:
			chosen.onMembers = append(chosen.onMembers, s.namespaces[ref.Namespace])
		}
	}
	for member, leg := range p.route.Legs {
		if leg.Refusal != nil {
			continue
		}
		chosen.membersKnown = b.sites[member] != nil && b.sites[member].open
		if !chosen.membersKnown {
			break
		}
	}
	return chosen
}

// unmatched runs without the board's lock, because a tenant's patterns can be slow.
func (c chosenNamespaces) unmatched(choices []Choice) (warnings []*problem.Problem) {
	for _, choice := range choices {
		namespaces := c.here
		if choice.OnMembers {
			namespaces = c.onMembers
		}
		if choice.OnMembers && !c.membersKnown || slices.ContainsFunc(namespaces, choice.Matches) {
			continue
		}
		warnings = append(warnings, problem.Stall(problem.Doubtful,
			"%s: %.80q chooses no namespace that can get a copy; correct it, unless that namespace is still to come", choice.Field, choice.Text))
		if len(warnings) == maxUnmatched {
			break
		}
	}
	return warnings
}

// Senders returns the routes that want target and whose source exists.
func (e *Engine) Senders(target kube.Ref) (routes []*Route) {
	b := e.board
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.targets[target] == nil {
		return nil
	}
	for _, owner := range b.targets[target].claimants {
		if route := b.routes[owner].route; e.Cluster.Meta(route.Source) != nil {
			routes = append(routes, route)
		}
	}
	return routes
}
