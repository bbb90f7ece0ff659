package targets

import (
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// There is a targetRecord for each copy, so its size decides how many copies fit in a process.
// That is why records point to each other, and do not repeat the names of targets and owners.

// routeRecord is one route, and how its targets stand.
type routeRecord struct {
	// narrowed has the route as it applies to each cluster that it chooses, the hub included.
	narrowed map[string]*spec.Route
	// account is the ServiceAccount that the source was a token of when those were made.
	account string
	// targets has those that the route claims, waits for, or has an outcome of. Each has a link to it.
	targets sets.Set[*targetRecord]
	pending int
}

func (r *routeRecord) route() *spec.Route { return r.narrowed[""] }

func (r *routeRecord) owner() owned.Owner { return r.route().Owner }

// Link is how one route stands towards one target.
type Link struct {
	// IsClaimed says that the route wants the target, and IsNamed that it names its namespace.
	IsClaimed, IsNamed bool
	// IsPending says that the Outcome is out of date, and a job is to come.
	IsPending  bool
	HasOutcome bool
	Outcome    plan.Outcome
}

type routeLink struct {
	*routeRecord
	Link
}

// holderRecord is an owner that some marks name. It need not have a route.
type holderRecord struct {
	owner  owned.Owner
	copies sets.Set[*targetRecord]
}

// targetRecord is an object that a route wants, or that carries our mark.
type targetRecord struct {
	ref kube.Ref
	// links nearly always has one entry.
	links []routeLink
	// events and ownWrites count the changes that concern it, to spot those that come while its job runs.
	events, ownWrites uint32
	isFailing         bool

	// holder, unless nil, is the owner in the last mark that was seen on the object with this UID.
	// markText is empty if that mark was made from another tool's annotations.
	holder   *holderRecord
	markText string
	uid      types.UID

	// delivered is all the Memory that most targets have. The rest is in unusual, unless that is nil.
	delivered plan.Revision
	unusual   *Memory
	// sourceChangedAt is set until the change has been delivered. Only metrics use it.
	sourceChangedAt time.Time
}

func (t *targetRecord) memory() Memory {
	if t.unusual != nil {
		return *t.unusual
	}
	return Memory{Memory: plan.Memory{Delivered: t.delivered}}
}

func (t *targetRecord) setMemory(memory Memory) {
	t.delivered = memory.Delivered
	t.unusual = nil
	if !memory.SourceMissingSince.IsZero() || !memory.Pace.IsIdle() || !memory.Announced.IsZero() {
		t.unusual = new(memory)
	}
}

// isUnused reports whether there is nothing to remember of the target.
func (t *targetRecord) isUnused() bool { return len(t.links) == 0 && t.holder == nil && !t.isFailing }

func (t *targetRecord) positionOf(route *routeRecord) int {
	return slices.IndexFunc(t.links, func(link routeLink) bool { return link.routeRecord == route })
}

// linkTo returns the zero Link if the route has nothing to do with the target.
func (t *targetRecord) linkTo(route *routeRecord) Link {
	if i := t.positionOf(route); i >= 0 {
		return t.links[i].Link
	}
	return Link{}
}

// updateLink changes a link, and keeps the route's set of targets and its count of those that are pending.
func (t *targetRecord) updateLink(route *routeRecord, change func(*Link)) {
	i := t.positionOf(route)
	if i < 0 {
		i = len(t.links)
		t.links = append(t.links, routeLink{routeRecord: route})
		route.targets.Insert(t)
	}
	link := &t.links[i].Link
	if link.IsPending {
		route.pending--
	}
	change(link)
	if link.IsPending {
		route.pending++
	}
	if *link == (Link{}) {
		t.links = slices.Delete(t.links, i, i+1)
		route.targets.Delete(t)
	}
}

func (t *targetRecord) unlink(route *routeRecord) {
	t.updateLink(route, func(link *Link) { *link = Link{} })
}

// linkedRoutes returns a slice of its own, so that the caller may change the links.
func (t *targetRecord) linkedRoutes() (routes []*routeRecord) {
	for _, link := range t.links {
		routes = append(routes, link.routeRecord)
	}
	return routes
}

// claims yields the links of the routes that want the target.
func (t *targetRecord) claims() iter.Seq[routeLink] {
	return func(yield func(routeLink) bool) {
		for _, link := range t.links {
			if link.IsClaimed && !yield(link) {
				return
			}
		}
	}
}

func refsOf(targets sets.Set[*targetRecord]) []kube.Ref {
	refs := make([]kube.Ref, 0, len(targets))
	for target := range targets {
		refs = append(refs, target.ref)
	}
	return refs
}
