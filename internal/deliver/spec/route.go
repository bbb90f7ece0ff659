// Package spec has the Route, in which a dialect tells the delivery engine what one
// of its objects asks for. It does no I/O. Package deliver has aliases of these types.
package spec

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Route is one owner's request for copies. It is not changed once translated.
type Route struct {
	owned.Instance
	Source     kube.Ref
	Projection Projection

	// Destinations are in this cluster. Members has those of other clusters, by the member's name.
	Destinations []Destination
	Members      map[string]MemberDestination
	Publications []Publication
	// Preparation, unless nil, says that the route has no Source and no destinations, and only Prepared publications.
	Preparation *Preparation

	Consent Consent
	Policy  Policy

	// A dialect whose tool behaves in a way of its own sets some of these. Any may be nil.
	Combiner Combiner
	Finisher Finisher
	Stamper  Stamper
	Merger   Merger
	// Recognize says whether an unmarked object is a copy that another tool made
	// for this route, and returns the keys that it wrote.
	Recognize func(target *kube.Meta) (keys []string, ours bool)

	// Warnings are told to the owner, and hold nothing up.
	Warnings []*problem.Problem
	// Choices each draw a warning while they match none of the route's namespaces.
	Choices []Choice
	// Review, unless nil, returns the warnings that can change while the route does
	// not. source is nil if it cannot be delivered.
	Review func(ctx context.Context, source *kube.Object) ([]*problem.Problem, error)

	// Unobserved says that the owner's status describes an earlier spec.
	Unobserved bool
	// Note is for the dialect's own use when it gets the route back.
	Note any

	// Partial says that some destinations could not be read, so a copy that is
	// not selected may be wanted all the same.
	Partial bool
	// Suspended leaves the copies as they are, unless consent is withdrawn.
	Suspended bool
	// Invalid does the same, and says why. An invalid route has no destinations,
	// and may have no source or consent.
	Invalid *problem.Problem

	// Scope is set by On, and not by dialects.
	Scope Scope
}

// Preparation describes a route whose dialect reads the sources itself.
type Preparation struct {
	Sources []kube.Ref
}

// Choice is one of the names, patterns and selectors by which a route chooses namespaces.
type Choice struct {
	// Field is where the user wrote it, and Text what they wrote.
	Field, Text string
	// OnMembers says that it is for the namespaces of members, and not for this cluster's.
	OnMembers bool
	Matches   func(*corev1.Namespace) bool
}

// Sources returns the objects that the route's copies are made from.
func (r *Route) Sources() []kube.Ref {
	if r.Preparation != nil {
		return r.Preparation.Sources
	}
	if r.Combiner != nil {
		return r.Combiner.Sources()
	}
	return []kube.Ref{r.Source}
}

// OwnsSource reports whether the route has one source, of which its owner may be told everything.
func (r *Route) OwnsSource() bool {
	return r.Invalid == nil && r.Policy.Conceal == nil && r.Combiner == nil && r.Preparation == nil
}

// Concealed returns what the route's owner is told in place of a refusal or a missing source.
func (r *Route) Concealed(cause *problem.Problem) *problem.Problem {
	if r.Policy.Conceal != nil && cause.Reason != problem.Progressing {
		return r.Policy.Conceal
	}
	return cause
}

// BySeniority orders routes that want the same target: the oldest owner goes first.
func BySeniority(a, b *Route) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.String(), b.String()))
}
