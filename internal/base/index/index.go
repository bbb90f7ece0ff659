// Package index has the one-to-many maps that turn an event into the work it
// causes without a scan.
package index

import "k8s.io/apimachinery/pkg/util/sets"

// Index maps each key to a set of values, and forgets keys that have none.
// It is not safe for concurrent use.
type Index[K, V comparable] map[K]sets.Set[V]

// Add puts value under key.
func (x Index[K, V]) Add(key K, value V) {
	if x[key] == nil {
		x[key] = sets.New[V]()
	}
	x[key].Insert(value)
}

// Remove takes value from under key.
func (x Index[K, V]) Remove(key K, value V) {
	delete(x[key], value)
	if len(x[key]) == 0 {
		delete(x, key)
	}
}
