package produce

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/pool"
)

const workers = 32

// Config is what an Engine works with.
type Config struct {
	Cluster *kube.Cluster
	Views   kube.Views
	Lineage *owned.Lineage
	Names   *owned.Names
	Events  *event.Recorder
	Reader  *pool.Reader
	Spread  Spread
	Clock   clock.WithDelayedExecution
	Log     logr.Logger
	// Trusted namespaces may make Secrets whose type grants a credential.
	Trusted glob.List
}

// Engine serves the recipes of every registered dialect.
type Engine struct {
	Config
	dialects map[owned.API]*registration
	queue    *queue.Queue[owned.Owner]
	// keySlots leaves half of the processors to other work than slow keys.
	keySlots chan struct{}

	mu       sync.Mutex
	memories map[owned.Owner]*memory
	readers  index.Index[kube.Ref, owned.Owner]
	// failing is the owners that are being retried, by namespace.
	failing index.Index[string, owned.Owner]
	// made has the Secrets that have inputs or overlaps, and following those that wait for a rollout.
	made      map[kube.Ref]made
	madeFrom  index.Index[kube.Ref, kube.Ref]
	following sets.Set[kube.Ref]
	// early is the owners named by marks that were seen before their dialect opened.
	early index.Index[owned.API, owned.Owner]
}

type registration struct {
	Dialect
	open atomic.Bool
}

// New returns an engine that follows the cluster, and writes nothing until Run.
func New(config Config) *Engine {
	e := &Engine{
		Config:   config,
		dialects: map[owned.API]*registration{},
		keySlots: make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1)),
		memories: map[owned.Owner]*memory{},
		readers:  index.Index[kube.Ref, owned.Owner]{},
		failing:  index.Index[string, owned.Owner]{},
		made:     map[kube.Ref]made{}, madeFrom: index.Index[kube.Ref, kube.Ref]{}, following: sets.New[kube.Ref](),
		early: index.Index[owned.API, owned.Owner]{},
	}
	e.queue = queue.New(queue.Config[owned.Owner]{Name: "recipes", Log: e.Log, Job: e.produce, Workers: workers, Tenant: owned.Owner.Tenant})
	e.Lineage.RegisterProducer(func(ctx context.Context, ref kube.Ref) bool { return e.produces(ctx, e.Cluster, ref) })
	e.Names.Reserve(e.isLedgerName)
	e.Names.Register(e.checkName)
	e.Cluster.Subscribe(e.objectChanged)
	e.Cluster.SubscribeToQuotas(e.quotaChanged)
	return e
}

// Register adds a dialect, before the cluster runs. What it wrote is left alone until Open.
func (e *Engine) Register(api owned.API, dialect Dialect) {
	served := &registration{Dialect: dialect}
	e.dialects[api] = served
	e.Lineage.Register(api, func(ctx context.Context, owner owned.Owner) bool {
		if !served.open.Load() {
			return true
		}
		recipe, err := dialect.Translate(ctx, e.Views.Cached, owner)
		return recipe != nil || err != nil
	})
}

// Open says that the cached view now has all that the dialect reads, so that an
// owner which it lacks can be taken to be gone.
func (e *Engine) Open(api owned.API) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.dialects[api].open.Store(true)
	e.queue.Add(queue.Bulk, e.early[api].UnsortedList()...)
	delete(e.early, api)
}

// Refresh says that owner has come, or that its recipe may have changed.
func (e *Engine) Refresh(owner owned.Owner) {
	e.memoryOf(owner).outdated.Store(true)
	// Bulk: a thousand new objects must not delay a repair.
	e.queue.Add(queue.Bulk, owner)
}

// Gone says that owner has been deleted, and whether its last spec asked to keep
// the Secret. Its marks may not have caught up with that.
func (e *Engine) Gone(owner owned.Owner, keep bool) {
	e.memoryOf(owner).keep.Store(keep)
	e.Refresh(owner)
}

// Restate says that owner's status may no longer be what was reported.
func (e *Engine) Restate(owner owned.Owner) { e.queue.Add(queue.Bulk, owner) }

