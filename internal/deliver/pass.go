package deliver

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/owned"
	"keyward.dev/keyward/internal/problem"
)

// pass is one visit to one target: a snapshot of the board, and the results to
// put back on it.
type pass struct {
	ref       kube.Ref
	namespace *corev1.Namespace
	claims    []claim
	// meta and mark are nil if the object is absent, or has no mark.
	meta *kube.Meta
	mark *owned.Mark
	// wiped says that mark is from memory: someone has taken it off the object.
	wiped bool
	// holder is the route of the mark's owner, if the board has it.
	holder *Route
	// retain says that the mark's owner asked to keep its copies as it went.
	retain  bool
	touches uint64

	memo     memo
	outcomes map[owned.Owner]outcome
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
}

// memo is what one pass leaves for the next.
type memo struct {
	// served is the edition that the target was last seen to hold.
	served  edition
	pace    owned.Pace
	receipt receipt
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
	// version is a remote secret's.
	version string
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

// begin snapshots what a pass over ref needs.
func (b *board) begin(ref kube.Ref) *pass {
	b.mu.Lock()
	defer b.mu.Unlock()

	b.noteMark(ref)
	t := b.target(ref)
	p := &pass{
		ref: ref, namespace: b.namespaces[ref.Namespace], meta: b.meta(ref),
		touches: t.touches, memo: t.memo, outcomes: make(map[owned.Owner]outcome, 1),
	}
	for _, owner := range t.claimants {
		r := b.routes[owner]
		p.claims = append(p.claims, claim{r.route, b.sourcesOf(r.route), r.claims[ref]})
	}
	slices.SortFunc(p.claims, bySeniority)

	if p.mark = b.markOf(p.meta); p.mark == nil && p.meta != nil && p.meta.UID == t.uid {
		p.mark, p.wiped = owned.Parse(ref, t.mark), true
	}
	if p.mark != nil && b.routes[p.mark.Owner] != nil {
		p.holder = b.routes[p.mark.Owner].route
	}
	p.retain = p.mark != nil && b.retaining.Has(p.mark.Owner)
	return p
}

// behind notes that one of owner's targets needs a write.
func (b *board) behind(owner owned.Owner, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.routes[owner]; p != nil && p.behindSince.IsZero() {
		p.behindSince = now
	}
}

// finish puts a pass's results on the board, and returns the owners that have
// nothing pending any more.
func (b *board) finish(p *pass) (settled []owned.Owner) {
	b.mu.Lock()
	defer b.mu.Unlock()

	t := b.target(p.ref)
	t.memo = p.memo
	if p.disowned && b.markOf(b.meta(p.ref)) == nil {
		b.dropHolder(p.ref, t)
	}
	for owner, result := range p.outcomes {
		if r := b.routes[owner]; r != nil && result.repaired && !slices.Contains(r.repaired, p.ref) {
			r.repaired = append(r.repaired, p.ref)
		}
	}
	if t.touches != p.touches {
		return nil // another pass is queued, and knows better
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
			r.outcomes[p.ref] = result
		} else {
			delete(r.outcomes, p.ref)
		}
		if r.pending.Delete(p.ref); len(r.pending) == 0 && !slices.Contains(settled, owner) {
			settled = append(settled, owner)
		}
	}
	t.waiting = nil
	if len(t.claimants) == 0 && t.uid == "" && !t.memo.retrying {
		delete(b.targets, p.ref)
		b.targetsIn.Remove(p.ref.Namespace, p.ref)
	}
	return settled
}
