// Package deliver keeps copies of Secrets and ConfigMaps current.
//
// A dialect translates each of its objects into a Route (package spec). The index (package
// targets) expands routes into targets, one for each destination object. Each target has a job
// of its own, so rival routes meet there and a failure stays there. That job is in reconcile.go:
// it gathers a snapshot, has package plan decide, and applies the decision.
package deliver

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/deliver/attach"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/publish"
	"keyward.dev/keyward/internal/deliver/retention"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/deliver/tokens"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

const (
	ownerWorkers = 16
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

// Engine delivers the routes of every registered dialect.
type Engine struct {
	Config
	dialects  map[owned.API]*registration
	isRunning atomic.Bool

	index   *targets.Index
	hub     *cluster
	members lockedMap[string, *cluster]
	sources *sourceCache

	accounts  *attach.Accounts
	collected tokens.Collected
	publisher *publish.Publisher
	retention *retention.Records

	translations *queue.Queue[owned.Owner]
	reports      *queue.Queue[owned.Owner]
	histories    lockedMap[owned.Owner, *history]
}

type registration struct {
	Dialect
	hasSynced atomic.Bool
}

// New returns an engine that follows the cluster, and writes nothing until Run.
func New(config Config) *Engine {
	index := targets.NewIndex(config.Cluster, config.Lineage)
	e := &Engine{
		Config: config, dialects: map[owned.API]*registration{}, index: index,
		sources:   newSourceCache(config.Cluster),
		accounts:  attach.NewAccounts(config.Cluster, config.Lineage),
		retention: retention.New(retention.Config{Hub: config.Cluster, Index: index, Log: config.Log, SystemNamespace: config.SystemNamespace}),
	}
	e.hub = e.newHub()
	e.translations = queue.New(queue.Config[owned.Owner]{Name: "routes", Log: e.Log, Job: e.translate, Workers: ownerWorkers, Tenant: owned.Owner.Tenant})
	e.reports = queue.New(queue.Config[owned.Owner]{Name: "route-status", Log: e.Log, Job: e.report, Workers: ownerWorkers, Tenant: owned.Owner.Tenant})
	e.publisher = publish.New(publish.Config{
		Index: index, Lineage: e.Lineage, Clock: e.Clock, Log: e.Log, ClusterID: e.clusterID,
		Events: e.Events, Supply: e.supplyOf, NoteBehind: e.noteBehind, Finish: e.finish,
	})
	e.Names.Reserve(e.retention.IsRecord)
	e.Cluster.SubscribeToChanges(e.hubObjectChanged)
	e.Cluster.SubscribeToQuotas(e.quotaChanged)
	return e
}

// Register adds a dialect, before Run. Its copies are left alone until Open.
func (e *Engine) Register(api owned.API, dialect Dialect) {
	registered := &registration{Dialect: dialect}
	e.dialects[api] = registered
	e.Lineage.Register(api, func(ctx context.Context, owner owned.Owner) bool {
		if !registered.hasSynced.Load() {
			return true
		}
		route, err := dialect.Translate(ctx, e.Views.Cached, owner)
		return route != nil || err != nil
	})
}

// Serves reports whether api is registered.
func (e *Engine) Serves(api owned.API) bool { return e.dialects[api] != nil }

// Open says that the cached view now has all that the dialect reads, so that an
// owner which it lacks can be taken to be gone.
func (e *Engine) Open(api owned.API) {
	e.dialects[api].hasSynced.Store(true)
	e.enqueue(queue.Bulk, targets.Work{Targets: e.index.CopiesOfAPI(api)})
}

// Run works until ctx ends. The cluster's cache must have synced, and every
// namespace must have been set.
func (e *Engine) Run(ctx context.Context) {
	e.index.ForgetSourceChanges()
	e.isRunning.Store(true)
	var running sync.WaitGroup
	running.Go(func() { e.translations.Run(ctx) })
	running.Go(func() {
		e.awaitRoutes(ctx)
		e.runJobs(ctx, e.hub)
	})
	running.Go(func() { e.reports.Run(ctx) })
	running.Go(func() { e.publisher.Queue.Run(ctx) })
	running.Go(func() { e.retention.Run(ctx) })
	running.Wait()
}

// awaitRoutes holds the first copies back until all their rivals are known, so that
// a free name does not go to whichever route was translated first.
func (e *Engine) awaitRoutes(ctx context.Context) {
	_ = wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, routePatience, true, func(context.Context) (bool, error) { return e.CaughtUp(), nil })
}

// CaughtUp reports whether every route that was there at the start has been translated.
func (e *Engine) CaughtUp() bool { return e.translations.CaughtUp() }

// clusterID tells this cluster from others, by the UID of a namespace that every cluster has.
func (e *Engine) clusterID() string {
	system := e.index.Namespace(e.index.Hub(), metav1.NamespaceSystem)
	if system == nil {
		return ""
	}
	return string(system.UID)
}

func (e *Engine) rules() plan.Rules {
	return plan.Rules{Trusted: e.Trusted, NeverCopied: e.NeverCopied}
}

// lockedMap is a map that is safe for concurrent use. The zero value is empty.
type lockedMap[K comparable, V any] struct{ entries sync.Map }

// get returns the zero value for a key that is absent.
func (m *lockedMap[K, V]) get(key K) V {
	stored, _ := m.entries.Load(key)
	value, _ := stored.(V)
	return value
}

func (m *lockedMap[K, V]) set(key K, value V) { m.entries.Store(key, value) }
func (m *lockedMap[K, V]) delete(key K)       { m.entries.Delete(key) }
