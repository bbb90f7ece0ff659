package produce

import (
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

// memory is what this process knows of an owner. Correctness never rests on it.
// Only the owner's own job touches the fields that are not atomic.
type memory struct {
	// outdated is set when the recipe may have changed, and keep when the owner
	// asked to keep its Secret as it went.
	outdated, keep atomic.Bool

	instance  types.UID
	firstSeen time.Time
	announced event.Announced
	// ledger is the last good content of the ledger. With it, a deleted ledger is
	// restored whole, even values that the Secret only has a hash of.
	ledger sensitive.Data
	keys   keyring
	// published is the Secret that was last ours.
	published     types.UID
	lastPublished *lastPublished

	// outcome holds, while valid, for as long as the objects that the last pass
	// saw are at the same versions. An absent object has none.
	valid      bool
	outcome    Outcome
	generation int64
	seen       map[kube.Ref]string
	pace       owned.Pace
	// wake, unless zero, is when time alone ends it.
	wake  time.Time
	timer clock.Timer

	// These are guarded by the engine's lock.
	watched []kube.Ref
	tally   tally
}

func (m *memory) reset(instance types.UID, now time.Time) {
	m.instance, m.firstSeen, m.announced, m.ledger, m.published, m.outcome = instance, now, event.Announced{}, nil, "", Outcome{}
	m.lastPublished = nil
}

func (e *Engine) memoryOf(owner owned.Owner) *memory {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.memories[owner] == nil {
		e.memories[owner] = &memory{}
	}
	return e.memories[owner]
}

// stillHolds reports whether a pass would find all as the last one left it.
// That is so for the events that our own writes cause.
func (e *Engine) stillHolds(mem *memory, recipe *Recipe) bool {
	if !mem.valid || mem.instance != recipe.UID || mem.generation != recipe.Generation || mem.isDue(e.Clock.Now()) {
		return false
	}
	for ref, version := range mem.seen {
		if e.Cluster.Meta(ref).GetVersion() != version {
			return false
		}
	}
	return true
}

func (m *memory) isDue(now time.Time) bool { return !m.wake.IsZero() && !now.Before(m.wake) }

// setAlarm has the owner's job run when its outcome ends. Timers do not count
// the time that a machine sleeps, so a long wait is made in steps.
func (e *Engine) setAlarm(owner owned.Owner, mem *memory) {
	if mem.timer != nil {
		mem.timer.Stop()
	}
	if !mem.wake.IsZero() {
		mem.timer = e.Clock.AfterFunc(min(mem.wake.Sub(e.Clock.Now()), time.Hour), func() { e.queue.Add(queue.Bulk, owner) })
	}
}

// watch has changes to ref wake owner. A pass calls it before it reads ref.
func (e *Engine) watch(owner owned.Owner, mem *memory, ref kube.Ref) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.readers[ref].Has(owner) {
		e.readers.Add(ref, owner)
		mem.watched = append(mem.watched, ref)
	}
}

// remember stores a pass's outcome, and stops watching what it did not read.
func (e *Engine) remember(recipe *Recipe, mem *memory, outcome Outcome, seen map[kube.Ref]string) {
	retrying := outcome.Problem != nil && outcome.Problem.Class == problem.Transient
	mem.valid, mem.outcome, mem.generation, mem.seen = !retrying, outcome, recipe.Generation, seen

	e.mu.Lock()
	defer e.mu.Unlock()
	mem.tally.note(recipe, outcome)
	e.unwatch(recipe.Owner, mem)
	for ref := range seen {
		e.readers.Add(ref, recipe.Owner)
		mem.watched = append(mem.watched, ref)
	}
	if retrying {
		e.failing.Add(recipe.Namespace, recipe.Owner)
	}
}

func (e *Engine) forget(owner owned.Owner, mem *memory) {
	mem.wake = time.Time{}
	e.setAlarm(owner, mem)

	e.mu.Lock()
	defer e.mu.Unlock()
	e.unwatch(owner, mem)
	if secret := kube.SecretRef(owner.Namespace, owner.Name); e.made[secret].owner == owner {
		e.setMade(secret, nil)
	}
	if !mem.outdated.Load() {
		delete(e.memories, owner)
	}
}

func (e *Engine) unwatch(owner owned.Owner, mem *memory) {
	for _, ref := range mem.watched {
		e.readers.Remove(ref, owner)
	}
	mem.watched = nil
	e.failing.Remove(owner.Namespace, owner)
}
