// Package workload reads the kinds that run pods alike: which keys their pods read, and how far a rollout has come.
package workload

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
)

// The kinds that can opt in.
const (
	Deployment  kube.Kind = "Deployment"
	StatefulSet kube.Kind = "StatefulSet"
	DaemonSet   kube.Kind = "DaemonSet"
	CronJob     kube.Kind = "CronJob"
	// ArgoRollout is the kind of Argo Rollouts that takes the place of a Deployment.
	ArgoRollout kube.Kind = "Rollout"
)

// The kinds that have pods, and that Keyward never restarts.
const (
	Job kube.Kind = "Job"
	Pod kube.Kind = "Pod"
)

// StampAnnotation is in the pod template. A change to it makes Kubernetes replace the pods.
const StampAnnotation = kube.Domain + "restarted-at"

// Kinds lists those that can opt in.
var Kinds = []kube.Kind{Deployment, StatefulSet, DaemonSet, CronJob, ArgoRollout}

// Optional is the kinds that a cluster need not have, and on which an installation need not have rights.
var Optional = sets.New(CronJob, ArgoRollout)

// Resources has the API resource of each of Kinds.
var Resources = map[kube.Kind]schema.GroupVersionResource{
	Deployment:  appsv1.SchemeGroupVersion.WithResource("deployments"),
	StatefulSet: appsv1.SchemeGroupVersion.WithResource("statefulsets"),
	DaemonSet:   appsv1.SchemeGroupVersion.WithResource("daemonsets"),
	CronJob:     batchv1.SchemeGroupVersion.WithResource("cronjobs"),
	ArgoRollout: {Group: "argoproj.io", Version: "v1alpha1", Resource: "rollouts"},
}

// GroupVersionKind is for one of Kinds.
func GroupVersionKind(kind kube.Kind) schema.GroupVersionKind {
	return Resources[kind].GroupVersion().WithKind(string(kind))
}

// Workload is an object of one of Kinds.
type Workload struct {
	metav1.Object
	Ref kube.Ref
	Pod *corev1.PodSpec
	// Template is the annotations of the pod template.
	Template map[string]string
	// TemplateFrom, unless it has no name, is the Deployment whose pod template an Argo Rollout uses. See UseTemplate.
	TemplateFrom kube.Ref
	// Unreadable, unless nil, says why the other fields cannot be relied on.
	Unreadable error

	// Paused and OnDelete say that a new template replaces no pod. A CronJob is paused while it is suspended.
	Paused, OnDelete bool
	// Partition is how many of a StatefulSet's pods a new template leaves alone.
	Partition int32
	// InPlace says that an Argo Rollout is restarted by its field restartAt, and RestartAt is that field.
	InPlace   bool
	RestartAt time.Time
	// ForbidsTwoJobs is a CronJob's concurrencyPolicy, and RunsScheduledJob says that its status lists a Job.
	ForbidsTwoJobs, RunsScheduledJob bool

	// Observed says that the counts are of the present template.
	Observed bool
	// Wanted pods should run, Present ones do, and of those Updated have the template and Available are ready.
	Wanted, Present, Updated, Available int32
	// Overdue says that the workload's own controller has given up on the rollout.
	Overdue bool
}

// New returns an empty object of one of Kinds.
func New(kind kube.Kind) client.Object {
	switch kind {
	case Deployment:
		return &appsv1.Deployment{}
	case StatefulSet:
		return &appsv1.StatefulSet{}
	case DaemonSet:
		return &appsv1.DaemonSet{}
	case CronJob:
		return &batchv1.CronJob{}
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(GroupVersionKind(kind))
	return object
}

// Of describes an object that New returned. member is empty for an object of the hub.
func Of(object client.Object, member string) *Workload {
	var w Workload
	switch o := object.(type) {
	case *appsv1.Deployment:
		w = ofDeployment(o)
	case *appsv1.StatefulSet:
		w = ofStatefulSet(o)
	case *appsv1.DaemonSet:
		w = ofDaemonSet(o)
	case *batchv1.CronJob:
		w = ofCronJob(o)
	case *unstructured.Unstructured:
		w = ofArgoRollout(o)
	}
	w.Object = object
	w.Ref = kube.Ref{Kind: w.Ref.Kind, Namespace: object.GetNamespace(), Name: object.GetName(), Member: member}
	w.TemplateFrom = w.Ref.Beside(Deployment, w.TemplateFrom.Name)
	return &w
}

func ofDeployment(o *appsv1.Deployment) Workload {
	w := Workload{
		Ref: kube.Ref{Kind: Deployment}, Pod: &o.Spec.Template.Spec, Template: o.Spec.Template.Annotations,
		Paused:   o.Spec.Paused,
		Observed: o.Status.ObservedGeneration >= o.Generation,
		Wanted:   ptr.Deref(o.Spec.Replicas, 1), Present: o.Status.Replicas,
		Updated: o.Status.UpdatedReplicas, Available: o.Status.AvailableReplicas,
	}
	w.Overdue = w.Observed && slices.ContainsFunc(o.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
		return c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded"
	})
	return w
}

