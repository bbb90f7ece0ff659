// Package progress tells how far a change to a Secret has come. It follows the Secret
// through its copies, the Secrets that are made from it, and the workloads that read
// any of those. It asks only the engines' memory, and makes no call to the API server.
package progress

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Consumer is an engine whose objects depend on Secrets and ConfigMaps.
type Consumer interface {
	// CaughtUp reports whether it has reconciled everything that existed when it started.
	CaughtUp() bool
	// Lagging returns its objects that do not have the present content of source, each
	// with the reason. known is false while some have yet to be compared with that content.
	Lagging(source kube.Ref) (lagging map[kube.Ref]string, known bool)
}

// Producer is the engine that makes Secrets.
type Producer interface {
	Consumer
	// MadeFrom returns the Secrets that have input among their inputs.
	MadeFrom(input kube.Ref) []kube.Ref
	// AfterOverlap says what the keys of a Secret will hold when its overlap ends.
	AfterOverlap(secret kube.Ref) sensitive.Successors
}

// Deliverer is the engine that makes copies.
type Deliverer interface {
	Consumer
	// LocalCopies returns the copies of source on the hub.
	LocalCopies(source kube.Ref) []kube.Ref
	// KeyInCopies returns what a key of an owner's source is called in that owner's copies.
	KeyInCopies(owner owned.Owner, key string) (name string, copied bool)
}

// Restarter is the engine that restarts workloads.
type Restarter interface {
	Consumer
	// SeesAllWorkloads is false while some kind of workload may not be listed.
	SeesAllWorkloads() bool
	// ReconcileReaders has the workloads that read an object reconciled again.
	ReconcileReaders(object kube.Ref)
}

// Tracer follows changes through the engines of one process.
type Tracer struct {
	Produce Producer
	Deliver Deliverer
	// Restart is nil if restarts are off.
	Restart Restarter
	// MarkOf returns the mark of a copy, or nil for any other object.
	MarkOf func(kube.Ref) *owned.Mark
	// Started reports whether every dialect has told the engines of all its owners.
	Started func() bool
}

// WaitingFor names each object downstream of a Secret that does not have its present
// content, with the reason. known is false while the list may be incomplete.
func (t *Tracer) WaitingFor(secret kube.Ref) (lagging []string, known bool) {
	consumers := t.consumers()
	isStarting := func(engine Consumer) bool { return !engine.CaughtUp() }
	if !t.Started() || slices.ContainsFunc(consumers, isStarting) {
		return nil, false
	}
	found := sets.New[string]()
	if t.Restart != nil && !t.Restart.SeesAllWorkloads() {
		found.Insert("workloads that Keyward may not list")
	}
	known = true
	t.walk(secret, sets.New[kube.Ref](), func(source kube.Ref) {
		for _, engine := range consumers {
			reasons, complete := engine.Lagging(source)
			for ref, reason := range reasons {
				found.Insert(ref.String() + " " + reason)
			}
			known = known && complete
		}
	})
	return sets.List(found), known
}

// ForecastChanged says that the result of AfterOverlap has changed for a Secret. The workloads
// downstream record that in their markers, so that the end of the overlap restarts none.
func (t *Tracer) ForecastChanged(secret kube.Ref) {
	if t.Restart != nil {
		t.walk(secret, sets.New[kube.Ref](), t.Restart.ReconcileReaders)
	}
}

// AfterOverlap says what the keys of a Secret, or of a direct or indirect copy of one, will hold when its
// overlap ends. It follows keys and not values: the former value under another key is a real change.
func (t *Tracer) AfterOverlap(object kube.Ref) sensitive.Successors {
	return t.afterOverlap(object, sets.New[kube.Ref]())
}

func (t *Tracer) afterOverlap(object kube.Ref, seen sets.Set[kube.Ref]) sensitive.Successors {
	all := sensitive.Successors{}
	if mark := t.MarkOf(object); mark != nil && len(mark.Sources) == 1 && !seen.Has(object) {
		seen.Insert(object)
		for key, succession := range t.afterOverlap(mark.Sources[0], seen) {
			if name, copied := t.Deliver.KeyInCopies(mark.Owner, key); copied {
				all[name] = succession
			}
		}
	}
	maps.Copy(all, t.Produce.AfterOverlap(object))
	return all
}

func (t *Tracer) consumers() []Consumer {
	if t.Restart == nil {
		return []Consumer{t.Deliver, t.Produce}
	}
	return []Consumer{t.Deliver, t.Produce, t.Restart}
}

// walk visits an object, and then every object on the hub that is copied or made from it.
func (t *Tracer) walk(ref kube.Ref, seen sets.Set[kube.Ref], visit func(kube.Ref)) {
	if seen.Has(ref) {
		return
	}
	seen.Insert(ref)
	visit(ref)
	for _, next := range slices.Concat(t.Deliver.LocalCopies(ref), t.Produce.MadeFrom(ref)) {
		t.walk(next, seen, visit)
	}
}
