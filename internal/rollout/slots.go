package rollout

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/plan"
)

// slots keeps the rollouts in progress within Settings.Limit, and shares that out among tenants.
//
// A rollout takes minutes and cannot be interrupted. So the last free slot is kept for a tenant
// that has none, and each slot that becomes free goes to the waiting tenant that holds fewest.
type slots struct {
	limit   int
	timeout time.Duration
	clock   clock.PassiveClock
	// wake is called for a workload that gets a slot while it is waiting.
	wake func(kube.Ref)

	mu sync.Mutex
	// workloads has all that have opted in, by tenant.
	workloads index.Index[string, kube.Ref]
	held      map[kube.Ref]slot
	// waiting has the number of each workload's request, and lastGrant that of each tenant's latest slot.
	waiting   map[kube.Ref]int
	lastGrant map[string]int
	counter   int

	// A new leader does not know who was waiting. So a tenant whose last turn was under the former
	// leader gets no slot while another tenant's workload is undecided, until decisionDeadline.
	hadLastTurn      sets.Set[string]
	undecided        index.Index[string, kube.Ref]
	decisionDeadline time.Time
}

type slot struct {
	expires time.Time
	// inUse is false until the rollout has begun.
	inUse bool
}

func newSlots(settings Settings, clock clock.PassiveClock, wake func(kube.Ref)) *slots {
	return &slots{
		limit: settings.Limit, timeout: settings.Timeout, clock: clock, wake: wake,
		workloads: index.Index[string, kube.Ref]{},
		held:      map[kube.Ref]slot{},
		waiting:   map[kube.Ref]int{},
		lastGrant: map[string]int{},

		hadLastTurn: sets.New[string](),
		undecided:   index.Index[string, kube.Ref]{},
	}
}

// awaitDecisions counts every workload as undecided, for at most that long.
func (s *slots) awaitDecisions(longest time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.decisionDeadline = s.clock.Now().Add(longest)
	for tenant, workloads := range s.workloads {
		s.undecided[tenant] = workloads.Clone()
	}
}

// decided notes that a workload has asked for a slot, or is known to need none for now.
func (s *slots) decided(ref kube.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.undecided[ref.Tenant()].Has(ref) {
		s.undecided.Remove(ref.Tenant(), ref)
		s.grantAndWake()
	}
}

// add notes a workload that has opted in.
func (s *slots) add(ref kube.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.workloads.Add(ref.Tenant(), ref)
}

// remove forgets a workload.
func (s *slots) remove(ref kube.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.workloads.Remove(ref.Tenant(), ref)
	if len(s.workloads[ref.Tenant()]) == 0 {
		delete(s.lastGrant, ref.Tenant())
	}
	s.undecided.Remove(ref.Tenant(), ref)
	delete(s.waiting, ref)
	delete(s.held, ref)
	s.grantAndWake()
}

// request gives a workload a slot, or has it wait for one. Follow it with begin or withdraw.
func (s *slots) request(ref kube.Ref) plan.Slot {
	if s.limit == 0 {
		return plan.Slot{Granted: true}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expire()
	if !s.holds(ref) && s.waiting[ref] == 0 {
		s.waiting[ref] = s.next()
	}
	for _, granted := range s.grant() {
		// The caller's job is running. To wake it would cut its back-off short if its write fails.
		if granted != ref {
			s.wake(granted)
		}
	}
	if s.holds(ref) {
		return plan.Slot{Granted: true}
	}
	if s.yields(ref) || len(s.held) == 0 {
		return plan.Slot{RetryAt: s.decisionDeadline}
	}
	first := slices.MinFunc(slices.Collect(maps.Values(s.held)), func(a, b slot) int { return a.expires.Compare(b.expires) })
	return plan.Slot{RetryAt: first.expires}
}

// withdraw takes back a request, and frees a slot that was granted but not used.
func (s *slots) withdraw(ref kube.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.waiting, ref)
	if s.holds(ref) && !s.held[ref].inUse {
		delete(s.held, ref)
		s.grantAndWake()
	}
}

