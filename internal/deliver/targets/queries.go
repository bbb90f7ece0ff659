package targets

import (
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
	if target := x.targets[ref]; target != nil {
		for _, owner := range target.claimants {
			routes = append(routes, x.routes[owner].route())
		}
	}
	return routes
}

// Link returns how an owner's route stands towards a target.
func (x *Index) Link(owner owned.Owner, target kube.Ref) Link {
	x.mu.Lock()
	defer x.mu.Unlock()
	if record := x.routes[owner]; record != nil {
		return record.links[target]
	}
	return Link{}
}

// Targets returns all that are claimed or marked.
func (x *Index) Targets() []kube.Ref {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Collect(maps.Keys(x.targets))
}

// Copies returns the objects whose mark names owner, also on members that cannot be seen now.
func (x *Index) Copies(owner owned.Owner) []kube.Ref {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.copiesOf[owner].UnsortedList()
}

// CopiesOfAPI returns the objects whose mark names an owner of api.
func (x *Index) CopiesOfAPI(api owned.API) (copies []kube.Ref) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for owner, refs := range x.copiesOf {
		if owner.API == api {
			copies = slices.AppendSeq(copies, maps.Keys(refs))
		}
	}
	return copies
}

// Unclaimed returns the objects whose mark names an owner that does not claim them.
func (x *Index) Unclaimed() (copies []kube.Ref) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for ref, target := range x.targets {
		if target.hasHolder() && !slices.Contains(target.claimants, target.holder) {
			copies = append(copies, ref)
		}
	}
	return copies
}
