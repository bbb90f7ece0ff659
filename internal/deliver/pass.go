package deliver

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

// pass is one visit to one target: a snapshot of the board, and the results to
// put back on it.
type pass struct {
	site      *site
	ref       kube.Ref
	namespace *corev1.Namespace
	// unmade says that the namespace has yet to be created.
	unmade bool
	claims []claim
	// meta and mark are nil if the object is absent, or has no mark.
	meta *kube.Meta
	mark *owned.Mark
	// wiped says that mark is from memory: someone has taken it off the object.
	wiped bool
	// others is the mark of another Keyward. abandoned says that it is ours after
	// all, under a member's name that is no longer registered.
	others    *owned.Mark
	abandoned bool
	// holder is the route of the mark's owner, if the board has it.
	holder *Route
	// retain says that the mark's owner asked to keep its copies as it went.
	retain bool
	// hasTokens says that the target is an account whose deletion would take minted tokens along.
	hasTokens bool
	// shared says that a copy which is to go has other writers' keys too. Only a rival asks.
	shared    bool
	changedAt time.Time
	touches   uint64

	memo     memo
	outcomes map[owned.Owner]outcome
	// deposited is what the last pass left for the hub, and deposit what this one does.
	deposited, deposit deposit
	// disowned says that a remembered mark no longer counts.
	disowned bool
	// rehearsal, unless nil, takes the plan instead of its being carried out.
	rehearsal func(owned.Owner, owned.Plan)
}

// claim is one route's wish for the target.
type claim struct {
	route   *Route
	sources []*source
	named   bool
	// to is the destination, and collected its token, if it is to have one.
	to        Destination
	collected supply
}

// memo is what one pass leaves for the next.
type memo struct {
	// served is the edition that the target was last seen to hold.
	served    edition
	pace      owned.Pace
	receipt   receipt
	announced event.Announced
	// sourcelessSince is when the source was first found missing.
	sourcelessSince time.Time
	retrying        bool
}

// edition identifies content by what it is made from.
type edition struct {
	route         *Route
	sourceVersion string
}

// outcome is how one target stands for one route.
type outcome struct {
	state    state
	problem  *problem.Problem
	repaired bool
	// imminent is Published's.
	imminent bool
	// absent says that the pass did not find the object.
	absent bool
	// version is a remote secret's, and from that of the sources which the target holds.
	version, from string
}

type state int

const (
	// failed is the state of a target that is not as it should be.
	failed state = iota
	// unsupplied is failed because of the source, which is reported once for all.
	unsupplied
	current
	skipped
	// withdrawn is a remote secret that was to be deleted, and is.
	withdrawn
)

func failure(err error) outcome { return outcome{state: failed, problem: problem.From(err)} }

// begin snapshots what a pass over ref needs. It returns nil for a site that has been replaced.
func (b *board) begin(s *site, ref kube.Ref) *pass {
	b.mu.Lock()
	defer b.mu.Unlock()

	if b.sites[s.name] != s {
		return nil
	}
	b.noteMark(s, ref)
	t := b.target(ref)
	p := &pass{
		site: s, ref: ref, namespace: s.namespaces[ref.Namespace], meta: s.cluster.Meta(ref),
		touches: t.touches, changedAt: t.changedAt, memo: t.memo, deposited: t.deposit, outcomes: make(map[owned.Owner]outcome, 1),
	}
	for _, owner := range t.claimants {
		r := b.routes[owner]
		c := claim{route: r.views[s.name], sources: b.sourcesOf(r.route), named: r.claims[ref]}
		if c.to = c.route.destinationOf(ref, cmp.Or(p.namespace, namespaceCalled(ref.Namespace))); c.to.Collect.Name != "" {
			c.collected = b.collect(owner, c.to.Collect)
		}
		p.claims = append(p.claims, c)
	}
	slices.SortFunc(p.claims, bySeniority)

	if p.mark = b.markOf(s, p.meta); p.mark == nil && p.meta != nil && p.meta.UID == t.uid {
		p.mark, p.wiped = owned.Parse(ref, t.mark), true
	}
	if p.others = s.othersMark(p.meta); p.others != nil {
		p.mark, p.abandoned = nil, s.member != nil && p.others.Hub == s.hub && b.sites[p.others.Member] == nil
	}
	if p.mark != nil && b.routes[p.mark.Owner] != nil {
		r := b.routes[p.mark.Owner]
		if p.holder = r.views[s.name]; p.holder == nil {
			p.holder = r.route.on(s.name, nil)
		}
	}
	if p.mark != nil {
		_, p.retain = b.retaining[p.mark.Owner]
		p.hasTokens = b.hasTokens(s, ref)
	}
	return p
}

// behind notes that one of owner's targets needs a write, and reports whether it is the first.
func (b *board) behind(owner owned.Owner, now time.Time) (first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.routes[owner]; p != nil && p.behindSince.IsZero() {
		p.behindSince = now
		return true
	}
	return false
}

// finish puts a pass's results on the board. Its agenda reports on the owners
// that have nothing pending any more.
func (b *board) finish(p *pass) (todo agenda) {
	b.mu.Lock()
	defer b.mu.Unlock()

	if b.sites[p.site.name] != p.site {
		return todo
	}
	t := b.target(p.ref)
	if t.memo = p.memo; !p.memo.retrying && t.changedAt.Equal(p.changedAt) {
		t.changedAt = time.Time{}
	}
	b.setDeposit(&todo, t, p.deposit)
	if p.disowned && b.markOf(p.site, p.site.cluster.Meta(p.ref)) == nil {
		b.dropHolder(p.ref, t)
	}
	for owner, result := range p.outcomes {
		if r := b.routes[owner]; r != nil && result.repaired && !slices.Contains(r.repaired, p.ref) {
			r.repaired = append(r.repaired, p.ref)
		}
	}
	if t.touches != p.touches {
		return todo // another pass is queued, and knows better
	}

	concerned := t.waiting
	for owner := range p.outcomes {
		concerned = append(concerned, owner)
	}
	if t.uid != "" {
		concerned = append(concerned, t.holder)
	}
	for _, owner := range concerned {
		r := b.routes[owner]
		if r == nil {
			continue
		}
		if result, ok := p.outcomes[owner]; ok {
			result.absent = p.meta == nil
			r.outcomes[p.ref] = result
		} else {
			delete(r.outcomes, p.ref)
		}
		if r.pending.Delete(p.ref); len(r.pending) == 0 && !slices.Contains(todo.reports, owner) {
			todo.reports = append(todo.reports, owner)
		}
	}
	t.waiting = nil
	if len(t.claimants) == 0 && t.uid == "" && !t.memo.retrying {
		b.dropTarget(p.ref)
	}
	return todo
}

// namespaceCalled is a namespace as it is when it has just been created.
func namespaceCalled(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}}}
}
