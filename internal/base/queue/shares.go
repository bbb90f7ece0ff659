package queue

import (
	"container/list"
	"time"
)

// favoured is the priority that goes first at each turn, over and over. If the highest always
// did, one tenant's stream of small edits would keep another's fan-out waiting for ever.
var favoured = [...]Priority{Prompt, Prompt, Bulk, Prompt, Prompt, Bulk, Prompt, Retry, Routine}

// turn is a key as it waits or runs.
type turn[K comparable] struct {
	key K
	request
	group string
	// since is when the key began to wait, or to run.
	since time.Time
	// position is its element of a line. It is nil unless the key is waiting.
	position *list.Element
}

func (t *turn[K]) isWaiting() bool { return t.position != nil }

// shares decides which waiting key starts next. It is not safe for concurrent use.
type shares[K comparable] struct {
	workers, tenantLimit, groupLimit int

	// lines has the waiting keys by priority, tenant and group, each line in order of arrival.
	lines    [Prompt + 1]ring[ring[list.List]]
	waiting  [Prompt + 1]int
	waitsFor counter

	running         map[*turn[K]]struct{}
	runsFor, runsIn counter
	turnsTaken      int
}

func newShares[K comparable](workers, tenantLimit, groupLimit int) *shares[K] {
	return &shares[K]{
		workers: workers, tenantLimit: tenantLimit, groupLimit: groupLimit,
		waitsFor: counter{}, running: map[*turn[K]]struct{}{}, runsFor: counter{}, runsIn: counter{},
	}
}

func (s *shares[K]) enqueue(t *turn[K]) {
	t.position = s.lines[t.priority].get(t.tenant).get(t.group).PushBack(t)
	s.waiting[t.priority]++
	s.waitsFor.add(t.tenant, 1)
}

func (s *shares[K]) dequeue(t *turn[K]) {
	tenants := &s.lines[t.priority]
	groups := tenants.get(t.tenant)
	line := groups.get(t.group)
	line.Remove(t.position)
	if line.Len() == 0 {
		groups.remove(t.group)
	}
	if groups.isEmpty() {
		tenants.remove(t.tenant)
	}
	t.position = nil
	s.waiting[t.priority]--
	s.waitsFor.add(t.tenant, -1)
}

// isSooner reports whether a waiting key should move to the line of another request.
// A key that two tenants want must not wait in the line of the busier one.
func (s *shares[K]) isSooner(wanted, present request) bool {
	if wanted.priority != present.priority {
		return wanted.priority > present.priority
	}
	return s.waitsFor[wanted.tenant] < s.waitsFor[present.tenant]
}

func (s *shares[K]) hasRoomFor(t *turn[K]) bool {
	return s.tenantHasRoom(t.tenant) && s.groupHasRoom(t.tenant, t.group)
}

func (s *shares[K]) tenantHasRoom(tenant string) bool {
	free := s.workers - len(s.running)
	if s.runsFor[tenant] == 0 {
		return free > 0
	}
	return s.runsFor[tenant] < s.tenantLimit && free > s.workers/4
}

// groupHasRoom keeps the last quarter of a tenant's share for groups that have no job running.
// So a few groups that hang do not hold up what the same tenant does for the others.
func (s *shares[K]) groupHasRoom(tenant, group string) bool {
	if s.groupLimit == 0 || s.runsIn[group] == 0 {
		return true
	}
	return s.runsIn[group] < s.groupLimit && s.runsFor[tenant] < s.tenantLimit-s.tenantLimit/4
}

// start gives a worker to the key whose turn it is, and returns that. It returns nil if none may start.
func (s *shares[K]) start() *turn[K] {
	if len(s.running) >= s.workers {
		return nil
	}
	for _, priority := range [...]Priority{favoured[s.turnsTaken%len(favoured)], Prompt, Bulk, Retry, Routine} {
		t := s.firstAt(priority)
		if t == nil {
			continue
		}
		s.lines[priority].get(t.tenant).moveToBack(t.group)
		s.lines[priority].moveToBack(t.tenant)
		s.dequeue(t)
		s.running[t] = struct{}{}
		s.runsFor.add(t.tenant, 1)
		s.runsIn.add(t.group, 1)
		s.turnsTaken++
		return t
	}
	return nil
}

// firstAt returns the first key of that priority whose tenant and group both have room, or nil.
func (s *shares[K]) firstAt(priority Priority) *turn[K] {
	for tenant, groups := range s.lines[priority].all() {
		if !s.tenantHasRoom(tenant) {
			continue
		}
		for group, line := range groups.all() {
			if s.groupHasRoom(tenant, group) {
				return line.Front().Value.(*turn[K])
			}
		}
	}
	return nil
}

func (s *shares[K]) finish(t *turn[K]) {
	delete(s.running, t)
	s.runsFor.add(t.tenant, -1)
	s.runsIn.add(t.group, -1)
}

// counter counts by name, and forgets the names that reach zero.
type counter map[string]int

func (c counter) add(name string, amount int) {
	c[name] += amount
	if c[name] == 0 {
		delete(c, name)
	}
}
