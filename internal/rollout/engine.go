// Package rollout restarts the workloads that have asked for it, when a key that their pods read has changed.
// It also knows which pods still lack a change.
//
// Each cluster has an Engine, and each workload one job in it. That gathers a plan.Snapshot (gather.go),
// has plan.Decide make a Decision, applies that (apply.go) and reports the outcome (reconcile.go).
package rollout

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/rollout/workload"
)

const workers = 16

// Settings pace the rollouts.
type Settings = plan.Settings

// Config is what the engines of all clusters work with.
type Config struct {
	Settings
	Upstream Upstream
	// SystemNamespace is in the hub, and has the key of all markers.
	SystemNamespace string
	Clock           clock.PassiveClock
	Log             logr.Logger
}

// Cluster is the hub, or one connection to a member.
type Cluster struct {
	// Member is empty for the hub.
	Member string
	// Objects has the Secrets and ConfigMaps.
	Objects *kube.Cluster
	Server  *rest.Config
	// Namespaces limits the watches. Empty means the whole cluster.
	Namespaces []string
	Events     *event.Recorder
	// Dialect, unless nil, serves another tool's annotations too.
	Dialect Dialect
	// Observe, unless nil, is called for each workload that comes, changes or goes. It must not block.
	Observe func(kube.Ref)
}

// Upstream tells where the Secrets and ConfigMaps that pods read come from.
type Upstream interface {
	// KnowsAllLinks is false while the controller starts. The other answers may be incomplete until then.
	KnowsAllLinks() bool
	// AfterOverlap says what the keys of an object will hold when the overlap of a rotation ends.
	AfterOverlap(kube.Ref) sensitive.Successors
	// InOverlap reports whether the object, or one that it comes from, has a value in an overlap.
	InOverlap(kube.Ref) bool
	// AwaitsChange reports whether an object that it comes from has changed, and it has yet to follow.
	AwaitsChange(kube.Ref) bool
	// Origins returns the object, and all that it is copied or made from.
	Origins(kube.Ref) sets.Set[kube.Ref]
}

// Dialect translates another tool's annotations. Those may be in a pod template, so with a dialect every workload is read whole.
type Dialect interface {
	Name() string
	// AnnotationPrefixes selects the annotations that it reads on a workload itself.
	AnnotationPrefixes() []string
	// Translate reads only caches. recorded is the objects that were followed before, of which some may have gone.
	Translate(ctx context.Context, w *workload.Workload, recorded []kube.Ref) (plan.Request, error)
	// Report tells of a restart that a Request has led to. err is nil unless that has failed.
	Report(ctx context.Context, about corev1.ObjectReference, err error)
}

// Engine serves one cluster. It watches the metadata of every workload, and reads whole only those that have opted in.
type Engine struct {
	Config
	Cluster
	client   client.Client
	metadata *kube.Metadata
	pods     *pods.Cache
	queue    *queue.Queue[kube.Ref]
	key      *digestKey
	slots    *slots
	// inputs links each workload to the objects whose change must bring its job back.
	// A Ref with only a namespace stands for every object there.
	inputs tracker.Tracker[kube.Ref, kube.Ref]
	// synced is closed when the watches of workloads have had their first list, and started is set when the jobs may run.
	synced  chan struct{}
	started atomic.Bool

	mu sync.Mutex
	// states has the workloads that have opted in, or may have.
	states map[kube.Ref]*state
	// deleted has, for a short while, what each deleted workload leaves to another of its name.
	deleted map[kube.Ref]plan.Memory
}

// state is what the engine remembers of one workload.
type state struct {
	// progress and passedOver are guarded by the engine's lock. Only the workload's job uses the other fields.
	progress plan.Progress
	// passedOver, unless nil, is the version of the workload that was read and found to ask for nothing.
	passedOver *kube.Meta
	// namespaceChanged says that passedOver may no longer hold.
	namespaceChanged atomic.Bool

	uid types.UID
	// object is the workload as it was last read or written, and template the Deployment that Workload.TemplateFrom names.
	object, template client.Object
	memory           plan.Memory
	announced        event.Announced
}

// newEngine starts nothing.
func newEngine(config Config, cluster Cluster, key *digestKey) (e *Engine, err error) {
	e = &Engine{Config: config, Cluster: cluster, key: key, synced: make(chan struct{}), states: map[kube.Ref]*state{}, deleted: map[kube.Ref]plan.Memory{}}
	jobs := queue.Config[kube.Ref]{Name: "restarts", Job: e.reconcile, Workers: workers, Tenant: kube.Ref.Tenant, Clock: e.Clock}
	if e.Member != "" {
		// A member's queue has no name and so no metrics, which would outlive it.
		jobs.Name = ""
		e.Log = e.Log.WithValues("member", e.Member)
	}
	jobs.Log = e.Log
	e.queue = queue.New(jobs)
	e.slots = newSlots(e.Settings, e.Clock, func(ref kube.Ref) { e.queue.Add(queue.Prompt, ref) })

	e.client, err = workload.NewClient(e.Server)
	if err != nil {
		return nil, err
	}
	e.metadata, err = kube.NewMetadata(e.Server, e.metadataOptions(), e.workloadChanged)
	if err != nil {
		return nil, err
	}
	e.pods, err = pods.NewCache(e.Server, pods.Options{
		Namespaces: e.Namespaces, Member: e.Member, Changed: e.podChanged,
		Forbidden: sync.OnceFunc(func() {
			e.Log.Info("Keyward cannot see pods, so it goes by the status of workloads; grant it the right to list and watch them")
		}),
	})
	return e, err
}

