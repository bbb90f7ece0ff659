package kube

import (
	"reflect"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// kindCache is the cache of one kind in one watched scope. A reflector feeds it
// metadata. Our own reads and writes feed it digests, and may be ahead of the
// watch, so each entry only moves forward.
type kindCache struct {
	kind    Kind
	member  string
	changed func(Ref)
	// The first list closes synced and sets listed. The first forbidden list closes denied.
	synced, denied chan struct{}
	listed         atomic.Bool
	deny           func()

	mu sync.RWMutex
	// entries is nil until the first list.
	entries entryMap
	// watched is the version that the watch has reached.
	watched string
}

type entry struct {
	meta *Meta
	// digest is nil until this version has been read or written.
	digest *Digest
}

// entryMap is by namespace and then by name, so that one namespace can be listed without a scan of the others.
type entryMap map[string]map[string]entry

func (m entryMap) get(ref Ref) entry { return m[ref.Namespace][ref.Name] }

func (m entryMap) set(e entry) {
	if m[e.meta.Namespace] == nil {
		m[e.meta.Namespace] = map[string]entry{}
	}
	m[e.meta.Namespace][e.meta.Name] = e
}

func (m entryMap) remove(ref Ref) {
	delete(m[ref.Namespace], ref.Name)
	if len(m[ref.Namespace]) == 0 {
		delete(m, ref.Namespace)
	}
}

func newKindCache(kind Kind, changed func(Ref)) *kindCache {
	s := &kindCache{kind: kind, changed: changed, synced: make(chan struct{}), denied: make(chan struct{})}
	s.deny = sync.OnceFunc(func() { close(s.denied) })
	return s
}

func (s *kindCache) get(ref Ref) entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.entries.get(ref)
}

// list returns the objects in a namespace, or in all if it is empty.
func (s *kindCache) list(namespace string) []*Meta {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if namespace != metav1.NamespaceAll {
		return appendMetas(nil, s.entries[namespace])
	}
	var all []*Meta
	for _, byName := range s.entries {
		all = appendMetas(all, byName)
	}
	return all
}

func (s *kindCache) countByNamespace() map[string]int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	counts := make(map[string]int, len(s.entries))
	for namespace, byName := range s.entries {
		counts[namespace] = len(byName)
	}
	return counts
}

func appendMetas(metas []*Meta, byName map[string]entry) []*Meta {
	for _, e := range byName {
		metas = append(metas, e.meta)
	}
	return metas
}

// update runs change under the lock. If change returns true, the subscribers
// are told after the lock has been released.
func (s *kindCache) update(ref Ref, change func(old *Meta) bool) {
	s.mu.Lock()
	moved := s.entries != nil && change(s.entries.get(ref).meta)
	s.mu.Unlock()
	if moved {
		s.changed(ref)
	}
}

// recordRead records an object that a read or write returned.
func (s *kindCache) recordRead(digest *Digest) {
	s.update(digest.Ref, func(old *Meta) bool {
		if old == nil && !Newer(digest.Version, s.watched) {
			return false // The watch is past this version, so the object has been deleted since.
		}
		if old != nil && Newer(old.Version, digest.Version) {
			return false
		}
		if old != nil && old.Version == digest.Version && reflect.DeepEqual(old, digest.Meta) {
			// Others have kept parts of the one that is there, which would otherwise be in memory twice.
			digest.Meta = old
		}
		s.entries.set(entry{digest.Meta, digest})
		return old == nil || old.Version != digest.Version
	})
}

// recordGone records that a read or write found this version of an object gone.
func (s *kindCache) recordGone(gone *Meta) {
	s.update(gone.Ref, func(old *Meta) bool {
		if old == nil || old.Version != gone.Version {
			return false
		}
		s.entries.remove(old.Ref)
		return true
	})
}

func (s *kindCache) metaOf(obj any) *Meta {
	meta := metaOf(s.kind, &obj.(*metav1.PartialObjectMetadata).ObjectMeta)
	meta.Member = s.member
	meta.shareLabels()
	return &meta
}

// The rest implements cache.ReflectorStore.

func (s *kindCache) Add(obj any) error { return s.Update(obj) }

func (s *kindCache) Update(obj any) error {
	meta := s.metaOf(obj)
	s.update(meta.Ref, func(old *Meta) bool {
		s.watched = meta.Version
		if old != nil && !Newer(meta.Version, old.Version) {
			return false
		}
		s.entries.set(entry{meta: meta})
		return true
	})
	return nil
}

func (s *kindCache) Delete(obj any) error {
	meta := s.metaOf(obj)
	s.update(meta.Ref, func(old *Meta) bool {
		s.watched = meta.Version
		if old == nil || Newer(old.Version, meta.Version) {
			return false
		}
		s.entries.remove(old.Ref)
		return true
	})
	return nil
}

// Replace trusts the list over entries that seem newer: the watch that follows
// brings those back, and after an etcd restore versions really do go backwards.
func (s *kindCache) Replace(list []any, version string) error {
	entries := entryMap{}
	var moved []Ref

	s.mu.Lock()
	for _, obj := range list {
		meta := s.metaOf(obj)
		e := s.entries.get(meta.Ref)
		if e.meta == nil || e.meta.Version != meta.Version || e.meta.UID != meta.UID {
			e = entry{meta: meta}
			moved = append(moved, meta.Ref)
		}
		entries.set(e)
	}
	for _, byName := range s.entries {
		for _, e := range byName {
			if entries.get(e.meta.Ref).meta == nil {
				moved = append(moved, e.meta.Ref)
			}
		}
	}
	first := s.entries == nil
	s.entries = entries
	s.watched = version
	s.listed.Store(true)
	s.mu.Unlock()

	for _, ref := range moved {
		s.changed(ref)
	}
	if first {
		close(s.synced)
	}
	return nil
}

func (s *kindCache) Resync() error { return nil }
