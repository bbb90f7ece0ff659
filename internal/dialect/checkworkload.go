package dialect

import (
	"context"
	"errors"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/workload"
)

// CheckWorkloadManifests registers what `keyward check` says of workloads.
func CheckWorkloadManifests(h *Host) {
	CheckManifests(h, func(ctx context.Context, w *workload.Workload) (_ problem.Review, err error) {
		request := plan.Request{Warnings: CheckPacingAnnotations(w.GetAnnotations())}
		if h.RestartDialect != nil {
			request, err = h.RestartDialect.Translate(ctx, w, nil)
		}
		review := plan.Check(plan.NewSnapshot(plan.Settings{}, h.Clock.Now(), w, request))
		review.Warn(CheckWorkloadAnnotations(w.Ref, w.GetLabels(), w.GetAnnotations())...)
		review.Warn(CheckPodTemplateAnnotations(w)...)
		return review, err
	})
}

// CheckPodTemplateAnnotations warns of an opt-in that has been put on the pods in place of their workload.
func CheckPodTemplateAnnotations(w *workload.Workload) []*problem.Problem {
	_, isOnWorkload := w.GetAnnotations()[v1alpha1.AnnotationRestart]
	_, isOnPods := w.Template[v1alpha1.AnnotationRestart]
	if isOnWorkload || !isOnPods {
		return nil
	}
	return Doubts(v1alpha1.AnnotationRestart, errors.New("it has no effect in the pod template; move it to the workload's own annotations"))
}
