// Package pods knows which running containers may still have a former value.
//
// A container gets its values when it starts. So it is judged by comparing that time with when
// each key that it reads last changed. Where the times leave any doubt, it counts as old.
package pods

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// argoHashLabel is what Argo Rollouts has in place of a Deployment's pod-template-hash.
const argoHashLabel = "rollouts-pod-template-hash"

// Pod is all that is kept of a pod. What many pods have in common is stored once.
type Pod struct {
	Name     string
	Created  time.Time
	Draining bool

	// mounted is when the kubelet reported that it had set up the volumes, or zero.
	mounted      time.Time
	rereadsFiles bool
	owner        unique.Handle[kube.Ref]
	stamp        unique.Handle[string]
	// containers has those that read something, except for those that have ended and have passed nothing on.
	containers []container
}

type container struct {
	// started is when it started, at the earliest.
	started time.Time
	phase   phase
	reads   []unique.Handle[workload.Read]
}

type phase uint8

const (
	running phase = iota
	// starting is a container that the kubelet may have started, though the pod's status does not say so yet.
	starting
	// initialized is an init container that has ended. What it read may be in a volume of the pod.
	initialized
	// pending is a container that does not run. If it starts, it finds the files that the pod has by then.
	pending
)

// hasStarted reports whether the container is known to have got all that it requires.
func (c container) hasStarted() bool { return c.phase == running || c.phase == initialized }

// Workload returns what the pod belongs to. A pod with no controller is its own workload.
func (p *Pod) Workload() kube.Ref { return p.owner.Value() }

// IsFrom reports whether the pod was made after the restart that has that stamp.
func (p *Pod) IsFrom(stamp string) bool {
	restarted := workload.TimeOf(stamp)
	return !restarted.IsZero() && (p.stamp.Value() == stamp || !p.Created.Before(restarted))
}

// Of returns what is to be kept of a pod, or nil if all its containers have ended for good.
func Of(pod *corev1.Pod, member string) *Pod {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil
	}
	p := &Pod{
		Name: pod.Name, Created: pod.CreationTimestamp.UTC(), Draining: pod.DeletionTimestamp != nil,
		mounted:      mountedAt(pod),
		rereadsFiles: workload.IsTrue(pod.Annotations[v1alpha1.AnnotationRereadsFiles]),
		owner:        unique.Make(ownerOf(pod, member)),
		stamp:        unique.Make(pod.Annotations[workload.StampAnnotation]),
	}
	for _, spec := range pod.Spec.InitContainers {
		isSidecar := spec.RestartPolicy != nil
		p.add(pod, &spec, pod.Status.InitContainerStatuses, !isSidecar)
	}
	for _, spec := range pod.Spec.Containers {
		p.add(pod, &spec, pod.Status.ContainerStatuses, false)
	}
	for _, spec := range pod.Spec.EphemeralContainers {
		p.add(pod, (*corev1.Container)(&spec.EphemeralContainerCommon), pod.Status.EphemeralContainerStatuses, false)
	}
	return p
}

// mountedAt goes by the pod's sandbox, which the kubelet makes only when it has all the volumes.
func mountedAt(pod *corev1.Pod) time.Time {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReadyToStartContainers && condition.Status == corev1.ConditionTrue {
			return condition.LastTransitionTime.UTC()
		}
	}
	return time.Time{}
}

// add notes a container, unless it reads nothing, has ended for good or has no node.
func (p *Pod) add(pod *corev1.Pod, spec *corev1.Container, statuses []corev1.ContainerStatus, isInit bool) {
	var state corev1.ContainerState
	if i := slices.IndexFunc(statuses, func(status corev1.ContainerStatus) bool { return status.Name == spec.Name }); i >= 0 {
		state = statuses[i].State
	}
	var c container
	switch {
	case state.Running != nil:
		c = container{phase: running, started: cmp.Or(state.Running.StartedAt.UTC(), p.Created)}
	case state.Terminated != nil && isInit:
		c = container{phase: initialized, started: cmp.Or(state.Terminated.StartedAt.UTC(), p.Created)}
	case mayBeStarting(pod, state):
		c = container{phase: starting, started: p.Created}
	case mayStartLater(pod, state):
		c = container{phase: pending}
	default:
		return
	}
	for _, read := range workload.ReadsOf(spec, pod.Spec.Volumes) {
		c.reads = append(c.reads, unique.Make(read))
	}
	if len(c.reads) > 0 {
		p.containers = append(p.containers, c)
	}
}

func mayBeStarting(pod *corev1.Pod, state corev1.ContainerState) bool {
	isOnNode := pod.Spec.NodeName != "" || pod.Status.Phase == corev1.PodRunning
	isUnreported := state == corev1.ContainerState{}
	return isOnNode && (isUnreported || state.Waiting != nil && state.Waiting.Reason == "ContainerCreating")
}

func mayStartLater(pod *corev1.Pod, state corev1.ContainerState) bool {
	isRestarted := state.Terminated != nil && pod.Spec.RestartPolicy != corev1.RestartPolicyNever
	return pod.DeletionTimestamp == nil && (state.Waiting != nil || isRestarted)
}

// ownerOf finds a ReplicaSet's owner by its name, which is the owner's and the hash of the template. That saves watching ReplicaSets.
func ownerOf(pod *corev1.Pod, member string) kube.Ref {
	self := kube.Ref{Kind: workload.Pod, Namespace: pod.Namespace, Name: pod.Name, Member: member}
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil {
		return self
	}
	for label, kind := range map[string]kube.Kind{appsv1.DefaultDeploymentUniqueLabelKey: workload.Deployment, argoHashLabel: workload.ArgoRollout} {
		name, endsInHash := strings.CutSuffix(controller.Name, "-"+pod.Labels[label])
		if controller.Kind == "ReplicaSet" && endsInHash {
			return self.Beside(kind, name)
		}
	}
	return self.Beside(kube.Kind(controller.Kind), controller.Name)
}

// equal is for pods that may be nil.
func (p *Pod) equal(other *Pod) bool {
	if p == nil || other == nil {
		return p == other
	}
	sameContainers := slices.EqualFunc(p.containers, other.containers, func(a, b container) bool {
		return a.started.Equal(b.started) && a.phase == b.phase && slices.Equal(a.reads, b.reads)
	})
	sameOrigin := p.Created.Equal(other.Created) && p.mounted.Equal(other.mounted) && p.owner == other.owner && p.stamp == other.stamp
	return sameContainers && sameOrigin && p.Draining == other.Draining && p.rereadsFiles == other.rereadsFiles
}

// ObjectsReadBy returns the Secrets and ConfigMaps that some of the pods read, in order.
func ObjectsReadBy(pods []*Pod) []kube.Ref {
	objects := sets.New[kube.Ref]()
	for _, pod := range pods {
		for _, c := range pod.containers {
			for _, read := range c.reads {
				objects.Insert(pod.Workload().Beside(read.Value().Kind, read.Value().Name))
			}
		}
	}
	return slices.SortedFunc(maps.Keys(objects), func(a, b kube.Ref) int { return cmp.Compare(a.String(), b.String()) })
}
