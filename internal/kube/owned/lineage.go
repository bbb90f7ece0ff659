package owned

import (
	"context"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// Lineage finds cycles by following marks upstream, across both engines. Marks
// show the links that already work. So it is always the link that would close a
// cycle that is refused, and a restart does not change which one that is.
type Lineage struct {
	// Meta looks an object up in the cache.
	Meta func(kube.Ref) *kube.Meta

	exists sync.Map // API → func(context.Context, Owner) bool
	// These are set before anything runs.
	produced func(context.Context, kube.Ref) bool
	readers  []func(*kube.Meta) *Mark
}

// Register says how to tell whether an owner of api still exists. The marks of
// a deleted owner no longer count as links.
func (l *Lineage) Register(api API, exists func(context.Context, Owner) bool) {
	l.exists.Store(api, exists)
}

// RegisterMarks adds a way to read another tool's annotations as a mark of delivery.
func (l *Lineage) RegisterMarks(read func(*kube.Meta) *Mark) { l.readers = append(l.readers, read) }

// Delivery returns the mark of delivery that an object has, ours or another tool's, or nil.
func (l *Lineage) Delivery(meta *kube.Meta) *Mark {
	mark := Delivered.Read(meta)
	for i := 0; mark == nil && meta != nil && i < len(l.readers); i++ {
		mark = l.readers[i](meta)
	}
	return mark
}

// RegisterProducer says how to tell whether some owner makes a Secret.
func (l *Lineage) RegisterProducer(produced func(context.Context, kube.Ref) bool) {
	l.produced = produced
}

// Produced reports whether some owner is there to make ref, should it be missing.
func (l *Lineage) Produced(ctx context.Context, ref kube.Ref) bool { return l.produced(ctx, ref) }

// Check returns a problem if target already feeds one of sources.
func (l *Lineage) Check(ctx context.Context, target kube.Ref, sources []kube.Ref) error {
	path := l.pathTo(ctx, target, sources, sets.New[kube.Ref]())
	if path == nil {
		return nil
	}
	var names []string
	for _, ref := range append(path, target) {
		names = append(names, ref.Path())
	}
	// Transient, because the link that gets removed may be far from this one.
	return problem.Retry(problem.Cycle, "%s would feed itself (%s); remove one link", target, strings.Join(names, " to "))
}

// pathTo returns the objects from target down to one of from, or nil.
func (l *Lineage) pathTo(ctx context.Context, target kube.Ref, from []kube.Ref, seen sets.Set[kube.Ref]) []kube.Ref {
	if slices.ContainsFunc(from, func(source kube.Ref) bool { return covers(source, target) }) {
		return []kube.Ref{target}
	}
	for _, ref := range from {
		if seen.Has(ref) {
			continue
		}
		seen.Insert(ref)
		for _, mark := range append(Producers(l.Meta(ref)), l.Delivery(l.Meta(ref))) {
			if mark == nil {
				continue
			}
			if path := l.pathTo(ctx, target, mark.Sources, seen); path != nil && l.Active(ctx, mark.Owner) {
				return append(path, ref)
			}
		}
	}
	return nil
}

// RemoteKind is the kind of a Ref that names a secret in a store.
const RemoteKind kube.Kind = "remote secret"

// covers reports whether source is target. A remote source whose name ends in * is all the secrets whose keys begin so.
func covers(source, target kube.Ref) bool {
	prefix, isFolder := strings.CutSuffix(source.Name, "*")
	if source.Kind == RemoteKind && isFolder && strings.HasPrefix(target.Name, prefix) {
		source.Name = target.Name
	}
	return source == target
}

// Active reports whether owner exists. It is true for an API that is not being
// served, since nothing can be known of its owners.
func (l *Lineage) Active(ctx context.Context, owner Owner) bool {
	exists, known := l.exists.Load(owner.API)
	return !known || exists.(func(context.Context, Owner) bool)(ctx, owner)
}
