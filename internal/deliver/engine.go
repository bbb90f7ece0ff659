package deliver

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/pool"
)

const (
	targetWorkers = 32
	ownerWorkers  = 16
	// bulk is the fan-out from which a change yields to smaller ones.
	bulk = 32
	// routePatience is the longest that copies wait at a start for other routes to be translated.
	routePatience = 5 * time.Second
)

// Config is what an Engine works with.
type Config struct {
	Cluster *kube.Cluster
	Views   kube.Views
	Lineage *owned.Lineage
	Names   *owned.Names
	Events  *event.Recorder
	Clock   clock.PassiveClock
	Log     logr.Logger
	// Trusted namespaces may have Secrets copied whose type grants a credential.
	Trusted glob.List
	// NeverCopied is the labels and annotations of other tools that no copy takes from its source.
	NeverCopied glob.List
	// HubID is our name on members. The default is the UID of the namespace kube-system.
	HubID string
	// SystemNamespace holds the records of deletion policies.
	SystemNamespace string
}

// Engine serves the routes of every registered dialect.
type Engine struct {
	Config
	dialects map[owned.API]*registration
	home     *site
	board    *board
	accounts *accounts
	policies *policyRecords

	owners  *queue.Queue[owned.Owner]
	reports *queue.Queue[owned.Owner]
	// Remote secrets have workers of their own, since a store can hang.
	publications *queue.Queue[kube.Ref]
	lanes        pool.Lanes
}

type registration struct {
	Dialect
	open atomic.Bool
}

// New returns an engine that follows the cluster, and writes nothing until Run.
func New(config Config) *Engine {
	home := &site{slot: owned.Delivered, cluster: config.Cluster, namespaces: map[string]*corev1.Namespace{}, open: true}
	e := &Engine{Config: config, dialects: map[owned.API]*registration{}, home: home, board: newBoard(home, config.Lineage), accounts: newAccounts()}
	e.owners = queue.New(queue.Config[owned.Owner]{Name: "routes", Log: e.Log, Job: e.translate, Workers: ownerWorkers, Tenant: owned.Owner.Tenant})
	home.targets = queue.New(queue.Config[kube.Ref]{Name: "targets", Log: e.Log, Job: func(ctx context.Context, ref kube.Ref) error { return e.serve(ctx, home, ref) }, Workers: targetWorkers, Tenant: kube.Ref.Tenant})
	e.publications = queue.New(queue.Config[kube.Ref]{Name: "publications", Log: e.Log, Job: e.servePublication, Workers: pool.Workers, Tenant: kube.Ref.Tenant})
	e.reports = queue.New(queue.Config[owned.Owner]{Name: "route-status", Log: e.Log, Job: e.report, Workers: ownerWorkers, Tenant: owned.Owner.Tenant})
	e.policies = newPolicyRecords(config, e.board)
	e.Cluster.Subscribe(func(ref kube.Ref) { e.objectChanged(home, ref) })
	e.Cluster.SubscribeToQuotas(func(namespace string) { home.targets.Add(queue.Retry, e.board.failedIn(namespace)...) })
	return e
}

// Register adds a dialect, before Run. Its copies are left alone until Open.
func (e *Engine) Register(api owned.API, dialect Dialect) {
	served := &registration{Dialect: dialect}
	e.dialects[api] = served
	e.Lineage.Register(api, func(ctx context.Context, owner owned.Owner) bool {
		if !served.open.Load() {
			return true
		}
		route, err := dialect.Translate(ctx, e.Views.Cached, owner)
		return route != nil || err != nil
	})
}

// Open says that the cached view now has all that the dialect reads, so that an
// owner which it lacks can be taken to be gone.
func (e *Engine) Open(api owned.API) {
	e.dialects[api].open.Store(true)
	e.enqueue(queue.Bulk, e.board.copiesBy(api))
}

// Refresh says that owner's route may have changed, or that owner has come or gone.
func (e *Engine) Refresh(owner owned.Owner) { e.owners.Add(queue.Prompt, owner) }

// Gone says that owner has been deleted, and whether its last spec asked to keep
// the copies. Their marks may not have caught up with that.
func (e *Engine) Gone(owner owned.Owner, keep bool) {
	e.policies.noteDeletion(owner, keep)
	e.board.retain(owner, keep)
	e.Refresh(owner)
}

// Knows reports whether the engine has a route of owner's, and whether it has seen any copy.
func (e *Engine) Knows(owner owned.Owner) (route, copies bool) {
	e.board.mu.Lock()
	defer e.board.mu.Unlock()
	return e.board.routes[owner] != nil, len(e.board.copiesOf[owner]) > 0
}

