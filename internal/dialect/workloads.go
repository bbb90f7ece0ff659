package dialect

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/workload"
)

// CheckWorkloads warns of our annotations on workloads that do nothing. Workloads are
// not in the cluster's cache, so whoever watches them gives lookUp and calls changed.
func CheckWorkloads(h *Host, lookUp func(kube.Ref) *kube.Meta) (changed func(kube.Ref)) {
	running := Checker{
		Dialect: "workload", Kinds: workload.Kinds, Concerns: KeywardAnnotations.Concerns,
		Check: func(_ context.Context, meta *kube.Meta) ([]*problem.Problem, error) {
			warnings := CheckWorkloadAnnotations(meta.Ref, meta.Labels, meta.Annotations)
			// Another tool's dialect may cover the workload, and otherwise gives this warning itself.
			if h.RestartDialect == nil {
				warnings = append(warnings, CheckPacingAnnotations(meta.Annotations)...)
			}
			return warnings, nil
		},
	}.lead(h, lookUp)
	return func(ref kube.Ref) { running.consider(ref, lookUp(ref)) }
}

// CheckWorkloadAnnotations is for a workload's own metadata.
func CheckWorkloadAnnotations(ref kube.Ref, labels, annotations map[string]string) []*problem.Problem {
	warnings := KeywardAnnotations.Check(ref.Kind, labels, annotations)
	_, faults := plan.ParseOrder(ref, annotations)
	warnings = append(warnings, Doubts(v1alpha1.AnnotationRestartAfter, faults...)...)
	if text, isSet := annotations[v1alpha1.AnnotationRunOnChange]; isSet {
		if _, invalid := strconv.ParseBool(strings.TrimSpace(text)); invalid != nil {
			warnings = append(warnings, Doubts(v1alpha1.AnnotationRunOnChange, errors.New(`it is neither "true" nor "false", so no Job is started`))...)
		}
	}
	return warnings
}

// CheckPacingAnnotations is for a workload that has not opted in.
func CheckPacingAnnotations(annotations map[string]string) []*problem.Problem {
	if _, hasChosen := annotations[v1alpha1.AnnotationRestart]; hasChosen {
		return nil
	}
	return Ineffective(&kube.Meta{Annotations: annotations}, "without "+v1alpha1.AnnotationRestart,
		v1alpha1.AnnotationRestartWindow, v1alpha1.AnnotationRestartAfter, v1alpha1.AnnotationRunOnChange)
}
