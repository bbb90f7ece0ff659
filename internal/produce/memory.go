package produce

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/store/pool"
)

// memories is what this process knows of each owner. No promise rests on it.
//
// Nothing in it is touched without its lock. An owner's job
// works on a copy of the owner's memory, and puts that back as it ends.
type memories struct {
	mu      sync.Mutex
	byOwner map[owned.Owner]*ownerRecord
}

type ownerRecord struct {
	memory memory
	// taken says that the owner's job is running, and has a copy.
	taken bool
	// invalid says that the recipe may have changed since the last job took its copy.
	invalid bool
	// keep says that the owner, as it was deleted, asked to keep its Secret.
	keep bool
	// expectsStatusEvent says that the next change of the owner's status is taken to be our own write.
	expectsStatusEvent bool
}

// memory is what one job of an owner leaves for the next.
type memory struct {
	// uid is the owner's. An owner that is created again has another.
	uid       types.UID
	firstSeen time.Time
	announced event.Announced
	pace      owned.Pace
	refreshes refreshes
	sync      syncMemory

	// ledger, secretUID and unstored are as in plan.Memory.
	ledger        sensitive.Data
	secretUID     types.UID
	unstored      *plan.Unstored
	lastPublished *publication
	// staged is as in plan.Memory. ledgerVersion is the ledger's resourceVersion as the last job that had a backup left it.
	staged        *plan.Staged
	ledgerVersion *string
	// calls has the attempts that are wanted in the background, by purpose.
	calls map[string][]attempt
	// values describes the generated values as they were last published, for the metrics.
	values []plan.ValueState
	last   result
	// failing says that a job has failed and is being retried, and that none has succeeded since.
	failing bool
	// computing says that the last decision waits for a computation.
	computing bool
	rendering renderingMemory
}

// versions maps objects to their resourceVersions. An absent object has an empty one.
type versions map[kube.Ref]string

// result is what a job found, if it got far enough to have an outcome.
type result struct {
	outcome    Outcome
	generation int64
	// versions has the objects that the job read, as it left them.
	versions versions
	// storeReads has what it asked of stores.
	storeReads storeReads
	// wake, unless zero, is when time alone calls for another decision.
	wake time.Time
	// reusable says that the outcome stays true until the generation, a version or a reading changes, or wake comes.
	reusable bool
}

// publication is what a Secret was made to hold, and from what.
type publication struct {
	goal       owned.Goal
	generation int64
	versions   versions
}

func (m *memories) recordOf(owner owned.Owner) *ownerRecord {
	if m.byOwner == nil {
		m.byOwner = map[owned.Owner]*ownerRecord{}
	}
	if m.byOwner[owner] == nil {
		m.byOwner[owner] = &ownerRecord{}
	}
	return m.byOwner[owner]
}

// invalidate has the owner's next job decide again, whatever the versions of its objects.
func (m *memories) invalidate(owner owned.Owner) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.recordOf(owner).invalid = true
}

func (m *memories) noteDeletion(owner owned.Owner, keep bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	record := m.recordOf(owner)
	record.keep = keep
	record.invalid = true
}

// askedToKeep reports whether the last deleted owner of that name asked to keep its Secret.
func (m *memories) askedToKeep(owner owned.Owner) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	record := m.byOwner[owner]
	return record != nil && record.keep
}

// ledgerOf returns the last good content of the owner's ledger, as its last job left it.
func (m *memories) ledgerOf(owner owned.Owner) sensitive.Data {
	m.mu.Lock()
	defer m.mu.Unlock()
	if record := m.byOwner[owner]; record != nil {
		return record.memory.ledger
	}
	return nil
}

// expectStatusEvent must come before the status is written, because the event can arrive before the reply.
func (m *memories) expectStatusEvent(owner owned.Owner) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.recordOf(owner).expectsStatusEvent = true
}

// takeExpectedStatusEvent reports whether an event was still expected, and expects none from now on.
func (m *memories) takeExpectedStatusEvent(owner owned.Owner) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	record := m.byOwner[owner]
	if record == nil || !record.expectsStatusEvent {
		return false
	}
	record.expectsStatusEvent = false
	return true
}

// take returns a copy of the owner's memory. The job must call it before it translates the owner.
func (m *memories) take(owner owned.Owner) *memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	record := m.recordOf(owner)
	if record.invalid {
		record.memory.last.reusable = false
		record.invalid = false
	}
	record.taken = true
	return new(record.memory)
}

func (m *memories) isTaken(owner owned.Owner) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	record := m.byOwner[owner]
	return record != nil && record.taken
}

// putBack does nothing if the job has had the owner forgotten.
func (m *memories) putBack(owner owned.Owner, mem *memory) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if record := m.byOwner[owner]; record != nil {
		record.memory = *mem
		record.taken = false
	}
}

// forget does nothing if the owner was refreshed or deleted during its job. Another job then follows.
func (m *memories) forget(owner owned.Owner) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.recordOf(owner).invalid {
		delete(m.byOwner, owner)
	}
}

// each calls visit for every owner, under the lock.
func (m *memories) each(visit func(owned.Owner, *memory)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for owner, record := range m.byOwner {
		visit(owner, &record.memory)
	}
}

// forPlan returns the part of the memory that decisions depend on.
func (m *memory) forPlan(cluster *kube.Cluster) plan.Memory {
	remembered := plan.Memory{
		FirstSeen: m.firstSeen, Ledger: m.ledger, SecretUID: m.secretUID, Unstored: m.unstored, Staged: m.staged,
		Reported: m.last.versions != nil, ReportedSecret: m.last.outcome.Secret != "",
	}
	if last := m.lastPublished; last != nil {
		remembered.LastPublished = &plan.Published{Goal: last.goal, Generation: last.generation, SourcesChanged: last.sourcesChanged(cluster)}
	}
	return remembered
}

func (p *publication) sourcesChanged(cluster *kube.Cluster) bool {
	for _, source := range p.goal.Mark.Sources {
		if source.Kind != pool.Kind && cluster.Meta(source).GetVersion() != p.versions[source] {
			return true
		}
	}
	return false
}

// stillHolds reports whether a new decision would find everything as the last job left it.
// That is so for the events of our own writes, which then cost no call to the API server.
func (r *result) stillHolds(recipe *Recipe, cluster *kube.Cluster, now time.Time) bool {
	return r.reusable && r.isUnchanged(recipe, cluster, now)
}

func (r *result) isUnchanged(recipe *Recipe, cluster *kube.Cluster, now time.Time) bool {
	if r.generation != recipe.Generation || r.isDue(now) {
		return false
	}
	for ref, version := range r.versions {
		if cluster.Meta(ref).GetVersion() != version {
			return false
		}
	}
	return true
}

func (r *result) isDue(now time.Time) bool { return !r.wake.IsZero() && !now.Before(r.wake) }

func (r *result) isRetried() bool {
	return r.outcome.Problem != nil && r.outcome.Problem.Class == problem.Transient
}
