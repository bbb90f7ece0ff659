package tracker

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// maxListed is how many links of one key are kept in a list. Most keys have one or
// two, and even the smallest map has room for eight, which for our long keys is a kilobyte.
const maxListed = 8

// links has a set of values for each key. The zero value is empty.
type links[K, V comparable] struct {
	// A key is in at most one of these.
	few  map[K][]V
	many map[K]sets.Set[V]
}

func (l *links[K, V]) add(key K, value V) {
	if l.few == nil {
		l.few, l.many = map[K][]V{}, map[K]sets.Set[V]{}
	}
	switch listed := l.few[key]; {
	case l.many[key] != nil:
		l.many[key].Insert(value)
	case slices.Contains(listed, value):
	case len(listed) < maxListed:
		l.few[key] = append(listed, value)
	default:
		l.many[key] = sets.New(listed...).Insert(value)
		delete(l.few, key)
	}
}

func (l *links[K, V]) remove(key K, value V) {
	l.many[key].Delete(value)
	if i := slices.Index(l.few[key], value); i >= 0 {
		l.few[key] = slices.Delete(l.few[key], i, i+1)
	}
	if l.count(key) == 0 {
		l.forget(key)
	}
}

func (l *links[K, V]) forget(key K) {
	delete(l.few, key)
	delete(l.many, key)
}

func (l *links[K, V]) count(key K) int { return len(l.few[key]) + len(l.many[key]) }

func (l *links[K, V]) has(key K, value V) bool {
	return l.many[key].Has(value) || slices.Contains(l.few[key], value)
}

// of returns a copy, in no order.
func (l *links[K, V]) of(key K) []V { return append(l.many[key].UnsortedList(), l.few[key]...) }
