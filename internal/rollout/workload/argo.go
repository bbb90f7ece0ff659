package workload

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// argoRollout is what we read of that kind.
type argoRollout struct {
	Spec struct {
		Replicas    *int32                 `json:"replicas"`
		Paused      bool                   `json:"paused"`
		RestartAt   metav1.Time            `json:"restartAt"`
		Template    corev1.PodTemplateSpec `json:"template"`
		WorkloadRef *struct {
			Kind string `json:"kind"`
			Name string `json:"name"`
		} `json:"workloadRef"`
	} `json:"spec"`
	Status struct {
		// ObservedGeneration is a number in a string.
		ObservedGeneration intstr.IntOrString `json:"observedGeneration"`
		Phase              string             `json:"phase"`
		RestartedAt        metav1.Time        `json:"restartedAt"`
		Replicas           int32              `json:"replicas"`
		UpdatedReplicas    int32              `json:"updatedReplicas"`
		AvailableReplicas  int32              `json:"availableReplicas"`
	} `json:"status"`
}

func ofArgoRollout(o *unstructured.Unstructured) Workload {
	var r argoRollout
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &r)
	spec, status := r.Spec, r.Status
	w := Workload{
		Ref: kube.Ref{Kind: ArgoRollout}, Pod: &spec.Template.Spec, Template: spec.Template.Annotations,
		Paused: spec.Paused, RestartAt: spec.RestartAt.Time,
		Observed: status.ObservedGeneration.String() == strconv.FormatInt(o.GetGeneration(), 10),
		Wanted:   ptr.Deref(spec.Replicas, 1), Present: status.Replicas,
		Updated: status.UpdatedReplicas, Available: status.AvailableReplicas,
	}
	w.Overdue = w.Observed && status.Phase == "Degraded"
	if status.RestartedAt.Before(&spec.RestartAt) {
		// Its counts are of the template, which a restart in place does not change.
		w.Updated = 0
	}
	switch {
	case err != nil:
		w.Unreadable = problem.Stall(problem.InvalidSpec, "it is not a valid Argo Rollout, so it is not restarted; correct its fields: %v", err)
	case spec.WorkloadRef == nil:
	case spec.WorkloadRef.Kind == string(Deployment):
		w.TemplateFrom.Name = spec.WorkloadRef.Name
		w.InPlace = true
	default:
		w.Unreadable = problem.Stall(problem.InvalidSpec, "its workloadRef names a %.40q, so it is not restarted; only a Deployment can be followed", spec.WorkloadRef.Kind)
	}
	return w
}

// UseTemplate gives it the pod template of the Deployment that TemplateFrom names, which is nil if there is none.
func (w *Workload) UseTemplate(from *Workload) {
	if from == nil {
		w.Unreadable = problem.Wait(problem.InvalidSpec, "its workloadRef names %s, which does not exist; create that", w.TemplateFrom)
		return
	}
	w.Pod = from.Pod
	w.Template = from.Template
}
