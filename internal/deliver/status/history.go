package status

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
)

// ProgressInterval is how long copies may be behind before status says so, and
// says so again. A change that is delivered sooner needs no status write at all.
const ProgressInterval = time.Second

// History is what has happened to one route since its last report. It is not safe for concurrent use.
type History struct {
	// behindSince is when a target was first found to need a write, or when progress was
	// last reported. It is zero once no target is pending.
	behindSince time.Time
	// hasChanged says that the source or the spec has, since no target was last pending.
	hasChanged bool
	repaired   sets.Set[kube.Ref]
	refused    *problem.Problem
}

// NoteChange says that the route's source or spec has changed.
func (h *History) NoteChange() { h.hasChanged = true }

// NoteBehind says that a target needs a write, and reports whether it is the first.
func (h *History) NoteBehind(now time.Time) (isFirst bool) {
	isFirst = h.behindSince.IsZero()
	if isFirst {
		h.behindSince = now
	}
	return isFirst
}

// NoteRepair says that a target has been restored.
func (h *History) NoteRepair(target kube.Ref) {
	if h.repaired == nil {
		h.repaired = sets.New[kube.Ref]()
	}
	h.repaired.Insert(target)
}

// NoteReport keeps a report's error if it is one for users, until a report succeeds.
func (h *History) NoteReport(err error) {
	if cause, isForUsers := errors.AsType[*problem.Problem](err); isForUsers || err == nil {
		h.refused = cause
	}
}

// Timing says when a route is to be reported on.
type Timing struct {
	IsDue bool
	// NeedsTimer says that time alone will make another report due. Otherwise an event
	// brings the next, since thousands of routes can be waiting at once.
	NeedsTimer bool
}

// Timing says whether a report is due. Targets that are only being checked, as after a restart, do not make one due.
func (h *History) Timing(progress targets.Progress, now time.Time) Timing {
	if h.hasChanged && slices.ContainsFunc(progress.Members, targets.MemberState.IsConnecting) {
		h.NoteBehind(now)
	}
	switch {
	case !IsProgressing(progress):
		return Timing{IsDue: true}
	case h.behindSince.IsZero():
		return Timing{}
	}
	return Timing{IsDue: now.Sub(h.behindSince) >= ProgressInterval, NeedsTimer: true}
}

// Take begins a report that is due. It returns the targets that have been repaired since
// the last one, in order, and what the last one could not store.
func (h *History) Take(progress targets.Progress, now time.Time) (repaired []kube.Ref, refused *problem.Problem) {
	if IsProgressing(progress) {
		h.behindSince = now
	} else {
		h.behindSince = time.Time{}
		h.hasChanged = false
	}
	repaired = h.repaired.UnsortedList()
	h.repaired = nil
	slices.SortFunc(repaired, ByPath)
	return repaired, h.refused
}
