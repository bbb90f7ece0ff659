package targets

import (
	"iter"
	"maps"
	"slices"

	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Route returns an owner's route, or nil.
func (x *Index) Route(owner owned.Owner) *spec.Route {
	x.mu.Lock()
	defer x.mu.Unlock()
	if record := x.routes[owner]; record != nil {
		return record.route()
	}
	return nil
}

// Owners returns all that have a route.
func (x *Index) Owners() []owned.Owner {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Collect(maps.Keys(x.routes))
}

// RoutesFrom returns the routes that copy a source, in no order.
func (x *Index) RoutesFrom(source kube.Ref) []*spec.Route { return x.narrowedRoutes(x.hub, source) }

// RoutesTo returns the routes that claim a target.
func (x *Index) RoutesTo(ref kube.Ref) (routes []*spec.Route) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if target := x.targets.get(ref); target != nil {
		for claim := range target.claims() {
			routes = append(routes, claim.route())
		}
	}
	return routes
}

// Link returns how an owner's route stands towards a target.
func (x *Index) Link(owner owned.Owner, ref kube.Ref) Link {
	x.mu.Lock()
	defer x.mu.Unlock()
	if target := x.targets.get(ref); target != nil {
		return target.linkTo(x.routes[owner])
	}
	return Link{}
}

// Links yields how an owner's route stands towards each of its targets. Unlike State it copies nothing,
// and so it holds the lock: the loop must be quick, and must not call the index.
func (x *Index) Links(owner owned.Owner) iter.Seq2[kube.Ref, Link] {
	return func(yield func(kube.Ref, Link) bool) {
		x.mu.Lock()
		defer x.mu.Unlock()
		record := x.routes[owner]
		if record == nil {
			return
		}
		for target := range record.targets {
			if !yield(target.ref, target.linkTo(record)) {
				return
			}
		}
	}
}

// Targets returns all that are claimed or marked.
func (x *Index) Targets() (refs []kube.Ref) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for target := range x.targets.all() {
		refs = append(refs, target.ref)
	}
	return refs
}

// Copies returns the objects whose mark names owner, also on members that cannot be seen now.
func (x *Index) Copies(owner owned.Owner) []kube.Ref {
	x.mu.Lock()
	defer x.mu.Unlock()
	return refsOf(x.copiesOf(owner))
}

// CopiesOfAPI returns the objects whose mark names an owner of api.
func (x *Index) CopiesOfAPI(api owned.API) (copies []kube.Ref) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for owner, holder := range x.holders {
		if owner.API == api {
			copies = append(copies, refsOf(holder.copies)...)
		}
	}
	return copies
}

// Unclaimed returns the objects whose mark names an owner that does not claim them.
func (x *Index) Unclaimed() (copies []kube.Ref) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for target := range x.targets.all() {
		if target.holder != nil && !target.linkTo(x.routes[target.holder.owner]).IsClaimed {
			copies = append(copies, target.ref)
		}
	}
	return copies
}
