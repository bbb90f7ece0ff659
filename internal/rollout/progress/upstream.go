package progress

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
)

// These methods go the other way: from an object that pods read, to where it comes from.

// AfterOverlap says what the keys of a Secret, or of a direct or indirect copy of one, will hold when its
// overlap ends. It follows keys and not values: the former value under another key is a real change.
func (t *Tracer) AfterOverlap(object kube.Ref) sensitive.Successors {
	return t.afterOverlap(object, sets.New[kube.Ref]())
}

func (t *Tracer) afterOverlap(object kube.Ref, seen sets.Set[kube.Ref]) sensitive.Successors {
	all := sensitive.Successors{}
	if mark := t.Deliver.MarkOf(object); mark != nil && len(mark.Sources) == 1 && !seen.Has(object) {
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

// InOverlap reports whether an object, or one that it comes from, has a value in an overlap.
func (t *Tracer) InOverlap(object kube.Ref) bool {
	return slices.ContainsFunc(t.origins(object, true).UnsortedList(), t.Produce.InOverlap)
}

// AwaitsChange reports whether an object, or one that it comes from, has yet to follow its source.
func (t *Tracer) AwaitsChange(object kube.Ref) bool {
	return t.awaitsChange(object, sets.New[kube.Ref]())
}

func (t *Tracer) awaitsChange(object kube.Ref, seen sets.Set[kube.Ref]) bool {
	if seen.Has(object) {
		return false
	}
	seen.Insert(object)
	return slices.ContainsFunc(t.sourcesOf(object), func(source kube.Ref) bool {
		return t.awaitsChange(source, seen) || t.lagsBehind(object, source)
	})
}

func (t *Tracer) lagsBehind(object, source kube.Ref) bool {
	return slices.ContainsFunc(t.followers(), func(engine Follower) bool {
		lagging, known := engine.Lagging(source)
		return !known || lagging[object] != ""
	})
}

// Origins returns an object, and all that it is copied or made from. It leaves out the CA of another
// namespace, because tenants whose workloads share an origin can learn of each other.
func (t *Tracer) Origins(object kube.Ref) sets.Set[kube.Ref] { return t.origins(object, false) }

func (t *Tracer) origins(object kube.Ref, withOthersCAs bool) sets.Set[kube.Ref] {
	origins := sets.New(object)
	for open := []kube.Ref{object}; len(open) > 0; open = open[1:] {
		for _, source := range t.sourcesOf(open[0]) {
			isOthersCA := isRequest(source, open[0]) && slices.Contains(t.Produce.InputsOf(open[0]), source)
			if !origins.Has(source) && (withOthersCAs || !isOthersCA) {
				origins.Insert(source)
				open = append(open, source)
			}
		}
	}
	return origins
}

// sourcesOf takes a mark's word only where a route bears it out, because a tenant can write any mark.
func (t *Tracer) sourcesOf(object kube.Ref) []kube.Ref {
	sources := t.Produce.InputsOf(object)
	if mark := t.Deliver.MarkOf(object); mark != nil {
		for _, source := range mark.Sources {
			if t.Deliver.Delivers(source, object) {
				sources = append(sources, source)
			}
		}
	}
	return sources
}
