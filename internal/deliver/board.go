package deliver

import (
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

// board is the engine's memory: which routes want which targets, and how each
// has fared. All of it is derived from the cluster, and rebuilt at each start.
// Its methods take an event and return the work that follows from it.
type board struct {
	home    *site
	lineage *owned.Lineage

	mu sync.Mutex
	// sites has home under the empty name.
	sites   map[string]*site
	routes  map[owned.Owner]*progress
	sources map[kube.Ref]*source
	targets map[kube.Ref]*target

	routesFrom   index.Index[kube.Ref, owned.Owner]
	routesNaming index.Index[place, owned.Owner]
	targetsIn    index.Index[place, kube.Ref]
	// These are by site.
	routesTo  index.Index[string, owned.Owner]
	patterned index.Index[string, owned.Owner]
	targetsOn index.Index[string, kube.Ref]

	copiesOf index.Index[owned.Owner, kube.Ref]
	// retaining is the owners that asked to keep their copies as they went. True
	// means that some may be on a member that could not be seen.
	retaining map[owned.Owner]bool
}

// place is a namespace of some site.
type place struct{ member, namespace string }

func placeOf(ref kube.Ref) place { return place{ref.Member, ref.Namespace} }

// progress is one route, and the state of its targets.
type progress struct {
	route *Route
	// views has the route as it applies to each site that it chooses.
	views map[string]*Route
	// account is what the source was a token of when they were made.
	account string
	// claims is the targets that the route wants. True means named exactly.
	claims   map[kube.Ref]bool
	outcomes map[kube.Ref]outcome
	// pending is the targets whose outcome is out of date.
	pending sets.Set[kube.Ref]
	// behindSince is when a target was first found to need a write, or progress
	// was last reported, until all are served.
	behindSince time.Time
	// changed says that the source or the spec has, since all were last served.
	changed   bool
	repaired  []kube.Ref
	announced event.Announced
	// refused is what the last report ran into, and so what keeps an imminent publication waiting.
	refused   *problem.Problem
	refusedAt time.Time
}

// target is an object that a route wants, or that carries our mark.
type target struct {
	claimants []owned.Owner
	// waiting is the owners that have this target pending.
	waiting []owned.Owner
	// touches counts the events that concern it, to spot those that come mid-pass.
	touches uint64
	// holder is from the last mark seen on the object with this UID, and mark is
	// its text, if it was one of ours.
	holder owned.Owner
	mark   string
	uid    types.UID
	memo   memo
	// changedAt is when a source changed, until the target has been served. Only metrics use it.
	changedAt time.Time
	// deposit is what a minted token has for the hub.
	deposit deposit
}

// agenda is the work that an event causes.
type agenda struct {
	targets []kube.Ref
	// routes are to be translated again.
	routes, reports []owned.Owner
}

func newBoard(home *site, lineage *owned.Lineage) *board {
	return &board{
		home: home, lineage: lineage,
		sites:        map[string]*site{"": home},
		routes:       map[owned.Owner]*progress{},
		sources:      map[kube.Ref]*source{},
		targets:      map[kube.Ref]*target{},
		routesFrom:   index.Index[kube.Ref, owned.Owner]{},
		routesNaming: index.Index[place, owned.Owner]{},
		targetsIn:    index.Index[place, kube.Ref]{},
		routesTo:     index.Index[string, owned.Owner]{},
		patterned:    index.Index[string, owned.Owner]{},
		targetsOn:    index.Index[string, kube.Ref]{},
		retaining:    map[owned.Owner]bool{},
		copiesOf:     index.Index[owned.Owner, kube.Ref]{},
	}
}

// setRoute installs owner's route, or removes it if route is nil.
func (b *board) setRoute(owner owned.Owner, route *Route) (todo agenda) {
	b.mu.Lock()
	defer b.mu.Unlock()

	affected := b.copiesOf[owner].Clone()
	p := b.routes[owner]
	if p != nil {
		for ref := range p.claims {
			affected.Insert(ref)
			b.unclaim(p, ref)
		}
		for ref := range p.outcomes {
			affected.Insert(ref)
		}
		b.unindex(p)
		defer b.releaseSources(p.route)
		delete(b.routes, owner)
	}
	if route != nil {
		if p == nil {
			p = &progress{claims: map[kube.Ref]bool{}, outcomes: map[kube.Ref]outcome{}, pending: sets.New[kube.Ref]()}
		}
		p.route, b.routes[owner] = route, p
		p.changed = p.changed || route.Unobserved
		b.index(p)
		for name := range p.views {
			if s := b.sites[name]; s != nil && s.open {
				b.claimOn(p, s)
			}
		}
		for _, publication := range route.Publications {
			b.claim(p, publication.Ref(), true)
		}
		affected.Insert(slices.Collect(maps.Keys(p.claims))...)
		todo.reports = append(todo.reports, owner)
	}
	for ref := range affected {
		if b.touch(&todo, ref) {
			b.await(&todo, owner, ref)
		}
	}
	return todo
}

// retain notes whether an owner that has just gone wanted its copies kept.
func (b *board) retain(owner owned.Owner, keep bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	unseen := false
	if p := b.routes[owner]; p != nil {
		for member := range p.route.Legs {
			unseen = unseen || b.sites[member] == nil || !b.sites[member].open
		}
	}
	if delete(b.retaining, owner); keep && (unseen || len(b.copiesOf[owner]) > 0) {
		b.retaining[owner] = unseen
	}
}

// setNamespace records a namespace, or its removal if namespace is nil.
func (b *board) setNamespace(s *site, name string, namespace *corev1.Namespace) (todo agenda) {
	b.mu.Lock()
	defer b.mu.Unlock()

	if namespace == nil {
		delete(s.namespaces, name)
	} else {
		s.namespaces[name] = namespace
	}
	if b.sites[s.name] != s || !s.open {
		return todo
	}
	for ref := range b.targetsIn[place{s.name, name}] {
		b.touch(&todo, ref)
		for _, owner := range slices.Clone(b.targets[ref].claimants) {
			b.unclaim(b.routes[owner], ref)
		}
	}
	for owner := range b.patterned[s.name].Union(b.routesNaming[place{s.name, name}]) {
		for _, ref := range b.claimIn(b.routes[owner], s, name) {
			b.touch(&todo, ref)
		}
	}
	return todo
}

// objectChanged returns the work for the object as a target, and as a source.
func (b *board) objectChanged(s *site, ref kube.Ref) (asTarget, asSource agenda) {
	b.mu.Lock()
	defer b.mu.Unlock()

	if b.sites[s.name] != s {
		return asTarget, asSource
	}
	if b.targets[ref] != nil {
		b.touch(&asTarget, ref)
	}
	if b.noteMark(s, ref) {
		b.touch(&asTarget, ref)
	}
	now := time.Now()
	for owner := range b.routesFrom[ref] {
		asSource.reports = append(asSource.reports, owner)
		p := b.routes[owner]
		if p.changed = true; len(p.route.Legs) > 0 && p.account != accountOf(s.cluster.Meta(ref)) {
			asSource.routes = append(asSource.routes, owner)
		}
		for target := range p.claims {
			if b.touch(&asSource, target) && b.targets[target].changedAt.IsZero() {
				b.targets[target].changedAt = now
			}
		}
	}
	return asTarget, asSource
}

// attachersIn returns the work for a change to the ServiceAccounts of a namespace:
// the targets that want some, and those in listed.
func (b *board) attachersIn(namespace string, listed []kube.Ref) (todo agenda) {
	b.mu.Lock()
	defer b.mu.Unlock()
	known := b.home.namespaces[namespace]
	for ref := range b.targetsIn[place{namespace: namespace}] {
		if slices.ContainsFunc(b.targets[ref].claimants, func(owner owned.Owner) bool {
			return known != nil && len(b.routes[owner].route.attachments(ref, known)) > 0
		}) {
			listed = append(listed, ref)
		}
	}
	for _, ref := range listed {
		b.touch(&todo, ref)
	}
	return todo
}

// failedIn returns the targets in a namespace whose last pass is to be retried.
func (b *board) failedIn(namespace string) (failed []kube.Ref) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ref := range b.targetsIn[place{namespace: namespace}] {
		if b.targets[ref].memo.retrying {
			failed = append(failed, ref)
		}
	}
	return failed
}

