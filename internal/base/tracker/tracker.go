// Package tracker records who depends on what, so that a change wakes just those whom it concerns.
package tracker

import (
	"sync"

	"keyward.dev/keyward/internal/base/index"
)

// Tracker links dependents, such as owners, to their dependencies, such as the
// objects that they read. The zero value is empty, and safe for concurrent use.
//
// To miss no change, record a dependency before reading it.
type Tracker[Dependent, Dependency comparable] struct {
	mu           sync.Mutex
	dependencies index.Index[Dependent, Dependency]
	dependents   index.Index[Dependency, Dependent]
}

// Add gives dependent more dependencies.
func (t *Tracker[Dependent, Dependency]) Add(dependent Dependent, dependencies ...Dependency) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.add(dependent, dependencies)
}

// Set replaces all of dependent's dependencies. With none, dependent is forgotten.
func (t *Tracker[Dependent, Dependency]) Set(dependent Dependent, dependencies ...Dependency) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for dependency := range t.dependencies[dependent] {
		t.dependents.Remove(dependency, dependent)
	}
	delete(t.dependencies, dependent)
	t.add(dependent, dependencies)
}

// Forget removes all of dependent's dependencies.
func (t *Tracker[Dependent, Dependency]) Forget(dependent Dependent) { t.Set(dependent) }

// Dependents returns those that depend on dependency, in no order.
func (t *Tracker[Dependent, Dependency]) Dependents(dependency Dependency) []Dependent {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dependents[dependency].UnsortedList()
}

// IsDependedOn reports whether any depends on dependency.
func (t *Tracker[Dependent, Dependency]) IsDependedOn(dependency Dependency) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.dependents[dependency]) > 0
}

// Dependencies returns what dependent depends on, in no order.
func (t *Tracker[Dependent, Dependency]) Dependencies(dependent Dependent) []Dependency {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dependencies[dependent].UnsortedList()
}

// Has reports whether dependent depends on dependency.
func (t *Tracker[Dependent, Dependency]) Has(dependent Dependent, dependency Dependency) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dependencies[dependent].Has(dependency)
}

func (t *Tracker[Dependent, Dependency]) add(dependent Dependent, dependencies []Dependency) {
	if t.dependencies == nil {
		t.dependencies, t.dependents = index.Index[Dependent, Dependency]{}, index.Index[Dependency, Dependent]{}
	}
	for _, dependency := range dependencies {
		t.dependencies.Add(dependent, dependency)
		t.dependents.Add(dependency, dependent)
	}
}
