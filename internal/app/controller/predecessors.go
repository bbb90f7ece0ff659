package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

// Predecessor is the controller that a dialect replaces.
type Predecessor struct {
	Dialect string `json:"dialect"`
	// Running names its workloads that have replicas, and any other signs that it runs.
	Running []string `json:"running,omitempty"`
	// Known is false if the workloads could not be listed, so that Running may be incomplete.
	Known bool `json:"known"`
}

// predecessors looks for the other tools' workloads, by their names and images.
func predecessors(ctx context.Context, view kube.View, dialects []dialect.Dialect) (found []Predecessor) {
	var deployments appsv1.DeploymentList
	var statefulSets appsv1.StatefulSetList
	known := view.List(ctx, &deployments) == nil && view.List(ctx, &statefulSets) == nil
	for _, d := range dialects {
		p := Predecessor{Dialect: d.Name, Known: known}
		note := func(kind string, workload client.Object, pod corev1.PodSpec, wanted *int32, present int32) {
			hasReplicas := ptr.Deref(wanted, 1)+present > 0
			if hasReplicas && isNamedAfter(d.Predecessor, workload, pod) {
				p.Running = append(p.Running, fmt.Sprintf("%s %s/%s", kind, workload.GetNamespace(), workload.GetName()))
			}
		}
		for _, w := range deployments.Items {
			note("Deployment", &w, w.Spec.Template.Spec, w.Spec.Replicas, w.Status.Replicas)
		}
		for _, w := range statefulSets.Items {
			note("StatefulSet", &w, w.Spec.Template.Spec, w.Spec.Replicas, w.Status.Replicas)
		}
		if d.Signs != nil {
			p.Running = append(p.Running, d.Signs(ctx, view)...)
		}
		found = append(found, p)
	}
	return found
}

// isNamedAfter reports whether a tool's name is part of a workload's name, or of one of its images.
func isNamedAfter(tool string, workload client.Object, pod corev1.PodSpec) bool {
	hasImage := slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return strings.Contains(c.Image, tool) })
	return hasImage || strings.Contains(workload.GetName(), tool)
}
