package plan

import (
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	// holdTime is how long a repair of our annotations must last to count as having held.
	holdTime = 5 * time.Second
	// fightLength is how many undone repairs in a row show a fight with another controller. A person or a sync causes fewer.
	fightLength = 10
	// longestPause spaces the repairs during a long fight.
	longestPause = 30 * time.Second
)

// repairs counts the writes that have put our annotations back, and have not held.
type repairs struct {
	streak int
	last   time.Time
}

// next is the earliest time for another.
func (r repairs) next() time.Time {
	if r.streak < fightLength {
		return r.last
	}
	const mostDoublings = 5
	return r.last.Add(min(time.Second<<min(r.streak-fightLength, mostDoublings), longestPause))
}

// countUntil is when the repairs so far will have held, and are forgotten.
func (r repairs) countUntil() time.Time { return r.next().Add(holdTime) }

// ForSuccessor returns what matters to a new workload of the same name, and until when. Some tools replace a workload by deleting it.
func (m Memory) ForSuccessor() (Memory, time.Time) {
	return Memory{repairs: m.repairs}, m.repairs.countUntil()
}

// isRepair reports whether a write, which may be nil, is one that another tool could undo and so cause again.
func (s Snapshot) isRepair(write *Write) bool {
	if write == nil {
		return false
	}
	lacksTrueMarker := s.goesByMemory() || s.storedMarker().ID != write.Marker.ID
	return lacksTrueMarker || write.Stamp != "" || write.EndsPause
}

// paceRepairs keeps the repairs from becoming a loop with a tool that replaces the workload whenever it differs.
// The marker in memory serves meanwhile, and the write that begins a rollout never waits.
func (s Snapshot) paceRepairs(d *Decision) {
	r := &d.Memory.repairs
	isRepair := s.isRepair(d.Write)
	if !s.Now.Before(r.countUntil()) {
		*r = repairs{}
	}
	switch {
	case isRepair && s.Now.Before(r.next()):
		d.Memory.Marker = d.Write.Marker
		d.Write = nil
		d.wakeAt(r.next())
	case isRepair && d.Need == NeedNothing:
		*r = repairs{streak: r.streak + 1, last: s.Now}
	}
	if r.streak < fightLength {
		return
	}
	d.wakeAt(r.countUntil())
	d.Warnings = append(d.Warnings, problem.Wait(problem.Contended,
		"something keeps removing or changing Keyward's annotations on %s, so they are put back less and less often; have that tool ignore %s and %s",
		s.Workload.Ref, MarkerAnnotation, workload.StampAnnotation))
}
