// Package targets is the delivery engine's memory: which routes want which targets,
// and how each has fared. All of it follows from the clusters, and is rebuilt at each start.
//
// The methods of Index take an event and return the Work that follows from it. They
// call no server. Tenants' patterns and the parsing of marks, which can be slow,
// run before the lock is taken.
package targets

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Index holds the routes and their targets. It is safe for concurrent use.
type Index struct {
	hub *Cluster

	mu sync.Mutex
	// clusters has the hub under the empty name.
	clusters map[string]*Cluster
	routes   map[owned.Owner]*routeRecord
	targets  map[kube.Ref]*targetRecord

	// dependencies links each route to its sources, namespaces and members.
	dependencies tracker.Tracker[owned.Owner, kube.Ref]
	inNamespace  index.Index[namespaceKey, kube.Ref]
	onMember     index.Index[string, kube.Ref]
	// copiesOf has the objects whose mark names each owner.
	copiesOf index.Index[owned.Owner, kube.Ref]
	// retaining has the owners that asked to keep their copies as they went. The
	// value is true if some copies may be on a member that could not be seen.
	retaining map[owned.Owner]bool
}

type namespaceKey struct{ member, namespace string }

func namespaceOf(ref kube.Ref) namespaceKey { return namespaceKey{ref.Member, ref.Namespace} }

// routeRecord is one route, and how its targets stand.
type routeRecord struct {
	// narrowed has the route as it applies to each cluster that it chooses, the hub included.
	narrowed map[string]*spec.Route
	// account is the ServiceAccount that the source was a token of when those were made.
	account string
	// links has the targets that the route claims, waits for, or has an outcome of.
	links   map[kube.Ref]Link
	pending int
}

func (r *routeRecord) route() *spec.Route { return r.narrowed[""] }

// Link is how one route stands towards one target.
type Link struct {
	// IsClaimed says that the route wants the target, and IsNamed that it names its namespace.
	IsClaimed, IsNamed bool
	// IsPending says that the Outcome is out of date, and a job is to come.
	IsPending  bool
	HasOutcome bool
	Outcome    plan.Outcome
}

// updateLink changes a link, and keeps the count of those that are pending.
func (r *routeRecord) updateLink(target kube.Ref, change func(*Link)) {
	link := r.links[target]
	if link.IsPending {
		r.pending--
	}
	change(&link)
	if link.IsPending {
		r.pending++
	}
	if link == (Link{}) {
		delete(r.links, target)
	} else {
		r.links[target] = link
	}
}

// targetRecord is an object that a route wants, or that carries our mark.
type targetRecord struct {
	claimants []owned.Owner
	// linked has the owners for which the target is pending, or that have an outcome of it and no claim.
	linked []owned.Owner
	// events and ownWrites count the changes that concern it, to spot those that come while its job runs.
	events, ownWrites uint32

	// holder is the owner in the last mark that was seen on the object with this UID.
	// markText is empty if that mark was made from another tool's annotations.
	holder   owned.Owner
	markText string
	uid      types.UID

	memory    Memory
	isFailing bool
	// sourceChangedAt is set until the change has been delivered. Only metrics use it.
	sourceChangedAt time.Time
}

func (t *targetRecord) hasHolder() bool { return t.uid != "" }

// Work is the jobs that an event calls for.
type Work struct {
	Targets []kube.Ref
	// Tenant, unless empty, is the namespace that has caused the jobs of Targets, and whose share they take.
	Tenant string
	// IsOwnWrite says that the event was caused by a job of ours, so it must not cut a back-off short.
	IsOwnWrite bool
	// Translate and Report are routes to translate again, and to report on.
	Translate, Report []owned.Owner
}

// NewIndex returns an index that has no routes, and no cluster but the hub.
func NewIndex(cache Cache, lineage *owned.Lineage) *Index {
	hub := newCluster(plan.Cluster{}, cache, lineage.Delivery)
	hub.isOpen = true
	return &Index{
		hub:         hub,
		clusters:    map[string]*Cluster{"": hub},
		routes:      map[owned.Owner]*routeRecord{},
		targets:     map[kube.Ref]*targetRecord{},
		inNamespace: index.Index[namespaceKey, kube.Ref]{},
		onMember:    index.Index[string, kube.Ref]{},
		copiesOf:    index.Index[owned.Owner, kube.Ref]{},
		retaining:   map[owned.Owner]bool{},
	}
}

// Hub returns the cluster that we run in.
func (x *Index) Hub() *Cluster { return x.hub }

// In this package, the unexported methods of Index need the lock unless they say otherwise.

func (x *Index) targetAt(ref kube.Ref) *targetRecord {
	if x.targets[ref] == nil {
		x.targets[ref] = &targetRecord{}
		x.inNamespace.Add(namespaceOf(ref), ref)
		if ref.Member != "" {
			x.onMember.Add(ref.Member, ref)
		}
	}
	return x.targets[ref]
}

func (x *Index) dropTarget(ref kube.Ref) {
	delete(x.targets, ref)
	x.inNamespace.Remove(namespaceOf(ref), ref)
	x.onMember.Remove(ref.Member, ref)
}

// touch adds a target to the work, and makes it pending for each route that it concerns.
// It returns false for one on a member that cannot be seen.
func (x *Index) touch(work *Work, ref kube.Ref) bool {
	if x.openCluster(ref.Member) == nil {
		return false
	}
	target := x.targetAt(ref)
	work.Targets = append(work.Targets, ref)
	if work.IsOwnWrite {
		// If the job that wrote has failed, the next may be a long back-off away, and status must not wait for it.
		target.ownWrites++
		return true
	}
	target.events++
	for _, owner := range target.claimants {
		x.markPending(work, owner, ref)
	}
	x.markPending(work, target.holder, ref)
	return true
}

func (x *Index) markPending(work *Work, owner owned.Owner, ref kube.Ref) {
	record := x.routes[owner]
	if record == nil || record.links[ref].IsPending {
		return
	}
	if record.pending == 0 {
		work.Report = append(work.Report, owner)
	}
	record.updateLink(ref, func(link *Link) { link.IsPending = true })
	target := x.targets[ref]
	target.linked = append(target.linked, owner)
}
