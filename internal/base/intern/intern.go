// Package intern lets equal maps share their memory, as the package unique does for values that can be compared.
package intern

import (
	"hash/maphash"
	"maps"
	"runtime"
	"sync"
	"weak"
)

// Map is a map that others may share, and so must not be changed. It is shared for as long as someone keeps this pointer.
type Map[V comparable] struct{ Entries map[string]V }

// Table finds the Map that has given entries. The zero value is empty, and it is safe for concurrent use.
type Table[V comparable] struct {
	mu     sync.Mutex
	byHash map[uint64]weak.Pointer[Map[V]]
}

var seed = maphash.MakeSeed()

// Share returns a Map with those entries. The caller must not change them afterwards.
func (t *Table[V]) Share(entries map[string]V) *Map[V] {
	hash := hashOf(entries)
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.byHash[hash].Value(); known != nil && maps.Equal(known.Entries, entries) {
		return known
	}
	if t.byHash == nil {
		t.byHash = map[uint64]weak.Pointer[Map[V]]{}
	}
	shared := &Map[V]{entries}
	t.byHash[hash] = weak.Make(shared)
	runtime.AddCleanup(shared, t.forget, hash)
	return shared
}

// forget leaves a Map that has taken the hash since.
func (t *Table[V]) forget(hash uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byHash[hash].Value() == nil {
		delete(t.byHash, hash)
	}
}

// hashOf does not depend on the order of the entries.
func hashOf[V comparable](entries map[string]V) (hash uint64) {
	type entry struct {
		key   string
		value V
	}
	for key, value := range entries {
		hash += maphash.Comparable(seed, entry{key, value})
	}
	return hash
}