// Restate says that owner's status may no longer be what was reported.
func (e *Engine) Restate(owner owned.Owner) { e.reports.AddAfter(reportDebounce, owner) }

// SetNamespace says that a namespace has come or changed, or gone if it is nil.
// The engine keeps the pointer, and does not change what it points to.
func (e *Engine) SetNamespace(name string, namespace *corev1.Namespace) {
	e.schedule(e.board.setNamespace(e.home, name, namespace))
}

// Run works until ctx ends. The cluster's cache must have synced, and every
// namespace must have been set.
func (e *Engine) Run(ctx context.Context) {
	e.board.forgetChanges()
	var running sync.WaitGroup
	running.Go(func() { e.owners.Run(ctx) })
	running.Go(func() {
		e.awaitRoutes(ctx)
		e.home.targets.Run(ctx)
	})
	running.Go(func() { e.reports.Run(ctx) })
	running.Go(func() { e.publications.Run(ctx) })
	running.Go(func() { e.policies.queue.Run(ctx) })
	running.Wait()
}

// awaitRoutes holds the first copies back until all their rivals are known, so that
// a free name does not go to whichever route was translated first.
func (e *Engine) awaitRoutes(ctx context.Context) {
	_ = wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, routePatience, true, func(context.Context) (bool, error) { return e.CaughtUp(), nil })
}

// translate is the job that brings one owner's route up to date.
func (e *Engine) translate(ctx context.Context, owner owned.Owner) error {
	route, err := e.dialects[owner.API].Translate(ctx, e.Views.Cached, owner)
	if err != nil {
		return fmt.Errorf("translating %s: %w", owner, err)
	}
	// A new policy is stored before status can say that its spec has been observed.
	e.policies.noteRoute(ctx, owner, route)
	e.setRoute(owner, route)
	if route == nil || len(route.SourceNotes) == 0 {
		return nil
	}
	return e.annotateSource(ctx, route)
}

// install is translate for an engine that only looks.
func (e *Engine) install(ctx context.Context, owner owned.Owner) (*Route, error) {
	route, err := e.dialects[owner.API].Translate(ctx, e.Views.Cached, owner)
	if err != nil {
		return nil, fmt.Errorf("translating %s: %w", owner, err)
	}
	e.setRoute(owner, route)
	return route, nil
}

func (e *Engine) setRoute(owner owned.Owner, route *Route) {
	release := e.board.preselect(route)
	defer release()
	e.schedule(e.board.setRoute(owner, route))
}

func (e *Engine) annotateSource(ctx context.Context, route *Route) error {
	source := e.Cluster.Meta(route.Source)
	if source == nil {
		return nil
	}
	notes := maps.Clone(route.SourceNotes)
	maps.DeleteFunc(notes, func(name string, text *string) bool { return source.Annotations[name] == ptr.Deref(text, "") })
	if len(notes) == 0 {
		return nil
	}
	_, err := e.Cluster.Patch(ctx, source, kube.Edit{Annotations: notes})
	return err
}

func (e *Engine) objectChanged(s *site, ref kube.Ref) {
	asTarget, asSource := e.board.objectChanged(s, ref)
	e.policies.objectChanged(ref)
	if len(asTarget.targets) == 0 && s.cluster.Interrupted(ref) {
		asTarget.targets = []kube.Ref{ref}
	}
	e.schedule(asTarget)
	e.schedule(asSource)
	switch {
	case ref.Kind != kube.ServiceAccount:
	case s == e.home:
		e.schedule(e.board.attachersIn(ref.Namespace, e.accounts.note(ref, e.Cluster.Meta)))
	default:
		e.schedule(e.board.tokensOf(ref))
	}
	if ref.Kind == kube.Secret && s != e.home && s.cluster.Meta(ref) == nil {
		e.schedule(e.board.accountsIn(placeOf(ref)))
	}
}

func (e *Engine) schedule(todo agenda) {
	priority := queue.Prompt
	if len(todo.targets) >= bulk {
		priority = queue.Bulk
	}
	e.enqueue(priority, todo.targets)
	e.owners.Add(queue.Prompt, todo.routes...)
	for _, owner := range todo.reports {
		e.reports.AddAfter(reportDebounce, owner)
	}
}

// enqueue gives each target to the workers of its kind of place.
func (e *Engine) enqueue(priority queue.Priority, targets []kube.Ref) {
	e.home.targets.Add(priority, slices.DeleteFunc(targets, func(ref kube.Ref) bool {
		switch {
		case ref.Kind == pool.Kind:
			e.publications.Add(priority, ref)
		case ref.Member == "":
			return false
		default:
			if s := e.board.openedSite(ref.Member); s != nil {
				s.targets.Add(priority, ref)
			}
		}
		return true
	})...)
}
