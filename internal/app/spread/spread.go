// Package spread follows a Secret downstream through all the engines, from their
// memory alone, to tell who does not have its present content yet.
package spread

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/rollout"
)

// Engines is those of one process.
type Engines struct {
	Cluster *kube.Cluster
	Lineage *owned.Lineage
	Produce *produce.Engine
	Deliver *deliver.Engine
	// Restart is nil if restarts are off.
	Restart *rollout.Engine
	// Started reports whether every dialect has told the engines of all its owners.
	Started func() bool
}

// Stragglers implements produce.Spread.
func (e *Engines) Stragglers(secret kube.Ref) (stragglers []string, known bool) {
	if !e.Started() || !e.Deliver.CaughtUp() || !e.Produce.CaughtUp() || e.Restart != nil && !e.Restart.CaughtUp() {
		return nil, false
	}
	found, known := sets.New[string](), true
	note := func(lagging map[kube.Ref]string, sure bool) {
		for ref, why := range lagging {
			found.Insert(ref.String() + " " + why)
		}
		known = known && sure
	}
	if e.Restart != nil && e.Restart.Blind() {
		found.Insert("workloads that Keyward may not list")
	}
	e.walk(secret, sets.New[kube.Ref](), func(ref kube.Ref) {
		note(e.Deliver.Lagging(ref))
		note(e.Produce.Lagging(ref))
		if e.Restart != nil {
			note(e.Restart.Lagging(ref))
		}
	})
	return sets.List(found), known
}

// Foretold implements produce.Spread.
func (e *Engines) Foretold(secret kube.Ref) {
	if e.Restart != nil {
		e.walk(secret, sets.New[kube.Ref](), e.Restart.Reconsider)
	}
}

// walk visits an object, and all in this cluster that are copied or made from it.
func (e *Engines) walk(ref kube.Ref, seen sets.Set[kube.Ref], visit func(kube.Ref)) {
	if seen.Has(ref) {
		return
	}
	seen.Insert(ref)
	visit(ref)
	for _, next := range slices.Concat(e.Deliver.LocalCopies(ref), e.Produce.MadeFrom(ref)) {
		e.walk(next, seen, visit)
	}
}

// Fading says what the end of an overlap will make of the keys of a Secret, or of a
// copy of one at any remove. It goes by key: the former value under another is the change itself.
func (e *Engines) Fading(object kube.Ref) sensitive.Successors {
	return e.fading(object, sets.New[kube.Ref]())
}

func (e *Engines) fading(object kube.Ref, seen sets.Set[kube.Ref]) sensitive.Successors {
	all := sensitive.Successors{}
	if mark := e.Lineage.Delivery(e.Cluster.Meta(object)); mark != nil && len(mark.Sources) == 1 && !seen.Has(object) {
		for key, succession := range e.fading(mark.Sources[0], seen.Insert(object)) {
			if name, copied := e.Deliver.KeyInCopies(mark.Owner, key); copied {
				all[name] = succession
			}
		}
	}
	maps.Copy(all, e.Produce.Fading(object))
	return all
}