// begin counts a rollout that has just begun. A later change during the same rollout does not extend it.
func (s *slots) begin(ref kube.Ref, began time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limit > 0 && !s.held[ref].inUse {
		s.held[ref] = slot{expires: began.Add(s.timeout), inUse: true}
	}
}

// restore counts a rollout of which only a marker tells. A tenant can write any marker, so it gets
// no more slots by that than it could have been granted, and none for longer.
func (s *slots) restore(ref kube.Ref, began time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	most := s.limit
	if len(s.workloads) > 1 {
		most = max(1, s.limit-1)
	}
	now := s.clock.Now()
	if began.After(now) {
		began = now
	}
	expires := began.Add(s.timeout)
	s.hadLastTurn.Insert(ref.Tenant())
	s.lastGrant[ref.Tenant()] = s.next()
	if s.limit > 0 && now.Before(expires) && s.countByTenant()[ref.Tenant()] < most {
		s.held[ref] = slot{expires: expires, inUse: true}
	}
}

// finish frees the slot of a rollout that is over or stuck.
func (s *slots) finish(ref kube.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[ref].inUse {
		delete(s.held, ref)
		s.grantAndWake()
	}
}

// The methods below need the lock.

func (s *slots) holds(ref kube.Ref) bool {
	_, holds := s.held[ref]
	return holds
}

// yields reports whether a workload must let other tenants ask first.
func (s *slots) yields(ref kube.Ref) bool {
	otherTenants := len(s.undecided)
	if _, isUndecided := s.undecided[ref.Tenant()]; isUndecided {
		otherTenants--
	}
	return otherTenants > 0 && s.hadLastTurn.Has(ref.Tenant()) && s.clock.Now().Before(s.decisionDeadline)
}

func (s *slots) countByTenant() map[string]int {
	heldBy := map[string]int{}
	for ref := range s.held {
		heldBy[ref.Tenant()]++
	}
	return heldBy
}

func (s *slots) next() int {
	s.counter++
	return s.counter
}

func (s *slots) expire() {
	now := s.clock.Now()
	maps.DeleteFunc(s.held, func(_ kube.Ref, held slot) bool { return !now.Before(held.expires) })
}

func (s *slots) grantAndWake() {
	for _, ref := range s.grant() {
		s.wake(ref)
	}
}

// grant hands the free slots to waiting workloads, and returns those.
func (s *slots) grant() (granted []kube.Ref) {
	for len(s.held) < s.limit && len(s.waiting) > 0 {
		heldBy := s.countByTenant()
		candidates := slices.DeleteFunc(slices.Collect(maps.Keys(s.waiting)), s.yields)
		if len(candidates) == 0 || s.keepsLastSlot(heldBy, candidates) {
			break
		}
		ref := slices.MinFunc(candidates, func(a, b kube.Ref) int {
			return cmp.Or(
				cmp.Compare(heldBy[a.Tenant()], heldBy[b.Tenant()]),
				cmp.Compare(s.lastGrant[a.Tenant()], s.lastGrant[b.Tenant()]),
				cmp.Compare(s.waiting[a], s.waiting[b]),
			)
		})
		delete(s.waiting, ref)
		s.held[ref] = slot{expires: s.clock.Now().Add(s.timeout)}
		s.lastGrant[ref.Tenant()] = s.next()
		granted = append(granted, ref)
	}
	return granted
}

// keepsLastSlot reports whether one slot is left, and must stay free for a tenant that is not waiting yet.
func (s *slots) keepsLastSlot(heldBy map[string]int, candidates []kube.Ref) bool {
	isLast := len(s.held) == s.limit-1
	everyTenantHasOne := len(heldBy) == len(s.workloads)
	if !isLast || everyTenantHasOne {
		return false
	}
	return !slices.ContainsFunc(candidates, func(ref kube.Ref) bool { return heldBy[ref.Tenant()] == 0 })
}
