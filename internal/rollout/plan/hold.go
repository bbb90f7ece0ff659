package plan

import (
	"fmt"
	"time"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/rollout/workload"
)

// hold is why a rollout may not begin.
type hold struct {
	lag   Lag
	cause string
	// until, unless zero, is when the hold ends by itself.
	until time.Time
}

// hold returns nil if nothing about the workload keeps a rollout from beginning.
func (s Snapshot) hold(c comparison) *hold {
	window, invalid := s.window()
	switch {
	case s.Request.Fault != "":
		return &hold{lag: Failed, cause: s.Request.Fault}
	case s.Workload.Paused && s.Workload.Ref.Kind == workload.CronJob:
		return &hold{lag: Paused, cause: "it is suspended; resume it"}
	case s.Workload.ForbidsTwoJobs && (s.Workload.RunsScheduledJob || s.RunsOurJob):
		return &hold{lag: WaitsForItsJob, cause: "one of its Jobs is running, and its concurrencyPolicy forbids a second", until: s.Now.Add(poll)}
	case s.Workload.Paused && !s.endsPause():
		return &hold{lag: Paused, cause: "it is paused; resume it"}
	case len(c.missing) > 0:
		return &hold{lag: LacksInput, cause: fmt.Sprintf("new pods could not start without %s; create that", c.missing[0])}
	case invalid != nil:
		return &hold{lag: HasInvalidWindow, cause: fmt.Sprintf("%s is invalid: %v", v1alpha1.AnnotationRestartWindow, invalid)}
	}
	// With the strategy OnDelete a new template replaces no pod, so it need not wait.
	if opens := window.Opens(s.Now); opens.After(s.Now) && !s.Workload.OnDelete {
		return &hold{lag: WaitsForWindow, cause: "its window opens at " + opens.UTC().Format(time.RFC3339), until: opens}
	}
	return nil
}

// holdForOrder returns nil unless a workload that this one names has yet to roll.
func (s Snapshot) holdForOrder() *hold {
	if s.Order == nil || len(s.Order.WaitsFor) == 0 {
		return nil
	}
	cause := fmt.Sprintf("%s has yet to roll, and comes first by %s", s.Order.WaitsFor[0], v1alpha1.AnnotationRestartAfter)
	return &hold{lag: WaitsForOthers, cause: cause, until: s.Now.Add(poll)}
}

// holdForSlot names no other workload, since that may be another tenant's.
func (s Snapshot) holdForSlot() *hold {
	cause := fmt.Sprintf("it waits for its turn among other rollouts, of which --restart-limit allows %d at once; namespaces take turns, and a rollout keeps its slot for at most %v", s.Limit, s.Timeout)
	return &hold{lag: WaitsForSlot, cause: cause, until: s.Slot.RetryAt}
}

func (s Snapshot) report(d *Decision, h *hold) {
	d.Progress.Lag = h.lag
	d.Problem = problem.Wait(problem.RestartHeld, "%s is not restarted yet, as %s", s.Workload.Ref, h.cause)
	d.wakeAt(h.until)
}

// window returns the workload's own window, or else the controller's.
func (s Snapshot) window() (window Window, err error) {
	text, hasOwn := s.Workload.GetAnnotations()[v1alpha1.AnnotationRestartWindow]
	if !hasOwn {
		return s.Window, nil
	}
	err = window.Set(text)
	return window, err
}
