package targets

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Cache is the part of a kube.Cluster that calls no server.
type Cache interface {
	Meta(kube.Ref) *kube.Meta
	Watches(namespace string) bool
	OutOfReach(namespace string) *problem.Problem
	Unlisted() (watches []string, noSecrets bool)
}

// Cluster is the hub, or a member for as long as one connection to it, or one outage, lasts.
type Cluster struct {
	plan.Cluster
	// cache is nil during an outage, and outage says why, once that is known.
	cache  Cache
	outage *problem.Problem
	// markOf returns the mark of a copy that is ours to judge, or nil.
	markOf func(*kube.Meta) *owned.Mark

	// The index's lock guards these. Routes have targets on the cluster once it is open.
	namespaces map[string]*corev1.Namespace
	isOpen     bool
}

func newCluster(identity plan.Cluster, cache Cache, markOf func(*kube.Meta) *owned.Mark) *Cluster {
	return &Cluster{Cluster: identity, cache: cache, markOf: markOf, namespaces: map[string]*corev1.Namespace{}}
}

// Mark returns the mark of the copy at ref, or nil if there is none that is ours to judge.
func (c *Cluster) Mark(ref kube.Ref) *owned.Mark { return c.markOf(c.cache.Meta(ref)) }

// ListsSecrets is false if the cluster has refused to show us any Secret.
func (c *Cluster) ListsSecrets() bool {
	_, noSecrets := c.cache.Unlisted()
	return !noSecrets
}

// outOfReach returns the problem of a namespace that we do not watch, or nil.
func (c *Cluster) outOfReach(namespace string) *problem.Problem {
	if c.cache.Watches(namespace) {
		return nil
	}
	return c.cache.OutOfReach(namespace)
}

// namespacesFor returns the namespaces in which a route may have targets. It needs the index's lock.
func (c *Cluster) namespacesFor(route *spec.Route) []*corev1.Namespace {
	if isBroad(route) {
		return slices.Collect(maps.Values(c.namespaces))
	}
	found := sets.New[*corev1.Namespace]()
	for _, destination := range route.Destinations {
		for _, name := range destination.Named {
			if namespace := c.namespaces[name]; namespace != nil {
				found.Insert(namespace)
			}
		}
	}
	return found.UnsortedList()
}

// namespacesFor takes the lock for Cluster.namespacesFor.
func (x *Index) namespacesFor(cluster *Cluster, route *spec.Route) []*corev1.Namespace {
	x.mu.Lock()
	defer x.mu.Unlock()
	return cluster.namespacesFor(route)
}

// AddMember begins a connection to a member. Tell the index of its namespaces and objects, and then Open it.
func (x *Index) AddMember(identity plan.Cluster, cache Cache) (*Cluster, Work) {
	cluster := newCluster(identity, cache, identity.OwnMark)
	return cluster, x.replaceMember(identity.Member, cluster)
}

// SetOutage says that a member cannot be seen. With no cause, its routes wait for what the next attempt brings.
func (x *Index) SetOutage(member string, cause *problem.Problem) Work {
	return x.replaceMember(member, &Cluster{Cluster: plan.Cluster{Member: member}, outage: cause})
}

// RemoveMember says that a member is no longer registered.
func (x *Index) RemoveMember(member string) Work { return x.replaceMember(member, nil) }

// replaceMember takes the lock, ends all work on a member, and puts next in its place.
func (x *Index) replaceMember(member string, next *Cluster) Work {
	x.mu.Lock()
	defer x.mu.Unlock()
	toReport := sets.New(x.dependencies.Dependents(memberRef(member))...)
	for target := range x.targets.onCluster(member) {
		for _, record := range target.linkedRoutes() {
			target.unlink(record)
			toReport.Insert(record.owner())
		}
		// Whose copy it was is remembered through an outage, for a repair or a retention.
		if next == nil || target.holder == nil {
			x.dropHolder(target)
			x.targets.remove(target.ref)
		}
	}
	if next == nil {
		delete(x.clusters, member)
	} else {
		x.clusters[member] = next
	}
	return Work{Report: toReport.UnsortedList()}
}

// Open gives the routes that choose a member their targets there.
func (x *Index) Open(cluster *Cluster) (work Work) {
	m := newMatcher(cluster)
	for _, route := range x.narrowedRoutes(cluster, memberRef(cluster.Member)) {
		m.prepare(route, x.namespacesFor(cluster, route))
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	cluster.isOpen = true
	work.Report = x.dependencies.Dependents(memberRef(cluster.Member))
	for _, owner := range work.Report {
		x.claimOn(x.routes[owner], m)
	}
	for target := range x.targets.onCluster(cluster.Member) {
		x.touch(&work, target)
	}
	return work
}

// narrowedRoutes takes the lock, and returns the routes that have one of those dependencies, as they apply to a cluster.
func (x *Index) narrowedRoutes(cluster *Cluster, dependencies ...kube.Ref) (routes []*spec.Route) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, record := range x.dependents(dependencies...) {
		routes = append(routes, record.narrowed[cluster.Member])
	}
	return routes
}

// dependents returns the routes that have one of those dependencies, of which a route must not have several.
func (x *Index) dependents(dependencies ...kube.Ref) (records []*routeRecord) {
	for _, dependency := range dependencies {
		for _, owner := range x.dependencies.Dependents(dependency) {
			records = append(records, x.routes[owner])
		}
	}
	return records
}

// OpenCluster returns the hub, or a member that is being served. It is nil for any other.
func (x *Index) OpenCluster(member string) *Cluster {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.openCluster(member)
}

func (x *Index) openCluster(member string) *Cluster {
	if cluster := x.clusters[member]; cluster != nil && cluster.isOpen {
		return cluster
	}
	return nil
}

// isCurrent is false for a connection that has ended. Its events and jobs may still arrive.
func (x *Index) isCurrent(cluster *Cluster) bool { return x.clusters[cluster.Member] == cluster }
