// Package rollout rolls the workloads that have asked for it, when a key that
// their pods read has changed.
package rollout

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/rollout/workload"
)

const workers = 16

// Settings pace the rollouts.
type Settings struct {
	// A rollout begins once nothing has changed for Quiet, or MaxDelay after the first change.
	Quiet, MaxDelay time.Duration
	Window          Window
	// Limit, unless zero, is how many may be in progress. One counts for at most Timeout.
	Limit   int
	Timeout time.Duration
}

// Config is what an Engine works with.
type Config struct {
	Settings
	Cluster *kube.Cluster
	// Live reads workloads from the API server, and Writer patches them.
	Live   client.Reader
	Writer client.Writer
	// Fading says what the end of an overlap will make of the values in an object.
	Fading func(kube.Ref) sensitive.Successors
	// Observe is called for each workload that comes, changes or goes. It must not block.
	Observe         func(kube.Ref)
	SystemNamespace string
	Events          *event.Recorder
	Clock           clock.PassiveClock
	Log             logr.Logger
}

// Engine follows every workload's metadata, and the rest only of those that have opted in.
type Engine struct {
	Config
	workloads *kube.Metadata
	queue     *queue.Queue[kube.Ref]
	key       *digestKey

	mu      sync.Mutex
	tracked map[kube.Ref]*tracking
	readers index.Index[kube.Ref, kube.Ref]
	// slots has the rollouts in progress, and when each stops counting. queued wait for one.
	slots  map[kube.Ref]time.Time
	queued map[kube.Ref]time.Time
}

// tracking is one workload that has opted in.
type tracking struct {
	// memory is for its own job alone.
	memory
	// These are guarded by the engine's lock. seen has the version of each object
	// that the last pass judged, and lag says why its pods lacked those that are behind.
	reads, behind []kube.Ref
	seen          map[kube.Ref]string
	lag           string
}

// New returns an engine for workloads in namespaces, or in all if there are none.
func New(config Config, server *rest.Config, namespaces []string) (e *Engine, err error) {
	e = &Engine{
		Config: config, key: &digestKey{ref: kube.SecretRef(config.SystemNamespace, KeySecret)},
		tracked: map[kube.Ref]*tracking{}, readers: index.Index[kube.Ref, kube.Ref]{},
		slots: map[kube.Ref]time.Time{}, queued: map[kube.Ref]time.Time{},
	}
	e.queue = queue.New(queue.Config[kube.Ref]{Name: "restarts", Log: e.Log, Job: e.job, Workers: workers, Tenant: kube.Ref.Tenant})
	e.Cluster.Subscribe(e.ReconcileReaders)
	e.workloads, err = kube.NewMetadata(server, workload.Resources, namespaces, e.workloadChanged)
	return e, err
}

// Follow starts the watches, and returns once they have synced or been refused.
func (e *Engine) Follow(ctx context.Context) error {
	go e.workloads.Run(ctx)
	refused, err := e.workloads.WaitForSync(ctx)
	for _, kind := range refused {
		e.Log.Error(nil, "Keyward may not list this kind, and restarts none of it until it may; grant that, or set --restarts=false", "kind", kind)
	}
	return err
}

// Run works until ctx ends. The cluster's cache must have synced.
func (e *Engine) Run(ctx context.Context) { e.queue.Run(ctx) }

// OptsIn reads a workload's annotations. The error is for one that is neither true nor false.
func OptsIn(annotations map[string]string) (bool, error) {
	text, set := annotations[v1alpha1.AnnotationRestart]
	if !set {
		return false, nil
	}
	return strconv.ParseBool(strings.TrimSpace(text))
}

// Workload returns the metadata of any workload, or nil.
func (e *Engine) Workload(ref kube.Ref) *kube.Meta { return e.workloads.Meta(ref) }

func (e *Engine) workloadChanged(ref kube.Ref) {
	e.Observe(ref)
	meta := e.workloads.Meta(ref)
	e.mu.Lock()
	defer e.mu.Unlock()
	if meta != nil {
		if in, err := OptsIn(meta.Annotations); (in || err != nil) && e.tracked[ref] == nil {
			// From the marker, so that before it has been read it holds its slot, and is waited for.
			m, t := parseMarker(meta.Annotations[markerAnnotation]), &tracking{}
			e.tracked[ref] = t
			e.setReads(ref, t, objectsIn(ref, slices.Collect(maps.Keys(m.Reads))))
			if !m.Rolling.IsZero() {
				// A start that lies in the future must not hold the slot until then.
				began := slices.MinFunc([]time.Time{m.Rolling, e.Clock.Now()}, time.Time.Compare)
				e.slots[ref] = began.Add(e.Timeout)
			}
		}
	}
	if e.tracked[ref] != nil {
		e.queue.Add(queue.Prompt, ref)
	}
}

// ReconcileReaders has the workloads that read an object looked at again.
func (e *Engine) ReconcileReaders(object kube.Ref) {
	if object == e.key.ref {
		e.key.changed.Store(true)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.readers[object]) > 0 {
		e.queue.Add(queue.Prompt, e.readers[object].UnsortedList()...)
	}
}

// Lagging returns the workloads whose pods may not all have an object as it is now, each with the reason.
func (e *Engine) Lagging(object kube.Ref) (lagging map[kube.Ref]string, known bool) {
	version := e.Cluster.Meta(object).GetVersion()
	e.mu.Lock()
	defer e.mu.Unlock()
	lagging, known = map[kube.Ref]string{}, true
	for ref := range e.readers[object] {
		switch t := e.tracked[ref]; {
		case slices.Contains(t.behind, object):
			lagging[ref] = t.lag
		case t.seen == nil || t.seen[object] != version:
			known = false
		}
	}
	return lagging, known
}

// CollectMetrics counts the workloads by how they stand.
func (e *Engine) CollectMetrics(c metrics.Scrape) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, t := range e.tracked {
		c.Add(metrics.Workloads, 1, string(cmp.Or(map[string]Standing{"": Current, lagRolling: Rolling, lagStuck: Stuck}[t.lag], Behind)))
	}
}

// SeesAllWorkloads is false while some kind of workload may not be listed.
func (e *Engine) SeesAllWorkloads() bool { return e.workloads.Complete() }

// CaughtUp reports whether every workload that was there at the start has been looked at.
func (e *Engine) CaughtUp() bool { return e.queue.CaughtUp() }

// watch has changes to objects wake a workload, and no others.
func (e *Engine) watch(ref kube.Ref, t *tracking, objects []kube.Ref) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.setReads(ref, t, objects)
}

func (e *Engine) setReads(ref kube.Ref, t *tracking, objects []kube.Ref) {
	for _, object := range t.reads {
		e.readers.Remove(object, ref)
	}
	for _, object := range objects {
		e.readers.Add(object, ref)
	}
	t.reads = objects
}

func (e *Engine) forget(ref kube.Ref, t *tracking) {
	e.watch(ref, t, nil)
	e.leaveLine(ref)
	e.release(ref)
	e.mu.Lock()
	delete(e.tracked, ref)
	e.mu.Unlock()
	e.workloadChanged(ref) // it may have opted in again just now
}
