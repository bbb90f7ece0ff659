package spec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// MemberDestination is what a route wants of one member.
type MemberDestination struct {
	Destinations []Destination
	// Refusal, unless nil, says why the member gets nothing. The route is ready
	// all the same, unless the member is Named.
	Refusal *problem.Problem
	Named   bool
	// Paused suspends the route there.
	Paused bool
	// Closed keeps the copies that are there current, and makes no new one.
	Closed bool
}

// Scope is the cluster that a route has been narrowed to. The zero value is the hub.
type Scope struct {
	Member string
	// IsMatched says that a pattern chose the member, and not its name.
	IsMatched bool
	IsClosed  bool
	// Account is the ServiceAccount that the source is a token of, if any.
	Account string
	// CollectedAs has, for each token that is minted there, the Secrets on the hub that get it.
	CollectedAs map[kube.Ref][]kube.Ref
}

// On narrows the route to one member, so that a target there is decided on like one on
// the hub. account is the one that the source is a token of. A nil route gives nil.
func (r *Route) On(member, account string) *Route {
	if r == nil || member == "" {
		return r
	}
	wanted := r.Members[member]
	narrowed := *r
	narrowed.Destinations = wanted.Destinations
	narrowed.Members = nil
	narrowed.Publications = nil
	narrowed.Suspended = r.Suspended || wanted.Paused
	narrowed.Scope = Scope{Member: member, IsMatched: !wanted.Named, IsClosed: wanted.Closed, Account: account, CollectedAs: r.collectedFrom(member)}
	return &narrowed
}

func (r *Route) collectedFrom(member string) (collected map[kube.Ref][]kube.Ref) {
	for _, d := range r.Destinations {
		if d.Collect.Member != member {
			continue
		}
		if collected == nil {
			collected = map[kube.Ref][]kube.Ref{}
		}
		collected[d.Collect] = append(collected[d.Collect], kube.SecretRef(r.Namespace, d.Name))
	}
	return collected
}

// Implies reports whether target is no copy, but a ServiceAccount that the route's tokens need.
func (r *Route) Implies(target kube.Ref) bool {
	return target.Kind == kube.ServiceAccount && r.Source.Kind == kube.Secret
}

// MintsIn reports whether a token would be minted in a namespace.
func (r *Route) MintsIn(namespace *corev1.Namespace) bool {
	return slices.ContainsFunc(r.Destinations, func(d Destination) bool { return d.Mint && d.Has(namespace) })
}

// OnlyMints reports whether the data of a source that is a token Secret would go nowhere.
func (r *Route) OnlyMints() bool {
	for _, member := range r.Members {
		if slices.ContainsFunc(member.Destinations, func(d Destination) bool { return !d.Mint }) {
			return false
		}
	}
	copiesOnHub := slices.ContainsFunc(r.Destinations, func(d Destination) bool { return !d.Collects() })
	return len(r.Members) > 0 && len(r.Publications) == 0 && !copiesOnHub
}
