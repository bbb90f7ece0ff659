// Package produce makes Secrets and keeps them.
//
// A dialect translates each of its objects into a Recipe. The engine stores
// generated values in a ledger before it publishes them, and from then on
// repairs each of the ledger and the Secret from the other.
//
// One job serves one owner (job.go). It gathers a Snapshot (gather.go), has
// package plan make a Decision, applies that (apply.go), and reports the outcome.
package produce

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/store/pool"
)

const workers = 32

// Config is what an Engine works with.
type Config struct {
	Cluster    *kube.Cluster
	Views      kube.Views
	Lineage    *owned.Lineage
	Names      *owned.Names
	Events     *event.Recorder
	Reader     *pool.Reader
	Downstream Downstream
	Clock      clock.PassiveClock
	Log        logr.Logger
	// Trusted namespaces may make Secrets whose type grants a credential.
	Trusted glob.List
	// Recovering says that no value may be generated, because the former ones are yet to be restored.
	Recovering bool
	// Started, unless nil, reports whether every dialect has told the engine of all its owners.
	Started func() bool
	// Backups is nil if there is no backup store.
	Backups Backups
}

// Engine serves the recipes of every registered dialect. It has no lock of its own:
// each of its fields is either fixed before Run, or safe for concurrent use.
type Engine struct {
	Config
	dialects   map[owned.API]*registration
	queue      *queue.Queue[owned.Owner]
	background *queue.Background[owned.Owner]
	memories   memories
	secrets    madeSecrets
	targets    targets

	// calls has the calls to issuers, leases what acts on each kind of lease, and orphans the leases that are in no ledger.
	calls   *queue.Background[owned.Owner]
	leases  map[string]credential.Leases
	orphans *queue.Queue[*orphan]

	// exclusive orders the calls that change one account. accounts has the claims on
	// accounts, and removals the calls that remove those of deleted owners.
	exclusive exclusiveCalls
	accounts  accountClaims
	removals  *queue.Background[owned.Owner]

	// reads has the objects that each owner's last job read.
	reads tracker.Tracker[owned.Owner, kube.Ref]
	// retrying has the namespace of each owner that is being retried, where a change of quota may help.
	retrying tracker.Tracker[owned.Owner, string]
	// awaitingOpen has the owners that marks named before their dialect was opened.
	awaitingOpen tracker.Tracker[owned.Owner, owned.API]
}

type registration struct {
	Dialect
	hasSynced atomic.Bool
}

// New returns an engine that follows the cluster, and writes nothing until Run.
func New(config Config) *Engine {
	e := &Engine{Config: config, dialects: map[owned.API]*registration{}, leases: map[string]credential.Leases{}}
	e.queue = queue.New(queue.Config[owned.Owner]{Name: "recipes", Log: e.Log, Job: e.reconcile, Workers: workers, Tenant: owned.Owner.Tenant, Clock: e.Clock})
	e.background = queue.NewBackground(queue.BackgroundConfig[owned.Owner]{Name: "computations", Log: e.Log, Tenant: owned.Owner.Tenant, Wake: e.Refresh})
	e.calls = e.newCalls()
	e.orphans = e.newOrphans()
	e.removals = e.newRemovals()
	e.Lineage.RegisterProducer(func(ctx context.Context, ref kube.Ref) bool { return e.produces(ctx, e.Cluster, ref) })
	e.Names.Reserve(e.isLedgerName)
	e.Names.Register(e.checkName)
	e.Cluster.SubscribeToChanges(e.objectChanged)
	e.Cluster.SubscribeToQuotas(e.quotaChanged)
	return e
}

// Register adds a dialect, before the cluster runs. What the dialect once wrote is left alone until Open.
func (e *Engine) Register(api owned.API, dialect Dialect) {
	registered := &registration{Dialect: dialect}
	e.dialects[api] = registered
	e.Lineage.Register(api, func(ctx context.Context, owner owned.Owner) bool {
		if !registered.hasSynced.Load() {
			return true
		}
		recipe, err := dialect.Translate(ctx, e.Views.Cached, owner)
		return recipe != nil || err != nil
	})
}

