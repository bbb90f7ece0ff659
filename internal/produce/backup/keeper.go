// Package backup keeps the generated values of every ledger in a secret manager as well.
//
// The Keeper is what the produce engine sees. It answers from memory, and makes each call in
// the background (job.go). records.go reads and writes one owner's backup, in the format of
// format.go. claim.go keeps two clusters of one name from overwriting each other.
// What goes into a backup, and which side wins, is decided in package plan.
package backup

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/store/pool"
)

const (
	workers = 2 * pool.CallsPerStore
	// jobTimeout allows for the largest ledger at the slowest vendor. Each call has a limit of its own.
	jobTimeout = 30 * time.Minute
)

// Store is the object that configures the backup store.
type Store interface {
	// Resolve returns the store as a remote secret whose Key is the prefix of all names.
	Resolve(context.Context) (pool.RemoteSecret, error)
	// Report shows on the object what keeps a value from being backed up. nil says that all are.
	Report(context.Context, *problem.Problem) error
}

// Config is what a Keeper works with.
type Config struct {
	// StoreName is that of the ClusterStore.
	StoreName   string
	ClusterName string
	// ClusterID tells this cluster from another of the same name.
	ClusterID func(context.Context) (string, error)
	// Wake has an owner's job run again. It must not block.
	Wake func(owned.Owner)
	// CaughtUp reports whether every owner that was there at the start has had a job.
	CaughtUp func() bool
	Clock    clock.Clock
	Log      logr.Logger
}

// Keeper implements produce.Backups.
type Keeper struct {
	config  Config
	store   Store
	jobs    *queue.Queue[owned.Owner]
	pollNow chan struct{}

	mu      sync.Mutex
	entries map[owned.Owner]*entry
	name    nameState
	// outage is why the last poll failed, and polledAt is when the last good one began.
	outage   *problem.Problem
	polledAt time.Time
	pacer    *pacer
}

// entry is what is known of one owner's backup. The Keeper's lock guards it.
type entry struct {
	// readsAsked counts the reasons to read, and readsDone those that record answers.
	readsAsked, readsDone int
	record                record
	// serial counts the changes to the record's content.
	serial int
	// wanted, unless nil, has yet to be written.
	wanted *write
	// failure is that of the last read or write, and erasingFailure that of the last attempt to erase former values.
	failure, erasingFailure *problem.Problem

	// These are as the owner last said. isWoken says that it has yet to say what it makes of some news.
	isAwaited, inConflict, isWoken bool
}

// write is a change to a backup.
type write struct {
	// content is nil for a deletion.
	content *ledger.Ledger
	// replaces is the digest of the content from which it was decided.
	replaces string
}

func (e *entry) isKnown() bool { return e.readsDone == e.readsAsked }

func (e *entry) isBusy() bool { return !e.isKnown() || e.wanted != nil }

// New returns a keeper that calls no store until Run.
func New(config Config) *Keeper {
	k := &Keeper{config: config, entries: map[owned.Owner]*entry{}, pollNow: make(chan struct{}, 1)}
	k.jobs = queue.New(queue.Config[owned.Owner]{
		Name: "backups", Log: config.Log, Job: k.serve, Workers: workers, Tenant: owned.Owner.Tenant, Timeout: jobTimeout,
	})
	return k
}

// StoreName is that of the ClusterStore.
func (k *Keeper) StoreName() string { return k.config.StoreName }

// Use must come before Run.
func (k *Keeper) Use(store Store) { k.store = store }

// Run works until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { k.followName(ctx) })
	running.Go(func() { k.reportProgress(ctx) })
	k.jobs.Run(ctx)
	running.Wait()
}

// Lookup implements produce.Backups.
func (k *Keeper) Lookup(owner owned.Owner, readAgain bool) plan.Backup {
	k.mu.Lock()
	defer k.mu.Unlock()
	e := k.entries[owner]
	if e == nil {
		e = &entry{}
		k.entries[owner] = e
		readAgain = true
	}
	if readAgain {
		e.readsAsked++
		k.schedule(owner, e)
	}
	backup := plan.Backup{Serial: e.serial, Wait: cmp.Or(k.outage, e.failure)}
	if e.isKnown() {
		backup.IsKnown = true
		backup.Content = e.record.content
		backup.IsDisputed = k.name.isDisputed(e.record.head.Writer)
		backup.Wait = cmp.Or(backup.Wait, k.name.refusal(e.record.head.Writer))
	}
	if backup.Wait == nil && e.isBusy() {
		backup.Wait = plan.ErrBackupPending
	}
	return backup
}

// Update implements produce.Backups. It ignores a write that was decided from an earlier state, or
// while another is under way. The owner is woken in both cases, and decides again.
func (k *Keeper) Update(owner owned.Owner, update plan.BackupUpdate) {
	k.mu.Lock()
	defer k.mu.Unlock()
	e := k.entries[owner]
	if e == nil || update.Serial != e.serial {
		return
	}
	becomesAwaited := update.IsAwaited && !e.isAwaited
	e.isAwaited, e.inConflict, e.isWoken = update.IsAwaited, update.InConflict, false
	switch {
	case !e.isBusy() && (update.Content != nil || update.Discard):
		e.wanted = &write{content: update.Content, replaces: e.record.head.Digest}
		k.schedule(owner, e)
	case becomesAwaited:
		k.schedule(owner, e)
	}
}

// Forget implements produce.Backups. The former values of a deleted owner are still erased.
func (k *Keeper) Forget(owner owned.Owner) {
	k.mu.Lock()
	defer k.mu.Unlock()
	e := k.entries[owner]
	if e == nil {
		return
	}
	e.inConflict, e.isWoken = false, false
	// The end of that work wakes the owner, whose job then calls this again.
	if e.wanted == nil && !e.record.head.NeedsErasing {
		delete(k.entries, owner)
	}
}

// schedule queues the entry's job, if it has work. It needs the lock.
func (k *Keeper) schedule(owner owned.Owner, e *entry) {
	switch {
	case !e.isBusy() && !e.record.head.NeedsErasing:
	case e.isAwaited:
		// A new value must not wait until all that exists has been backed up.
		k.jobs.Add(queue.Prompt, owner)
	default:
		k.jobs.Add(queue.Bulk, owner)
	}
}

// wake needs the lock.
func (k *Keeper) wake(owner owned.Owner, e *entry) {
	e.isWoken = true
	k.config.Wake(owner)
}
