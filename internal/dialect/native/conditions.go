package native

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
)

// setReady makes status say that all is well, or else what p says.
func setReady(status *v1alpha1.Status, generation int64, p *problem.Problem, reason, message string) {
	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: reason, Message: message, ObservedGeneration: generation}
	if p != nil {
		ready.Status = metav1.ConditionFalse
		ready.Reason = string(p.Reason)
		ready.Message = p.Message
	}
	status.ObservedGeneration = generation
	meta.SetStatusCondition(&status.Conditions, ready)

	if p == nil || p.Class != problem.Stalled {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionStalled)
		return
	}
	stalled := ready
	stalled.Type = v1alpha1.ConditionStalled
	stalled.Status = metav1.ConditionTrue
	meta.SetStatusCondition(&status.Conditions, stalled)
}