// Open says that the cached view now has all that the dialect reads, so that an
// owner which it lacks can be taken to be gone.
func (e *Engine) Open(api owned.API) {
	e.dialects[api].hasSynced.Store(true)
	for _, owner := range e.awaitingOpen.Dependents(api) {
		e.awaitingOpen.Forget(owner)
		e.queue.Add(queue.Bulk, owner)
	}
}

// Refresh says that owner has appeared, or that its recipe may have changed.
func (e *Engine) Refresh(owner owned.Owner) {
	e.memories.invalidate(owner)
	// The priority is Bulk so that a thousand new objects do not delay a repair.
	e.queue.Add(queue.Bulk, owner)
}

// Gone says that owner has been deleted, and whether its last spec asked to keep
// the Secret. Its marks may not show that yet.
func (e *Engine) Gone(owner owned.Owner, keep bool) {
	e.memories.noteDeletion(owner, keep)
	e.queue.Add(queue.Bulk, owner)
}

// RefreshStatus says that owner's status may no longer be what was reported.
func (e *Engine) RefreshStatus(owner owned.Owner) {
	if e.memories.takeExpectedStatusEvent(owner) {
		// A failure whose message differs each time would otherwise bring its next attempt at once, for ever.
		e.queue.AddUnlessBackingOff(queue.Bulk, owner)
		return
	}
	e.queue.Add(queue.Bulk, owner)
}

// CaughtUp reports whether every owner that was there at the start has had a job.
func (e *Engine) CaughtUp() bool { return e.queue.CaughtUp() }

// Run works until ctx ends. The cluster's cache must have synced.
func (e *Engine) Run(ctx context.Context) {
	var running sync.WaitGroup
	e.accounts.start(e.Clock.Now())
	running.Go(func() { e.awaitAllClaims(ctx) })
	running.Go(func() { e.removals.Run(ctx) })
	running.Go(func() { e.followRollouts(ctx) })
	running.Go(func() { e.calls.Run(ctx) })
	running.Go(func() { e.orphans.Run(ctx) })
	// Run does not wait for the computations. They write nothing, and making a key cannot be interrupted.
	go e.background.Run(ctx)
	e.queue.Run(ctx)
	running.Wait()
}

func (e *Engine) objectChanged(change kube.Change) {
	ref := change.Ref
	owners := e.targets.noteMarks(e.Cluster, ref)
	for _, owner := range e.reads.Dependents(ref) {
		if change.Own && e.isWrittenByJobOf(owner, ref) {
			// A job that writes and then fails would otherwise bring its next attempt at once, for ever.
			e.queue.AddUnlessBackingOff(queue.Prompt, owner)
		} else {
			e.queue.Add(queue.Prompt, owner)
		}
	}

	for _, owner := range owners {
		if !e.reads.Has(owner, ref) {
			e.addOnceOpen(owner)
		}
	}
}

// isWrittenByJobOf reports whether a write by this process came from the owner's own job.
// A write by any other job may be just what the owner waits for, so that one does end a back-off.
func (e *Engine) isWrittenByJobOf(owner owned.Owner, ref kube.Ref) bool {
	isItsObject := ref == namesake(owner) || ref == ledger.Ref(owner) || e.targets.wanted.Has(owner, ref)
	return isItsObject && e.memories.isTaken(owner)
}

// addOnceOpen queues an owner that may be gone, as soon as its dialect can tell.
func (e *Engine) addOnceOpen(owner owned.Owner) {
	registered := e.dialects[owner.API]
	if registered == nil {
		return
	}
	// The owner is recorded first, so that an Open at the same moment cannot miss it.
	e.awaitingOpen.Add(owner, owner.API)
	if registered.hasSynced.Load() {
		e.awaitingOpen.Forget(owner)
		e.queue.Add(queue.Bulk, owner)
	}
}

func (e *Engine) quotaChanged(namespace string) {
	e.queue.Add(queue.Retry, e.retrying.Dependents(namespace)...)
}