func ofStatefulSet(o *appsv1.StatefulSet) Workload {
	w := Workload{
		Ref: kube.Ref{Kind: StatefulSet}, Pod: &o.Spec.Template.Spec, Template: o.Spec.Template.Annotations,
		OnDelete: o.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType,
		Observed: o.Status.ObservedGeneration >= o.Generation,
		Wanted:   ptr.Deref(o.Spec.Replicas, 1), Present: o.Status.Replicas,
		Updated: o.Status.UpdatedReplicas, Available: o.Status.AvailableReplicas,
	}
	if update := o.Spec.UpdateStrategy.RollingUpdate; update != nil {
		w.Partition = ptr.Deref(update.Partition, 0)
	}
	return w
}

func ofDaemonSet(o *appsv1.DaemonSet) Workload {
	return Workload{
		Ref: kube.Ref{Kind: DaemonSet}, Pod: &o.Spec.Template.Spec, Template: o.Spec.Template.Annotations,
		OnDelete: o.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType,
		Observed: o.Status.ObservedGeneration >= o.Generation,
		Wanted:   o.Status.DesiredNumberScheduled, Present: o.Status.CurrentNumberScheduled,
		Updated: o.Status.UpdatedNumberScheduled, Available: o.Status.NumberAvailable,
	}
}

func ofCronJob(o *batchv1.CronJob) Workload {
	template := &o.Spec.JobTemplate.Spec.Template
	return Workload{
		Ref: kube.Ref{Kind: CronJob}, Pod: &template.Spec, Template: template.Annotations,
		Paused:           ptr.Deref(o.Spec.Suspend, false),
		ForbidsTwoJobs:   o.Spec.ConcurrencyPolicy == batchv1.ForbidConcurrent,
		RunsScheduledJob: len(o.Status.Active) > 0,
	}
}

// RolledOut reports whether, by its status, all pods have the present template and are available. Draining pods do not show there.
func (w *Workload) RolledOut() bool {
	allUpdated := w.Updated >= w.Wanted && w.Present <= w.Updated
	return w.Observed && allUpdated && w.Available >= w.Wanted
}

// HasReachedPartition reports whether a StatefulSet has replaced all the pods that its partition lets it.
func (w *Workload) HasReachedPartition() bool {
	return w.Partition > 0 && w.Observed && w.Updated >= w.Wanted-w.Partition && w.Available >= w.Wanted
}

// Idle reports whether it has no pod, and is to have none.
func (w *Workload) Idle() bool { return w.Observed && w.Wanted+w.Present == 0 }

// Stamp returns the stamp of its last restart, or nothing.
func (w *Workload) Stamp() string {
	if w.InPlace && !w.RestartAt.IsZero() {
		return w.RestartAt.UTC().Format(time.RFC3339)
	}
	return w.Template[StampAnnotation]
}

// HasStamp reports whether it has been told to replace the pods from before a stamp.
func (w *Workload) HasStamp(stamp string) bool {
	return w.Template[StampAnnotation] == stamp || !w.RestartAt.IsZero() && !w.RestartAt.Before(TimeOf(stamp))
}

// TimeOf returns the time that a stamp names, or zero.
func TimeOf(stamp string) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, stamp)
	return t
}
