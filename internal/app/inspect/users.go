package inspect

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
	"keyward.dev/keyward/internal/store/pool"
)

var userKinds = []schema.GroupVersionKind{
	appsv1.SchemeGroupVersion.WithKind("Deployment"), appsv1.SchemeGroupVersion.WithKind("StatefulSet"), appsv1.SchemeGroupVersion.WithKind("DaemonSet"),
	appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), batchv1.SchemeGroupVersion.WithKind("CronJob"), batchv1.SchemeGroupVersion.WithKind("Job"),
	corev1.SchemeGroupVersion.WithKind("Pod"), corev1.SchemeGroupVersion.WithKind("ServiceAccount"),
}

// addUsers puts the workloads and accounts under the objects that they use.
func (t *tracer) addUsers(ctx context.Context, root *Node) error {
	nodes, namespaces := map[string][]*Node{}, sets.New[string]()
	root.Walk(func(n *Node) {
		switch {
		case n.Relation == Input || n.Kind == pool.Kind:
		// Pods keep what they read from a copy that has gone since.
		case !n.hasContent() && (n.Member != "" || t.Host.Cluster.Meta(n.Ref) != nil):
		case n.Member != "":
			t.Miss("workloads on members are not looked at")
		default:
			nodes[n.Namespace] = append(nodes[n.Namespace], n)
			namespaces.Insert(n.Namespace)
		}
	})
	upstream := lagsAbove(root)
	for _, kind := range userKinds {
		if len(namespaces) == 0 {
			break
		}
		items, err := t.list(ctx, kind, sets.List(namespaces))
		if err != nil {
			return err
		}
		for _, item := range items {
			for _, n := range nodes[item.GetNamespace()] {
				t.addUser(ctx, n, upstream[n], kube.Kind(kind.Kind), item)
			}
		}
	}
	return nil
}

func (t *tracer) addUser(ctx context.Context, n *Node, upstream lag, kind kube.Kind, item client.Object) {
	ref, pull := n.Beside(kind, item.GetName()), corev1.LocalObjectReference{Name: n.Name}
	w := &workload.Workload{Object: item, Ref: ref}
	switch o := item.(type) {
	case *corev1.ServiceAccount:
		if meta := cmp.Or(t.Host.Cluster.Meta(n.Ref), &kube.Meta{}); meta.Annotations[corev1.ServiceAccountNameKey] == o.Name {
			n.add(User, ref, "it is a token of this account")
		} else if n.Kind == kube.Secret && slices.Contains(o.ImagePullSecrets, pull) {
			n.add(User, ref, "pulls images with it")
		} else if n.Kind == kube.Secret && slices.ContainsFunc(o.Secrets, func(s corev1.ObjectReference) bool { return s.Name == n.Name }) {
			n.add(User, ref, "lists it among its secrets")
		}
		return
	case *appsv1.ReplicaSet:
		w.Pod = &o.Spec.Template.Spec
		if o.Status.Replicas+ptr.Deref(o.Spec.Replicas, 1) == 0 {
			return
		}
	case *batchv1.CronJob:
		w.Pod = &o.Spec.JobTemplate.Spec.Template.Spec
	case *batchv1.Job:
		w.Pod = &o.Spec.Template.Spec
	case *corev1.Pod:
		w.Pod = &o.Spec
	default:
		w = workload.Of(item)
	}
	// Its controller stands for it, if that is of a kind that is shown.
	if owner := metav1.GetControllerOf(item); owner != nil && slices.Contains(userKinds, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)) {
		return
	}
	keys := sets.New[string]()
	for use := range w.Uses() {
		if use.Object == n.Ref {
			keys.Insert(cmp.Or(use.Key, "all keys"))
		}
	}
	if len(keys) == 0 {
		if n.Kind == kube.Secret && slices.Contains(w.Pod.ImagePullSecrets, pull) {
			n.add(User, ref, "pulls images with it")
		}
		return
	}
	user := n.add(User, ref, "reads "+shortList(sets.List(keys)))
	copyLag := worse(lagOf(n.Ref, deliver.CopyState(n.State), n.differing, keysRead(w, n.Ref)), upstream)
	optedIn, _ := workload.OptsIn(item.GetAnnotations())
	_, isRestartable := workload.Resources[kind]
	if optedIn && isRestartable && t.Restarts != nil {
		status := t.statusOfWorkload(ctx, w, &n.Ref)
		user.State = string(copyLag.over(status.State))
	} else {
		user.notRestarted = true
		user.note("is not restarted on a change")
	}
	if copyLag.state == workload.Behind {
		user.note(copyLag.cause)
	}
}
