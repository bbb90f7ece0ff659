package deliver

import (
	"context"
	"fmt"
	"sync"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/deliver/status"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

// reportDebounce lets a burst of outcomes become one status write.
const reportDebounce = 25 * time.Millisecond

// history is what the engine keeps for the reports on one route.
type history struct {
	mu sync.Mutex
	status.History
	// missing is the last report's count of the targets that have no job.
	missing status.Counts

	// announced is used only by the route's own report job, and so needs no lock.
	announced event.Announced
}

// withHistory calls use under the lock of an owner's history, if it has a route. use may call the index.
func (e *Engine) withHistory(owner owned.Owner, use func(*history)) {
	if h := e.histories.get(owner); h != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		use(h)
	}
}

// noteChange says that a route's source or spec has changed. route may be nil.
func (e *Engine) noteChange(route *Route) {
	if route == nil {
		return
	}
	e.withHistory(route.Owner, func(h *history) { h.NoteChange() })
	// A job may wait long for its turn at a slow namespace or store, and status must not say Ready meanwhile.
	if e.isRunning.Load() {
		e.noteBehind(route.Owner)
	}
}

// noteBehind says that one of owner's targets needs a write. Its status says so if that takes long.
func (e *Engine) noteBehind(owner owned.Owner) {
	e.withHistory(owner, func(h *history) {
		if h.NoteBehind(e.Clock.Now()) {
			e.reports.AddAfter(status.ProgressInterval, owner)
		}
	})
}

func (e *Engine) noteRepair(owner owned.Owner, target kube.Ref) {
	e.withHistory(owner, func(h *history) { h.NoteRepair(target) })
}

// RefreshStatus says that owner's status may no longer be what was reported. Our own write of
// that status brings this call too, so it does not cut short the back-off of a report that fails.
func (e *Engine) RefreshStatus(owner owned.Owner) { e.reports.AddUnlessBackingOff(queue.Bulk, owner) }

// dueReport is what a report starts from.
type dueReport struct {
	history  *history
	state    targets.State
	repaired []kube.Ref
	refused  *problem.Problem
}

// beginReport returns nil if it is too early to say anything of a route.
func (e *Engine) beginReport(owner owned.Owner) (due *dueReport) {
	e.withHistory(owner, func(h *history) {
		now := e.Clock.Now()
		isDue := func(progress targets.Progress) bool {
			timing := h.Timing(progress, now)
			if timing.NeedsTimer {
				e.reports.AddAfter(status.ProgressInterval/2, owner)
			}
			return timing.IsDue
		}
		// The state of a large route takes a while to copy, so its progress is looked at first.
		if progress, found := e.index.Progress(owner); !found || !isDue(progress) {
			return
		}
		if state, found := e.index.State(owner); found && isDue(state.Progress) {
			due = &dueReport{history: h, state: state}
			due.repaired, due.refused = h.Take(state.Progress, now)
		}
	})
	return due
}

// report is the job that shows one route's status.
func (e *Engine) report(ctx context.Context, owner owned.Owner) error {
	due := e.beginReport(owner)
	if due == nil {
		return nil
	}
	route := due.state.Route
	e.recordRepairs(ctx, route, due.repaired)

	supply := e.ownSupplyOf(ctx, route)
	summary := status.Summarize(due.state, supply, due.refused)
	if !summary.Progressing {
		var err error
		summary.Warnings, err = e.warningsOf(ctx, due.state, supply)
		if err != nil {
			return fmt.Errorf("reviewing %s: %w", owner, err)
		}
		e.warnSourceOfPull(ctx, summary.Status)
	}

	changed, err := e.dialects[owner.API].Report(ctx, summary.Status)
	e.withHistory(owner, func(h *history) {
		h.NoteReport(err)
		h.missing = summary.Missing
	})
	// A report can fail after it has written status. Its retry will then find nothing to change, so the Events are recorded now.
	if !summary.Progressing && (err == nil || changed) {
		e.Events.Announce(ctx, route.Reference(), &due.history.announced, changed, problemsOf(summary)...)
	}
	switch {
	case err != nil:
		return fmt.Errorf("reporting on %s: %w", owner, err)
	case summary.Refused != nil:
		// The refusal is over, and status still names it.
		e.reports.AddAfter(reportDebounce, owner)
	}
	if supply.Problem != nil && supply.Problem.Class == problem.Transient {
		return supply.Problem
	}
	return nil
}

func (e *Engine) recordRepairs(ctx context.Context, route *Route, repaired []kube.Ref) {
	if len(repaired) == 0 {
		return
	}
	var locations []string
	for _, target := range repaired {
		locations = append(locations, target.Location())
	}
	e.Events.Record(ctx, route.Reference(), event.Normal("Repaired", "Restored the content of %s, which had been edited or deleted", problem.List(locations, status.MaxListed)))
}

func problemsOf(summary status.Summary) []*problem.Problem {
	problems := append([]*problem.Problem{summary.Problem}, summary.Warnings...)
	for _, failure := range summary.Announced {
		problems = append(problems, failure.Problem)
	}
	return problems
}
