// Package targets is the delivery engine's memory: which routes want which targets,
// and how each has fared. All of it follows from the clusters, and is rebuilt at each start.
//
// The methods of Index take an event and return the Work that follows from it. They
// call no server. Tenants' patterns and the parsing of marks, which can be slow,
// run before the lock is taken.
package targets

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/deliver/plan"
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
	holders  map[owned.Owner]*holderRecord
	targets  targetTable

	// dependencies links each route to its sources, namespaces and members.
	dependencies tracker.Tracker[owned.Owner, kube.Ref]
	// retaining has the owners that asked to keep their copies as they went. The
	// value is true if some copies may be on a member that could not be seen.
	retaining map[owned.Owner]bool
}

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
		hub:       hub,
		clusters:  map[string]*Cluster{"": hub},
		routes:    map[owned.Owner]*routeRecord{},
		holders:   map[owned.Owner]*holderRecord{},
		targets:   targetTable{},
		retaining: map[owned.Owner]bool{},
	}
}

// Hub returns the cluster that we run in.
func (x *Index) Hub() *Cluster { return x.hub }

// In this package, the unexported methods of Index need the lock unless they say otherwise.

// copiesOf returns the objects whose mark names an owner. The caller must not change the set.
func (x *Index) copiesOf(owner owned.Owner) sets.Set[*targetRecord] {
	if holder := x.holders[owner]; holder != nil {
		return holder.copies
	}
	return nil
}

// touch adds a target to the work, and makes it pending for each route that it concerns.
// It returns false for one on a member that cannot be seen.
func (x *Index) touch(work *Work, target *targetRecord) bool {
	if x.openCluster(target.ref.Member) == nil {
		return false
	}
	work.Targets = append(work.Targets, target.ref)
	if work.IsOwnWrite {
		// If the job that wrote has failed, the next may be a long back-off away, and status must not wait for it.
		target.ownWrites++
		return true
	}
	target.events++
	for claim := range target.claims() {
		if !claim.IsPending {
			markPending(work, claim.routeRecord, target)
		}
	}
	if target.holder != nil && x.routes[target.holder.owner] != nil {
		markPending(work, x.routes[target.holder.owner], target)
	}
	return true
}

func markPending(work *Work, route *routeRecord, target *targetRecord) {
	if route.pending == 0 {
		work.Report = append(work.Report, route.owner())
	}
	target.updateLink(route, func(link *Link) { link.IsPending = true })
}