// copiesBy returns the objects whose mark names an owner of api.
func (b *board) copiesBy(api owned.API) (copies []kube.Ref) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for owner, refs := range b.copiesOf {
		if owner.API == api {
			copies = slices.AppendSeq(copies, maps.Keys(refs))
		}
	}
	return copies
}

// noteMark brings the target's holder up to date, and reports whether it has a new one.
func (b *board) noteMark(s *site, ref kube.Ref) bool {
	meta, t := s.cluster.Meta(ref), b.targets[ref]
	if t != nil && meta != nil && t.uid == meta.UID && t.mark != "" && t.mark == meta.Annotations[string(s.slot)] {
		return false
	}
	mark := b.markOf(s, meta)
	if mark == nil {
		// A mark that is wiped from the same object is remembered, for the repair.
		if t != nil && (meta == nil || meta.UID != t.uid || t.mark == "" || s.othersMark(meta) != nil) {
			b.dropHolder(ref, t)
		}
		return false
	}
	t = b.target(ref)
	fresh := t.holder != mark.Owner
	if fresh {
		b.dropHolder(ref, t)
	}
	t.holder, t.mark, t.uid = mark.Owner, meta.Annotations[string(s.slot)], meta.UID
	b.copiesOf.Add(mark.Owner, ref)
	return fresh
}

