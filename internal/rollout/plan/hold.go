package plan

import (
	"fmt"
	"time"

	"keyward.dev/keyward/api/v1alpha1"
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
	case s.Workload.Paused:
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

// window returns the workload's own window, or else the controller's.
func (s Snapshot) window() (window Window, err error) {
	text, hasOwn := s.Workload.GetAnnotations()[v1alpha1.AnnotationRestartWindow]
	if !hasOwn {
		return s.Window, nil
	}
	err = window.Set(text)
	return window, err
}
