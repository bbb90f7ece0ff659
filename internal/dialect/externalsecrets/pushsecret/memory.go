package pushsecret

import (
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

// memory is what this process knows of one owner.
type memory struct {
	// These are set from outside the owner's jobs, which must not wait for the lock.
	lastPolicy  atomic.Pointer[lastPolicy]
	generated   atomic.Pointer[generated]
	mayGenerate atomic.Bool

	// The lock guards all that follows. A translation, a write of the record and a report each hold it throughout.
	sync.Mutex
	// record is the record as it should be. It is nil until the first translation.
	record *record
	stored storedRecord
	// unstorable is why the last write of the record failed, or nil.
	unstorable *problem.Problem
	// notices are recorded once the record is stored.
	notices []event.Notice

	// objects has those that the last translation read, and sources those of them that were pushed.
	objects map[kube.Ref]*kube.Object
	sources []kube.Ref
	// sourceMissingSince is zero while all of those exist.
	sourceMissingSince time.Time

	// dueFor identifies the check that has been due since dueSince.
	dueFor   string
	dueSince time.Time
	// hasChanged says that what is to be pushed has changed since status.refreshTime was written.
	hasChanged bool
	// reportedRound is the note's round for which that was last written.
	reportedRound string
	// releasedFinalizerOf is the object from which this process has taken the operator's finalizer.
	releasedFinalizerOf types.UID
}

// lastPolicy is that of a PushSecret as the watch last showed it. It can change a moment before the deletion, too late for the record.
type lastPolicy struct {
	uid                types.UID
	deletes, isDeleted bool
}

func (p *pushSecrets) memoryOf(owner owned.Owner) *memory {
	stored, _ := p.memories.LoadOrStore(owner, &memory{})
	return stored.(*memory)
}

// knownMemoryOf returns nil for an owner that has not been translated, or has been forgotten.
func (p *pushSecrets) knownMemoryOf(owner owned.Owner) *memory {
	stored, _ := p.memories.Load(owner)
	mem, _ := stored.(*memory)
	return mem
}

// forget is for an owner that is gone, and has nothing left to delete.
func (p *pushSecrets) forget(owner owned.Owner) {
	p.memories.Delete(owner)
	p.reads.Forget(owner)
	p.followSelector(owner, nil)
	p.renderings.Want(owner)
	p.timers.Remove(owner)
	p.host.StorePool.ForgetUser(owner)
	p.generators.Forget(owner)
}