func (b *board) dropHolder(ref kube.Ref, t *target) {
	if b.copiesOf.Remove(t.holder, ref); len(b.copiesOf[t.holder]) == 0 && !b.retaining[t.holder] {
		delete(b.retaining, t.holder)
	}
	t.holder, t.mark, t.uid = owned.Owner{}, "", ""
}

func (b *board) target(ref kube.Ref) *target {
	if b.targets[ref] == nil {
		b.targets[ref] = &target{}
		b.targetsIn.Add(placeOf(ref), ref)
		if ref.Member != "" {
			b.targetsOn.Add(ref.Member, ref)
		}
	}
	return b.targets[ref]
}

func (b *board) dropTarget(ref kube.Ref) {
	delete(b.targets, ref)
	b.targetsIn.Remove(placeOf(ref), ref)
	b.targetsOn.Remove(ref.Member, ref)
}

// openedSite returns a site that is being served, or nil.
func (b *board) openedSite(name string) *site {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.sites[name]; s != nil && s.open {
		return s
	}
	return nil
}

// touch queues a target, and makes it pending for every route that it concerns.
// It returns false for one on a member that cannot be seen.
func (b *board) touch(todo *agenda, ref kube.Ref) bool {
	if s := b.sites[ref.Member]; s == nil || !s.open {
		return false
	}
	t := b.target(ref)
	t.touches++
	todo.targets = append(todo.targets, ref)
	for _, owner := range t.claimants {
		b.await(todo, owner, ref)
	}
	b.await(todo, t.holder, ref)
	return true
}

func (b *board) await(todo *agenda, owner owned.Owner, ref kube.Ref) {
	p, t := b.routes[owner], b.targets[ref]
	if p == nil || p.pending.Has(ref) {
		return
	}
	if len(p.pending) == 0 {
		todo.reports = append(todo.reports, owner)
	}
	p.pending.Insert(ref)
	t.waiting = append(t.waiting, owner)
}
