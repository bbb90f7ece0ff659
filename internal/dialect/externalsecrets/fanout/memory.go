package fanout

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/problem"
)

// memory is what this process knows of the parents beyond the cache. The zero value is ready to use.
type memory struct {
	mu       sync.Mutex
	byParent map[string]*parentMemory
}

type parentMemory struct {
	childName string
	// pendingSince is zero unless some child has been pending since then.
	pendingSince time.Time
	attempts     map[client.ObjectKey]attempt
}

// attempt is the last try at writing one child.
type attempt struct {
	// goal differs whenever the parent asks for something else.
	goal    string
	failure *problem.Problem
	// written is the resourceVersion of the last write. Admission may have changed that version, and another write would not help.
	written string
	// writes counts those for this goal that have followed each other closely, and lastWrite is the time of the last.
	writes    int
	lastWrite time.Time
}

func (m *memory) addParent(name, childName string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byParent == nil {
		m.byParent = map[string]*parentMemory{}
	}
	if m.byParent[name] == nil {
		m.byParent[name] = &parentMemory{attempts: map[client.ObjectKey]attempt{}}
	}
	m.byParent[name].childName = childName
}

func (m *memory) forgetParent(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byParent, name)
}

func (m *memory) parents() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.byParent))
}

func (m *memory) parentsThatWant(childName string) (names []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, remembered := range m.byParent {
		if remembered.childName == childName {
			names = append(names, name)
		}
	}
	return names
}

// with calls use under the lock, unless the parent has gone.
func (m *memory) with(parent string, use func(*parentMemory)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if remembered := m.byParent[parent]; remembered != nil {
		use(remembered)
	}
}

// lastAttempt is a new one if there has been none for that goal.
func (m *memory) lastAttempt(j job, goal string) attempt {
	last := attempt{goal: goal}
	m.with(j.parent, func(remembered *parentMemory) {
		if found := remembered.attempts[j.child]; found.goal == goal {
			last = found
		}
	})
	return last
}

func (m *memory) setAttempt(j job, last attempt) {
	m.with(j.parent, func(remembered *parentMemory) { remembered.attempts[j.child] = last })
}

// keepAttempts forgets those of all other children.
func (m *memory) keepAttempts(parent string, children sets.Set[client.ObjectKey]) {
	m.with(parent, func(remembered *parentMemory) {
		maps.DeleteFunc(remembered.attempts, func(child client.ObjectKey, _ attempt) bool { return !children.Has(child) })
	})
}

// notePending returns since when the parent has had pending children, or zero if it has none.
func (m *memory) notePending(parent string, hasPending bool, now time.Time) (since time.Time) {
	m.with(parent, func(remembered *parentMemory) {
		switch {
		case !hasPending:
			remembered.pendingSince = time.Time{}
		case remembered.pendingSince.IsZero():
			remembered.pendingSince = now
		}
		since = remembered.pendingSince
	})
	return since
}
