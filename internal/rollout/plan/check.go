package plan

import (
	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
)

// Check says what would keep a workload from ever being restarted, as far as its manifest shows. The snapshot needs no inputs.
func Check(s Snapshot) (review problem.Review) {
	decision := Decide(s)
	review.Refuse(problem.From(decision.Err))
	review.Warn(decision.Warnings...)
	if !s.IsCovered() {
		return review
	}
	if _, invalid := s.window(); invalid != nil {
		review.Refuse(problem.Stall(problem.RestartHeld, "%s is invalid: %v", v1alpha1.AnnotationRestartWindow, invalid))
	}
	if s.Request.Fault != "" {
		review.Refuse(problem.Stall(problem.RestartHeld, "it would not be restarted, as %s", s.Request.Fault))
	}
	return review
}
