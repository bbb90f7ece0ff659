package model

import (
	"fmt"
	"maps"
	"slices"
)

// set holds values that need not be comparable, by how they print.
type set[T any] map[string]T

func setOf[T any](values ...T) set[T] {
	s := set[T]{}
	for _, value := range values {
		s.add(value)
	}
	return s
}

func (s set[T]) add(value T) (added bool) {
	key := fmt.Sprint(value)
	_, present := s[key]
	s[key] = value
	return !present
}

func (s set[T]) has(value T) bool {
	_, present := s[fmt.Sprint(value)]
	return present
}

func (s set[T]) sorted() (values []T) {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		values = append(values, s[key])
	}
	return values
}

func (s set[T]) where(keep func(T) bool) set[T] {
	kept := maps.Clone(s)
	maps.DeleteFunc(kept, func(_ string, value T) bool { return !keep(value) })
	return kept
}

func (s set[T]) mapped(change func(T) T) set[T] {
	changed := set[T]{}
	for _, value := range s {
		changed.add(change(value))
	}
	return changed
}

func same[T any](a, b T) bool { return fmt.Sprint(a) == fmt.Sprint(b) }
