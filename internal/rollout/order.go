package rollout

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/plan"
)

// orderOf says which of the workloads that one names have yet to roll.
func (e *Engine) orderOf(ref kube.Ref) *plan.Order {
	if !e.caughtUp() || !e.Upstream.KnowsAllLinks() {
		return &plan.Order{IsUnknown: true}
	}
	predecessors, warnings := plan.Predecessors(ref, neighbours{e})
	return &plan.Order{WaitsFor: slices.DeleteFunc(predecessors, e.hasRolled), Warnings: warnings}
}

// hasRolled is false for a workload that has a change ahead of it, even one that is still on its way to the copy that it reads.
func (e *Engine) hasRolled(ref kube.Ref) bool {
	// The sources are checked before the workload. In the other order, a change could reach its copy between the two checks, and both would miss it.
	if slices.ContainsFunc(e.objectsReadBy(ref), e.Upstream.AwaitsChange) {
		return false
	}
	progress, _ := e.progressOf(ref)
	for object, version := range progress.Versions {
		if e.Objects.Meta(object).GetVersion() != version {
			return false
		}
	}
	return progress.Versions != nil && !progress.IsPending
}

func (e *Engine) objectsReadBy(ref kube.Ref) []kube.Ref {
	return slices.DeleteFunc(e.inputs.Dependencies(ref), func(input kube.Ref) bool {
		return input == e.key.ref || input.Kind != kube.Secret && input.Kind != kube.ConfigMap
	})
}

// neighbours is the engine's view of its other workloads.
type neighbours struct{ *Engine }

func (n neighbours) Annotations(ref kube.Ref) (annotations map[string]string, isRestarted bool) {
	meta := n.metadata.Meta(ref)
	if meta == nil {
		return nil, false
	}
	_, isRestarted = n.progressOf(ref)
	return meta.Annotations, isRestarted
}

func (n neighbours) ShareASource(a, b kube.Ref) bool {
	return n.originsOf(a).HasAny(n.originsOf(b).UnsortedList()...)
}

func (n neighbours) originsOf(ref kube.Ref) sets.Set[kube.Ref] {
	origins := sets.New[kube.Ref]()
	for _, object := range n.objectsReadBy(ref) {
		origins.Insert(n.Upstream.Origins(object).UnsortedList()...)
	}
	return origins
}
