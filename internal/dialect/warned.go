package dialect

import (
	"context"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce"
)

// maxWarnings bounds the warnings of one owner, in its status and as Events.
const maxWarnings = 10

// SpecWarnings reports the fields that have no effect, in the manifest of an owner that produces a Secret.
type SpecWarnings struct {
	Warnings []*problem.Problem
	// Success, unless empty, is how the caveat begins when there is no other.
	Success string
	// Shown is the message that status has now.
	Shown string
}

// Report calls report with the warnings as a caveat. Each gets an Event when it
// first enters status, so that neither a rotation nor a restart repeats it.
func (w SpecWarnings) Report(ctx context.Context, h *Host, outcome produce.Outcome, report func(produce.Outcome) (bool, error)) (changed bool, err error) {
	warnings := w.Warnings[:min(len(w.Warnings), maxWarnings)]
	if len(warnings) == 0 || outcome.Problem != nil {
		return report(outcome)
	}
	caveat := problem.Problem{Reason: problem.Doubtful, Message: w.Success}
	if outcome.Caveat != nil {
		caveat = *outcome.Caveat
	}
	caveat.Message = strings.TrimPrefix(caveat.Message+WarningSuffix(warnings), warningLead)
	outcome.Caveat = &caveat
	changed, err = report(outcome)
	for _, warning := range warnings {
		if changed && !strings.Contains(w.Shown, warning.Message) {
			h.Events.RecordOnce(ctx, outcome.Recipe.Reference(), event.Warning(string(warning.Reason), "%s", warning.Message))
		}
	}
	return changed, err
}
