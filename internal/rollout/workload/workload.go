// Package workload reads Deployments, StatefulSets and DaemonSets alike: which
// keys their pods read, and how far a rollout has come.
package workload

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
)

// The kinds.
const (
	Deployment  kube.Kind = "Deployment"
	StatefulSet kube.Kind = "StatefulSet"
	DaemonSet   kube.Kind = "DaemonSet"
)

// Resources has the API resource of each kind.
var Resources = map[kube.Kind]schema.GroupVersionResource{
	Deployment:  appsv1.SchemeGroupVersion.WithResource("deployments"),
	StatefulSet: appsv1.SchemeGroupVersion.WithResource("statefulsets"),
	DaemonSet:   appsv1.SchemeGroupVersion.WithResource("daemonsets"),
}

// Workload is a Deployment, a StatefulSet or a DaemonSet.
type Workload struct {
	metav1.Object
	Ref kube.Ref
	Pod *corev1.PodSpec
	// Template is the annotations of the pod template.
	Template map[string]string

	// Paused and OnDelete say that a new template replaces no pod.
	Paused, OnDelete bool
	// Observed says that the counts are of the present template.
	Observed bool
	// Wanted pods should run, Present ones do, and of those Updated have the template and Available are ready.
	Wanted, Present, Updated, Available int32
	// Overdue says that Kubernetes itself has given up on the rollout.
	Overdue bool
}

// New returns an empty object of a kind.
func New(kind kube.Kind) client.Object {
	switch kind {
	case Deployment:
		return &appsv1.Deployment{}
	case StatefulSet:
		return &appsv1.StatefulSet{}
	default:
		return &appsv1.DaemonSet{}
	}
}

// Of describes an object that New returned.
func Of(object client.Object) *Workload {
	var w Workload
	switch o := object.(type) {
	case *appsv1.Deployment:
		w = Workload{
			Ref: kube.Ref{Kind: Deployment}, Pod: &o.Spec.Template.Spec, Template: o.Spec.Template.Annotations,
			Paused:   o.Spec.Paused,
			Observed: o.Status.ObservedGeneration >= o.Generation,
			Wanted:   ptr.Deref(o.Spec.Replicas, 1), Present: o.Status.Replicas,
			Updated: o.Status.UpdatedReplicas, Available: o.Status.AvailableReplicas,
		}
		w.Overdue = w.Observed && slices.ContainsFunc(o.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
			return c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded"
		})
	case *appsv1.StatefulSet:
		w = Workload{
			Ref: kube.Ref{Kind: StatefulSet}, Pod: &o.Spec.Template.Spec, Template: o.Spec.Template.Annotations,
			OnDelete: o.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType,
			Observed: o.Status.ObservedGeneration >= o.Generation,
			Wanted:   ptr.Deref(o.Spec.Replicas, 1), Present: o.Status.Replicas,
			Updated: o.Status.UpdatedReplicas, Available: o.Status.AvailableReplicas,
		}
	case *appsv1.DaemonSet:
		w = Workload{
			Ref: kube.Ref{Kind: DaemonSet}, Pod: &o.Spec.Template.Spec, Template: o.Spec.Template.Annotations,
			OnDelete: o.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType,
			Observed: o.Status.ObservedGeneration >= o.Generation,
			Wanted:   o.Status.DesiredNumberScheduled, Present: o.Status.CurrentNumberScheduled,
			Updated: o.Status.UpdatedNumberScheduled, Available: o.Status.NumberAvailable,
		}
	}
	w.Object = object
	w.Ref.Namespace = object.GetNamespace()
	w.Ref.Name = object.GetName()
	return &w
}

// RolledOut reports whether all pods have the present template, and are available.
func (w *Workload) RolledOut() bool {
	allUpdated := w.Updated >= w.Wanted && w.Present <= w.Updated
	return w.Observed && allUpdated && w.Available >= w.Wanted
}

// Idle reports whether it has no pod, and is to have none.
func (w *Workload) Idle() bool { return w.Observed && w.Wanted+w.Present == 0 }

// Use is a pod's reading of one key, or of all if Key is empty.
type Use struct {
	Object kube.Ref
	Key    string
}

func (u Use) String() string {
	if u.Key == "" {
		return fmt.Sprintf("%s %s", u.Object.Kind, u.Object.Name)
	}
	return fmt.Sprintf("key %s of %s %s", u.Key, u.Object.Kind, u.Object.Name)
}

// Uses returns what the pods read. A use maps to true if they cannot start without it.
func (w *Workload) Uses() map[Use]bool {
	uses := map[Use]bool{}
	add := func(kind kube.Kind, name string, optional *bool, items ...corev1.KeyToPath) {
		if len(items) == 0 {
			items = []corev1.KeyToPath{{}}
		}
		for _, item := range items {
			if use := (Use{w.Ref.Beside(kind, name), item.Key}); name != "" {
				uses[use] = uses[use] || !ptr.Deref(optional, false)
			}
		}
	}
	for _, container := range slices.Concat(w.Pod.InitContainers, w.Pod.Containers) {
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				add(kube.Secret, from.SecretKeyRef.Name, from.SecretKeyRef.Optional, corev1.KeyToPath{Key: from.SecretKeyRef.Key})
			} else if from != nil && from.ConfigMapKeyRef != nil {
				add(kube.ConfigMap, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional, corev1.KeyToPath{Key: from.ConfigMapKeyRef.Key})
			}
		}
		for _, from := range container.EnvFrom {
			if from.SecretRef != nil {
				add(kube.Secret, from.SecretRef.Name, from.SecretRef.Optional)
			} else if from.ConfigMapRef != nil {
				add(kube.ConfigMap, from.ConfigMapRef.Name, from.ConfigMapRef.Optional)
			}
		}
	}
	for _, volume := range w.Pod.Volumes {
		switch {
		case !w.mounts(volume.Name):
		case volume.Secret != nil:
			add(kube.Secret, volume.Secret.SecretName, volume.Secret.Optional, volume.Secret.Items...)
		case volume.ConfigMap != nil:
			add(kube.ConfigMap, volume.ConfigMap.Name, volume.ConfigMap.Optional, volume.ConfigMap.Items...)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.Secret != nil {
					add(kube.Secret, source.Secret.Name, source.Secret.Optional, source.Secret.Items...)
				} else if source.ConfigMap != nil {
					add(kube.ConfigMap, source.ConfigMap.Name, source.ConfigMap.Optional, source.ConfigMap.Items...)
				}
			}
		}
	}
	return uses
}

func (w *Workload) mounts(volume string) bool {
	return slices.ContainsFunc(slices.Concat(w.Pod.InitContainers, w.Pod.Containers), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
	})
}
