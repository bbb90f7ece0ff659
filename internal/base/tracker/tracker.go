// Package tracker records who depends on what, so that a change wakes just those whom it concerns.
package tracker

import "sync"

// Tracker links dependents, such as owners, to their dependencies, such as the
// objects that they read. The zero value is empty, and safe for concurrent use.
//
// To miss no change, record a dependency before reading it.
type Tracker[Dependent, Dependency comparable] struct {
	mu           sync.Mutex
	dependencies links[Dependent, Dependency]
	dependents   links[Dependency, Dependent]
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
	for _, dependency := range t.dependencies.of(dependent) {
		t.dependents.remove(dependency, dependent)
	}
	t.dependencies.forget(dependent)
	t.add(dependent, dependencies)
}

// Forget removes all of dependent's dependencies.
func (t *Tracker[Dependent, Dependency]) Forget(dependent Dependent) { t.Set(dependent) }

// Dependents returns those that depend on dependency, in no order.
func (t *Tracker[Dependent, Dependency]) Dependents(dependency Dependency) []Dependent {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dependents.of(dependency)
}

// IsDependedOn reports whether any depends on dependency.
func (t *Tracker[Dependent, Dependency]) IsDependedOn(dependency Dependency) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dependents.count(dependency) > 0
}

// Dependencies returns what dependent depends on, in no order.
func (t *Tracker[Dependent, Dependency]) Dependencies(dependent Dependent) []Dependency {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dependencies.of(dependent)
}

// Has reports whether dependent depends on dependency.
func (t *Tracker[Dependent, Dependency]) Has(dependent Dependent, dependency Dependency) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dependencies.has(dependent, dependency)
}

func (t *Tracker[Dependent, Dependency]) add(dependent Dependent, dependencies []Dependency) {
	for _, dependency := range dependencies {
		t.dependencies.add(dependent, dependency)
		t.dependents.add(dependency, dependent)
	}
}
