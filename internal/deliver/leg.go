package deliver

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// Leg is what a route wants of one member.
type Leg struct {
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

// view is what a route has besides, as it applies to one member.
type view struct {
	member string
	// matched says that the member is not Named.
	closed, matched bool
	// account is the one that the source is a token of, by its annotation.
	account string
	// collected is where each minted token goes on the hub.
	collected map[kube.Ref][]kube.Ref
}

// on returns the route as it applies to a member, so that a target there is served
// and judged like one at home. source may be nil, and so may r.
func (r *Route) on(member string, source *kube.Meta) *Route {
	if r == nil || member == "" {
		return r
	}
	there, leg := *r, r.Legs[member]
	there.Destinations, there.Legs, there.Publications = leg.Destinations, nil, nil
	there.Suspended = r.Suspended || leg.Paused
	there.view = view{member: member, closed: leg.Closed, matched: !leg.Named, account: accountOf(source)}
	for _, d := range r.Destinations {
		if d.Collect.Member == member {
			if there.collected == nil {
				there.collected = map[kube.Ref][]kube.Ref{}
			}
			there.collected[d.Collect] = append(there.collected[d.Collect], kube.SecretRef(r.Namespace, d.Name))
		}
	}
	return &there
}

// implies reports whether target can only be an account that the route's tokens need.
func (r *Route) implies(target kube.Ref) bool {
	return target.Kind == kube.ServiceAccount && r.Source.Kind == kube.Secret
}

func (r *Route) mintsIn(namespace *corev1.Namespace) bool {
	return slices.ContainsFunc(r.Destinations, func(d Destination) bool { return d.Mint && d.Has(namespace) })
}

// least is the number of copies that a leg stands for while its member cannot be seen.
func (l Leg) least() int {
	named := 0
	for _, d := range l.Destinations {
		named += len(d.Named)
	}
	return max(named, 1)
}

// onlyMints reports whether a token Secret's own data would go nowhere.
func (r *Route) onlyMints() bool {
	for _, leg := range r.Legs {
		if slices.ContainsFunc(leg.Destinations, func(d Destination) bool { return !d.Mint }) {
			return false
		}
	}
	return len(r.Legs) > 0 && len(r.Publications) == 0 && !slices.ContainsFunc(r.Destinations, func(d Destination) bool { return d.Collect.Name == "" })
}
