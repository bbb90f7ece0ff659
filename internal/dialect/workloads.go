package dialect

import (
	"context"
	"errors"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// CheckWorkloads warns of our annotations on workloads that do nothing. Workloads are
// not in the cluster's cache, so whoever watches them gives lookUp and calls changed.
func CheckWorkloads(h *Host, lookUp func(kube.Ref) *kube.Meta) (changed func(kube.Ref)) {
	running := Checker{
		Dialect: "workload", Kinds: workloadKinds, Concerns: KeywardAnnotations.Concerns,
		Check: func(_ context.Context, meta *kube.Meta) ([]*problem.Problem, error) {
			return CheckWorkloadAnnotations(meta.Kind, meta.Labels, meta.Annotations), nil
		},
	}.lead(h, lookUp)
	return func(ref kube.Ref) { running.consider(ref, lookUp(ref)) }
}

// CheckWorkloadAnnotations is for a workload's own metadata.
func CheckWorkloadAnnotations(kind kube.Kind, labels, annotations map[string]string) []*problem.Problem {
	warnings := KeywardAnnotations.Check(kind, labels, annotations)
	_, optsIn := annotations[v1alpha1.AnnotationRestart]
	_, hasWindow := annotations[v1alpha1.AnnotationRestartWindow]
	if hasWindow && !optsIn {
		warnings = append(warnings, Doubts(v1alpha1.AnnotationRestartWindow, errors.New("it has no effect without "+v1alpha1.AnnotationRestart))...)
	}
	return warnings
}