// Run works until ctx ends. The cluster's cache must have synced.
func (e *Engine) Run(ctx context.Context) {
	go e.followRollouts(ctx)
	e.queue.Run(ctx)
}

func (e *Engine) objectChanged(ref kube.Ref) {
	mark := owned.Produced.Read(e.Cluster.Meta(ref))

	e.mu.Lock()
	defer e.mu.Unlock()
	e.queue.Add(queue.Prompt, e.readers[ref].UnsortedList()...)
	// A mark can name any owner, so only one of the object's own namespace counts.
	if mark == nil || mark.Owner.Namespace != ref.Namespace || e.readers[ref].Has(mark.Owner) {
		return
	}
	switch served := e.dialects[mark.Owner.API]; {
	case served == nil:
	case served.open.Load():
		e.queue.Add(queue.Bulk, mark.Owner)
	default:
		e.early.Add(mark.Owner.API, mark.Owner)
	}
}

func (e *Engine) quotaChanged(namespace string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.queue.Add(queue.Retry, e.failing[namespace].UnsortedList()...)
}

// produce is the job for one owner.
func (e *Engine) produce(ctx context.Context, owner owned.Owner) error {
	dialect, mem := e.dialects[owner.API], e.memoryOf(owner)
	if mem.outdated.Swap(false) {
		mem.valid = false
	}
	recipe, err := dialect.Translate(ctx, e.Views.Cached, owner)
	switch {
	case err != nil:
		return fmt.Errorf("translating %s: %w", owner, err)
	case recipe == nil:
		if err := e.cleanUp(ctx, owner, mem.keep.Load()); err != nil {
			return fmt.Errorf("cleaning up after %s: %w", owner, err)
		}
		e.forget(owner, mem)
		e.Reader.Release(readerUser(owner), nil)
		return nil
	case recipe.Terminating:
		return nil
	}

	if !e.stillHolds(mem, recipe) {
		switch err := e.runPass(ctx, recipe, mem); {
		case errors.Is(err, errLater), errors.Is(err, kube.ErrNamespaceGone):
			return nil
		case err != nil:
			return err
		}
	}
	e.setAlarm(owner, mem)
	outcome := mem.outcome
	outcome.Recipe = recipe
	news, err := dialect.Report(ctx, outcome)
	if err != nil {
		return fmt.Errorf("reporting on %s: %w", owner, err)
	}
	e.Events.Announce(ctx, recipe.Reference(), &mem.announced, news, outcome.Problem, outcome.Caveat)
	if outcome.Problem != nil && outcome.Problem.Class == problem.Transient {
		return outcome.Problem
	}
	return nil
}

// errLater ends a pass that has nothing to report, and that is sure to be run again.
var errLater = errors.New("not yet")

// runPass leaves the outcome of a new pass in mem. It returns only the errors
// that are not the owner's to know.
func (e *Engine) runPass(ctx context.Context, recipe *Recipe, mem *memory) error {
	if mem.instance != recipe.UID {
		mem.reset(recipe.UID, e.Clock.Now())
	}
	mem.valid = false
	p := newPass(e, recipe, mem)
	outcome, err := p.run(ctx)
	for _, notice := range p.notices {
		e.Events.Record(ctx, recipe.Reference(), notice)
	}
	if outcome.Secret != "" || !errors.Is(err, kube.ErrStale) && !errors.Is(err, errLater) {
		e.share(p, outcome.Secret != "")
	}
	if errors.Is(err, kube.ErrStale) || errors.Is(err, kube.ErrNamespaceGone) || errors.Is(err, errLater) || errors.Is(ctx.Err(), context.Canceled) {
		return errors.Join(err, ctx.Err())
	}
	if err != nil {
		outcome.Problem = problem.From(err)
	}
	mem.wake = p.wake
	e.remember(recipe, mem, outcome, p.seen)
	if err == nil && p.more {
		e.Refresh(recipe.Owner)
	}
	return nil
}