func (e *Engine) metadataOptions() kube.MetadataOptions {
	options := kube.MetadataOptions{
		Resources: workload.Resources, Optional: workload.Optional, Namespaces: e.Namespaces, Member: e.Member,
		Forbidden: func(kind kube.Kind) {
			e.Log.Info("Keyward may not watch this kind, so its annotations do nothing there until it may", "kind", kind)
		},
	}
	if e.Dialect != nil {
		options.AnnotationPrefixes = e.Dialect.AnnotationPrefixes()
	}
	return options
}

// Follow starts the watches, and returns once those of workloads have synced or been refused.
func (e *Engine) Follow(ctx context.Context) error {
	e.Objects.Subscribe(e.objectChanged)
	go e.metadata.Run(ctx)
	go e.pods.Run(ctx)
	refused, err := e.metadata.WaitForSync(ctx)
	for _, kind := range refused {
		e.Log.Error(nil, "Keyward may not list this kind, and restarts none of it until it may; grant that, or switch restarts off", "kind", kind)
	}
	close(e.synced)
	return err
}

// Run works until ctx ends. The cache of Secrets must have synced.
func (e *Engine) Run(ctx context.Context) {
	select {
	case <-e.synced:
	case <-ctx.Done():
		return
	}
	e.pods.WaitForFirstList(ctx)
	e.restoreSlots()
	e.started.Store(true)
	e.queue.Run(ctx)
}

// Workload returns the metadata of any workload, or nil.
func (e *Engine) Workload(ref kube.Ref) *kube.Meta { return e.metadata.Meta(ref) }

// NamespaceChanged has the dialect asked again about the workloads of a namespace.
func (e *Engine) NamespaceChanged(namespace string) {
	for meta := range e.metadata.InNamespace(namespace) {
		if s := e.stateOf(meta.Ref); s != nil {
			s.namespaceChanged.Store(true)
			e.queue.Add(queue.Prompt, meta.Ref)
		}
	}
}

func (e *Engine) collectMetrics(scrape metrics.Scrape) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range e.states {
		if s.passedOver == nil {
			scrape.Add(metrics.Workloads, 1, string(s.progress.Lag.State()))
		}
	}
}

// caughtUp reports whether every workload that was there at the start has been reconciled.
func (e *Engine) caughtUp() bool { return e.started.Load() && e.queue.CaughtUp() }

func (e *Engine) objectChanged(object kube.Ref) {
	e.reconcileReaders(object)
	e.reconcileReaders(object.Beside("", ""))
}

func (e *Engine) reconcileReaders(object kube.Ref) {
	e.queue.Add(queue.Prompt, e.inputs.Dependents(object)...)
}

func (e *Engine) podChanged(owner kube.Ref) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if s := e.states[owner]; s != nil && s.passedOver == nil {
		e.queue.Add(queue.Prompt, owner)
	}
}

func (e *Engine) workloadChanged(ref kube.Ref) {
	if e.Observe != nil {
		e.Observe(ref)
	}
	// An Argo Rollout can take its template from a Deployment.
	e.reconcileReaders(ref)
	meta := e.metadata.Meta(ref)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.states[ref] == nil && e.needsJob(meta) {
		e.track(meta)
	}
	if e.states[ref] != nil {
		e.queue.Add(queue.Prompt, ref)
	}
}

// needsJob is true for a workload that has opted in or may have, and for one whose annotation deserves a warning.
func (e *Engine) needsJob(meta *kube.Meta) bool {
	if meta == nil || workload.OptsOut(meta.Annotations) {
		return false
	}
	return e.Dialect != nil || workload.IsAddressed(meta.Annotations)
}

// track needs the lock. It goes by the marker, so that rotations wait for the workload even before its first job.
func (e *Engine) track(meta *kube.Meta) {
	e.states[meta.Ref] = &state{memory: e.deleted[meta.Ref]}
	delete(e.deleted, meta.Ref)
	e.inputs.Set(meta.Ref, plan.MarkerOn(meta.Annotations).Objects(meta.Ref)...)
	e.slots.add(meta.Ref)
}

// restoreSlots counts the rollouts that an earlier leader has begun. After
// this, no marker has any say in the slots, because a tenant can write what it likes there.
func (e *Engine) restoreSlots() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.slots.awaitDecisions(e.MaxDelay)
	for ref := range e.states {
		meta := e.metadata.Meta(ref)
		if meta == nil {
			continue
		}
		if began := plan.MarkerOn(meta.Annotations).Began; !began.IsZero() {
			e.slots.restore(ref, began)
		}
	}
}

func (e *Engine) forget(ref kube.Ref) {
	e.mu.Lock()
	e.inputs.Forget(ref)
	e.slots.remove(ref)
	e.deleted[ref], _ = e.states[ref].memory.ForSuccessor()
	delete(e.states, ref)
	e.mu.Unlock()
	e.expireDeleted(ref)
	// It may have opted in again just now.
	e.workloadChanged(ref)
}

// expireDeleted drops what a deleted workload has left, or has its job come back when that no longer matters.
func (e *Engine) expireDeleted(ref kube.Ref) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, until := e.deleted[ref].ForSuccessor(); e.Clock.Now().Before(until) {
		e.queue.AddAt(until, ref)
		return
	}
	delete(e.deleted, ref)
}

// stateOf returns nil for a workload that is not tracked.
func (e *Engine) stateOf(ref kube.Ref) *state {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.states[ref]
}

func (e *Engine) setProgress(s *state, progress plan.Progress) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s.progress = progress
	s.passedOver = nil
}

// progressOf returns false for a workload that has not opted in.
func (e *Engine) progressOf(ref kube.Ref) (progress plan.Progress, isRestarted bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.states[ref]
	if s == nil || s.passedOver != nil {
		return plan.Progress{}, false
	}
	return s.progress, true
}
