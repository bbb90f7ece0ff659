package targets

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/tokens"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// maxTrackedNames is how many namespaces a route can name, and still be tracked by each name. A route
// with more is asked about every namespace that changes, so that a name that does not exist takes no memory.
const maxTrackedNames = 32

// isBroad reports whether any namespace may concern a route.
func isBroad(route *spec.Route) bool {
	return route.HasPatterns() || spec.CountNames(route.Destinations) > maxTrackedNames
}

// These stand for a route's dependencies that are not its sources.

func namespaceRef(member, name string) kube.Ref {
	return kube.Ref{Kind: "Namespace", Name: name, Member: member}
}
func anyNamespaceRef(member string) kube.Ref { return namespaceRef(member, "") }
func memberRef(member string) kube.Ref       { return kube.Ref{Member: member} }

func dependenciesOf(narrowed map[string]*spec.Route) []kube.Ref {
	dependencies := slices.Clone(narrowed[""].Sources())
	for member, route := range narrowed {
		if member != "" {
			dependencies = append(dependencies, memberRef(member))
		}
		if isBroad(route) {
			dependencies = append(dependencies, anyNamespaceRef(member))
			continue
		}
		for _, destination := range route.Destinations {
			for _, name := range destination.Named {
				dependencies = append(dependencies, namespaceRef(member, name))
			}
		}
	}
	return dependencies
}

// SetRoute installs a route in place of any earlier one of its owner.
func (x *Index) SetRoute(route *spec.Route) Work {
	account := x.accountOf(route)
	narrowed := map[string]*spec.Route{"": route}
	for member := range route.Members {
		narrowed[member] = route.On(member, account)
	}
	matchers := map[*Cluster]*matcher{}
	for member, there := range narrowed {
		if cluster := x.OpenCluster(member); cluster != nil {
			matchers[cluster] = newMatcher(cluster)
			matchers[cluster].prepare(there, x.namespacesFor(cluster, there))
		}
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	record := x.routes[route.Owner]
	if record == nil {
		record = &routeRecord{targets: sets.New[*targetRecord]()}
		x.routes[route.Owner] = record
	}
	affected := x.unclaimAll(route.Owner)
	record.narrowed = narrowed
	record.account = account
	x.dependencies.Set(route.Owner, dependenciesOf(narrowed)...)
	for member := range narrowed {
		cluster := x.openCluster(member)
		if cluster == nil {
			continue
		}
		if matchers[cluster] == nil {
			matchers[cluster] = newMatcher(cluster)
		}
		x.claimOn(record, matchers[cluster])
	}
	for _, publication := range route.Publications {
		x.claim(record, publication.Ref(), true)
	}

	work := Work{Tenant: route.Namespace, Report: []owned.Owner{route.Owner}}
	for target := range affected.Union(record.targets) {
		if x.touch(&work, target) {
			markPending(&work, record, target)
		}
	}
	if x.hasOutdatedAccount(record) {
		work.Translate = append(work.Translate, route.Owner)
	}
	return work
}

// RemoveRoute says that an owner asks for nothing, or is gone.
func (x *Index) RemoveRoute(owner owned.Owner) Work {
	x.mu.Lock()
	defer x.mu.Unlock()
	affected := x.unclaimAll(owner)
	if record := x.routes[owner]; record != nil {
		for target := range record.targets {
			target.unlink(record)
		}
	}
	delete(x.routes, owner)
	x.dependencies.Forget(owner)
	work := Work{Tenant: owner.Namespace}
	for target := range affected {
		x.touch(&work, target)
	}
	return work
}

// NoteDeletion records whether an owner that has just gone wanted its copies kept.
func (x *Index) NoteDeletion(owner owned.Owner, keepsCopies bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	hasUnseenMember := false
	if record := x.routes[owner]; record != nil {
		for member := range record.route().Members {
			hasUnseenMember = hasUnseenMember || x.openCluster(member) == nil
		}
	}
	delete(x.retaining, owner)
	if keepsCopies && (hasUnseenMember || len(x.copiesOf(owner)) > 0) {
		x.retaining[owner] = hasUnseenMember
	}
}

// accountOf returns the ServiceAccount whose tokens a route would mint on members. It does not need the lock.
func (x *Index) accountOf(route *spec.Route) string {
	if len(route.Members) == 0 {
		return ""
	}
	return tokens.AccountOf(x.hub.cache.Meta(route.Source))
}

func (x *Index) hasOutdatedAccount(record *routeRecord) bool {
	return record.account != x.accountOf(record.route())
}

// claimOn claims all of a route's targets on the matcher's cluster.
func (x *Index) claimOn(record *routeRecord, m *matcher) {
	route := record.narrowed[m.cluster.Member]
	for _, namespace := range m.cluster.namespacesFor(route) {
		for ref, isNamed := range m.targetsIn(route, namespace) {
			x.claim(record, ref, isNamed)
		}
	}
	for ref, isNamed := range m.targetsToCreate(route) {
		if m.cluster.namespaces[ref.Namespace] == nil {
			x.claim(record, ref, isNamed)
		}
	}
}

func (x *Index) claim(record *routeRecord, ref kube.Ref, isNamed bool) *targetRecord {
	target := x.targets.getOrAdd(ref)
	target.updateLink(record, func(link *Link) {
		link.IsClaimed = true
		link.IsNamed = isNamed
	})
	return target
}

func unclaim(record *routeRecord, target *targetRecord) {
	target.updateLink(record, func(link *Link) {
		link.IsClaimed = false
		link.IsNamed = false
	})
}

// unclaimAll gives up an owner's claims. It returns all the targets that the owner has had to do with.
func (x *Index) unclaimAll(owner owned.Owner) sets.Set[*targetRecord] {
	affected := x.copiesOf(owner).Clone()
	record := x.routes[owner]
	if record == nil {
		return affected
	}
	for target := range record.targets {
		affected.Insert(target)
		unclaim(record, target)
	}
	return affected
}
