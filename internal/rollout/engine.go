// Package rollout restarts the workloads that have asked for it, when a key that their pods read has changed.
//
// Each workload has one job. It gathers a plan.Snapshot (gather.go), has plan.Decide make
// a Decision, applies that (apply.go) and reports the outcome (reconcile.go).
package rollout

import (
	"context"
	"slices"
	"sync"

	"github.com/go-logr/logr"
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
	"keyward.dev/keyward/internal/rollout/workload"
)

const workers = 16

// Settings pace the rollouts.
type Settings = plan.Settings

// Config is what an Engine works with.
type Config struct {
	Settings
	Cluster *kube.Cluster
	// Live reads workloads from the API server, and Writer patches them.
	Live   client.Reader
	Writer client.Writer
	// AfterOverlap says what the keys of an object will hold when the overlap of a rotation ends.
	AfterOverlap func(kube.Ref) sensitive.Successors
	// Observe is called for each workload that comes, changes or goes. It must not block.
	Observe         func(kube.Ref)
	SystemNamespace string
	Events          *event.Recorder
	Clock           clock.PassiveClock
	Log             logr.Logger
}

// Engine watches the metadata of every workload, and reads whole only those that have opted in.
type Engine struct {
	Config
	metadata *kube.Metadata
	queue    *queue.Queue[kube.Ref]
	key      *digestKey
	slots    *slots
	// inputs links each workload to the objects whose change must bring its job back.
	inputs tracker.Tracker[kube.Ref, kube.Ref]

	mu sync.Mutex
	// states has the workloads that have opted in.
	states map[kube.Ref]*state
}

// state is what the engine remembers of one workload.
type state struct {
	// progress is guarded by the engine's lock. Only the workload's job uses the other fields.
	progress plan.Progress

	// object is the workload as it was last read or written.
	object    client.Object
	memory    plan.Memory
	announced event.Announced
}

// New returns an engine for the workloads in namespaces, or in all if there are none.
func New(config Config, server *rest.Config, namespaces []string) (e *Engine, err error) {
	e = &Engine{
		Config: config,
		key:    &digestKey{ref: kube.SecretRef(config.SystemNamespace, KeySecret)},
		states: map[kube.Ref]*state{},
	}
	e.queue = queue.New(queue.Config[kube.Ref]{Name: "restarts", Log: e.Log, Job: e.reconcile, Workers: workers, Tenant: kube.Ref.Tenant, Clock: e.Clock})
	e.slots = newSlots(e.Settings, e.Clock, func(ref kube.Ref) { e.queue.Add(queue.Prompt, ref) })
	e.Cluster.Subscribe(e.ReconcileReaders)
	e.metadata, err = kube.NewMetadata(server, workload.Resources, namespaces, e.workloadChanged)
	return e, err
}

// Follow starts the watches, and returns once they have synced or been refused.
func (e *Engine) Follow(ctx context.Context) error {
	go e.metadata.Run(ctx)
	refused, err := e.metadata.WaitForSync(ctx)
	for _, kind := range refused {
		e.Log.Error(nil, "Keyward may not list this kind, and restarts none of it until it may; grant that, or set --restarts=false", "kind", kind)
	}
	return err
}

// Run works until ctx ends. The cluster's cache must have synced.
func (e *Engine) Run(ctx context.Context) { e.queue.Run(ctx) }

// Workload returns the metadata of any workload, or nil.
func (e *Engine) Workload(ref kube.Ref) *kube.Meta { return e.metadata.Meta(ref) }

// ReconcileReaders has the workloads that read an object reconciled again.
func (e *Engine) ReconcileReaders(object kube.Ref) {
	if object == e.key.ref {
		e.key.stale.Store(true)
	}
	e.queue.Add(queue.Prompt, e.inputs.Dependents(object)...)
}

// Lagging returns the workloads whose pods may not all have an object as it is now, each with
// the reason. known is false while some workload has yet to be compared with this version.
func (e *Engine) Lagging(object kube.Ref) (lagging map[kube.Ref]string, known bool) {
	version := e.Cluster.Meta(object).GetVersion()
	e.mu.Lock()
	defer e.mu.Unlock()
	lagging = map[kube.Ref]string{}
	known = true
	for _, ref := range e.inputs.Dependents(object) {
		progress := e.states[ref].progress
		switch {
		case slices.Contains(progress.Behind, object):
			lagging[ref] = string(progress.Lag)
		case progress.Versions == nil || progress.Versions[object] != version:
			known = false
		}
	}
	return lagging, known
}

// CollectMetrics counts the workloads by their state.
func (e *Engine) CollectMetrics(scrape metrics.Scrape) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range e.states {
		scrape.Add(metrics.Workloads, 1, string(s.progress.Lag.State()))
	}
}

// SeesAllWorkloads is false while some kind of workload may not be listed.
func (e *Engine) SeesAllWorkloads() bool { return e.metadata.Complete() }

// CaughtUp reports whether every workload that was there at the start has been reconciled.
func (e *Engine) CaughtUp() bool { return e.queue.CaughtUp() }

func (e *Engine) workloadChanged(ref kube.Ref) {
	e.Observe(ref)
	meta := e.metadata.Meta(ref)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.states[ref] == nil && needsJob(meta) {
		e.track(meta)
	}
	if e.states[ref] != nil {
		e.queue.Add(queue.Prompt, ref)
	}
}

// needsJob is true for a workload that has opted in, and for one whose annotation deserves a warning.
func needsJob(meta *kube.Meta) bool {
	if meta == nil {
		return false
	}
	optedIn, invalid := workload.OptsIn(meta.Annotations)
	return optedIn || invalid != nil
}

// track needs the lock. It goes by the marker, so that even before the workload's
// first job its rollout counts towards the limit, and rotations wait for it.
func (e *Engine) track(meta *kube.Meta) {
	marker := plan.ParseMarker(meta.Annotations[plan.MarkerAnnotation])
	e.states[meta.Ref] = &state{}
	e.inputs.Set(meta.Ref, marker.Objects(meta.Ref)...)
	e.slots.add(meta.Ref)
	if !marker.Began.IsZero() {
		e.slots.begin(meta.Ref, marker.Began)
	}
}

func (e *Engine) forget(ref kube.Ref) {
	e.mu.Lock()
	e.inputs.Forget(ref)
	e.slots.remove(ref)
	delete(e.states, ref)
	e.mu.Unlock()
	// It may have opted in again just now.
	e.workloadChanged(ref)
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
}
