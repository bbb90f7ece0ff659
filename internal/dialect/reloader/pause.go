package reloader

import (
	"errors"
	"fmt"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/workload"
)

// pause is what a Deployment's annotations say about pausing. Keyward never pauses one: it delays its own write.
type pause struct {
	period time.Duration
	// fault, unless empty, says that the period is invalid.
	fault          string
	leftByReloader *plan.Pause
	warnings       []*problem.Problem
}

func (a *annotationNames) pauseOf(w *workload.Workload) (p pause) {
	if w.Ref.Kind != workload.Deployment {
		return p
	}
	if text, isSet := w.GetAnnotations()[a.pausePeriod]; isSet {
		period, err := time.ParseDuration(text)
		if err != nil || period < 0 {
			p.fault = fmt.Sprintf("%s is %.40q, which is no length of time; write one such as 5m", a.pausePeriod, text)
			p.warnings = append(p.warnings, problem.Stall(problem.Doubtful, "%s. Nothing is restarted until then", p.fault))
			return p
		}
		p.period = period
	}
	text, isSet := w.GetAnnotations()[a.pausedAt]
	pausedAt, err := time.Parse(time.RFC3339, text)
	switch {
	case !isSet:
	case !w.Paused:
		p.warnings = dialect.Doubts(a.pausedAt, errors.New("it is left from an earlier pause; remove it, or your next pause is taken for Reloader's and ended"))
	case err != nil:
		p.warnings = dialect.Doubts(a.pausedAt, errors.New("it is not a time in RFC 3339, so the Deployment stays paused; resume it, and remove the annotation"))
	default:
		p.leftByReloader = &plan.Pause{Until: pausedAt.Add(p.period), Annotation: a.pausedAt}
	}
	return p
}
