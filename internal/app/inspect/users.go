package inspect

import (
	"cmp"
	"context"
	"maps"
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
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/rollout/workload"
	"keyward.dev/keyward/internal/store/pool"
)

const pullsImages = "pulls images with it"

// otherUserKinds are shown on the hub, besides pods and the kinds that can be restarted.
var otherUserKinds = []schema.GroupVersionKind{
	appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), batchv1.SchemeGroupVersion.WithKind("Job"),
	corev1.SchemeGroupVersion.WithKind("ServiceAccount"),
}

// addUsers puts the workloads and accounts under the objects that they use.
func (t *tracer) addUsers(ctx context.Context, roots ...*Node) error {
	byMember := map[string][]*Node{}
	upstream := map[*Node]lag{}
	for _, root := range roots {
		root.Walk(func(n *Node) {
			// Pods keep what they read from a copy that has gone since.
			isAnothers := !n.HasContent() && (n.Member != "" || t.Host.Cluster.Meta(n.Ref) != nil)
			if n.Relation != Input && n.Kind != pool.Kind && !isAnothers {
				byMember[n.Member] = append(byMember[n.Member], n)
			}
		})
		maps.Copy(upstream, lagsAbove(root))
	}
	for _, member := range slices.Sorted(maps.Keys(byMember)) {
		if err := t.addUsersOn(ctx, member, byMember[member], upstream); err != nil {
			return err
		}
	}
	return nil
}

func (t *tracer) addUsersOn(ctx context.Context, member string, nodes []*Node, upstream map[*Node]lag) error {
	namespaces, objects := sets.New[string](), sets.New[kube.Ref]()
	for _, n := range nodes {
		namespaces.Insert(n.Namespace)
		objects.Insert(n.Ref)
	}
	// A node with no namespace stands for a whole member, of which nothing can be seen.
	c, err := t.consumersOn(ctx, member, sets.List(namespaces.Delete("")), member == "")
	if c == nil || err != nil {
		return err
	}
	c.missHiddenPods()
	c.prefetch(ctx, objects.Has)
	users, accounts := c.workloads, map[string][]*corev1.ServiceAccount{}
	if member == "" {
		users, accounts, err = c.withOtherUsers(ctx)
	}
	if err != nil {
		return err
	}
	usersOf := c.byObject(users)
	for _, n := range nodes {
		for _, w := range usersOf[n.Ref] {
			c.addUser(ctx, n, upstream[n], w)
		}
		groups := c.groupsReading(ctx, n.Ref)
		for _, group := range groups {
			addPods(n, upstream[n], group)
		}
		if t.isSurvey {
			c.addUsersByPods(n, groups)
		}
		for _, account := range accounts[n.Namespace] {
			c.addAccount(n, account)
		}
		n.PodsJudged = len(c.hiddenPods) == 0 && !c.unjudged.Has(n.Ref)
	}
	return nil
}

// byObject returns, for each object, the workloads that use it in any way, in their order.
func (c *consumers) byObject(users []*workload.Workload) map[kube.Ref][]*workload.Workload {
	usersOf := map[kube.Ref][]*workload.Workload{}
	for _, w := range users {
		objects := sets.New[kube.Ref]()
		for use := range w.Uses() {
			objects.Insert(use.Object)
		}
		for use := range c.snapshots[w.Ref].Uses {
			objects.Insert(use.Object)
		}
		for _, secret := range w.Pod.ImagePullSecrets {
			objects.Insert(w.Ref.Beside(kube.Secret, secret.Name))
		}
		for _, name := range secretsOfVolumes(w.Pod) {
			objects.Insert(w.Ref.Beside(kube.Secret, name))
		}
		for object := range objects {
			usersOf[object] = append(usersOf[object], w)
		}
	}
	return usersOf
}

// withOtherUsers returns the workloads, with whatever else has pods and is not shown by its controller. accounts is by namespace.
func (c *consumers) withOtherUsers(ctx context.Context) (users []*workload.Workload, accounts map[string][]*corev1.ServiceAccount, err error) {
	users = slices.Clone(c.workloads)
	accounts = map[string][]*corev1.ServiceAccount{}
	for _, kind := range otherUserKinds {
		items, err := c.list(ctx, kind, c.namespaces)
		if err != nil {
			return nil, nil, err
		}
		for _, item := range items {
			if account, isAccount := item.(*corev1.ServiceAccount); isAccount {
				accounts[account.Namespace] = append(accounts[account.Namespace], account)
			} else if pod := podSpecOf(item); pod != nil && !isShownByController(item) {
				ref := kube.Ref{Kind: kube.Kind(kind.Kind), Namespace: item.GetNamespace(), Name: item.GetName()}
				users = append(users, &workload.Workload{Object: item, Ref: ref, Pod: pod})
			}
		}
	}
	return append(users, c.barePods...), accounts, nil
}

// podSpecOf returns nil for a ReplicaSet that has been scaled down.
func podSpecOf(item client.Object) *corev1.PodSpec {
	switch o := item.(type) {
	case *appsv1.ReplicaSet:
		if o.Status.Replicas+ptr.Deref(o.Spec.Replicas, 1) > 0 {
			return &o.Spec.Template.Spec
		}
	case *batchv1.Job:
		return &o.Spec.Template.Spec
	}
	return nil
}

func isShownByController(item client.Object) bool {
	owner := metav1.GetControllerOf(item)
	if owner == nil {
		return false
	}
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
	isPod := kind == corev1.SchemeGroupVersion.WithKind(string(workload.Pod))
	return isPod || slices.Contains(otherUserKinds, kind) || workload.GroupVersionKind(kube.Kind(owner.Kind)) == kind
}

func (c *consumers) addAccount(n *Node, account *corev1.ServiceAccount) {
	if n.Kind != kube.Secret {
		return
	}
	ref := n.Beside(kube.ServiceAccount, account.Name)
	switch meta := cmp.Or(c.objects.Meta(n.Ref), &kube.Meta{}); {
	case meta.Annotations[corev1.ServiceAccountNameKey] == account.Name:
		n.add(User, ref, "it is a token of this account")
	case slices.Contains(account.ImagePullSecrets, corev1.LocalObjectReference{Name: n.Name}):
		n.add(User, ref, pullsImages)
	case slices.ContainsFunc(account.Secrets, func(s corev1.ObjectReference) bool { return s.Name == n.Name }):
		n.add(User, ref, "lists it among its secrets")
	}
}

func (c *consumers) addUser(ctx context.Context, n *Node, upstream lag, w *workload.Workload) {
	keys := sets.New[string]()
	for use := range w.Uses() {
		if use.Object == n.Ref {
			keys.Insert(cmp.Or(use.Key, "all keys"))
		}
	}
	isRestarted := c.isRestartedFor(w.Ref, n.Ref)
	var user *Node
	switch {
	case len(keys) > 0:
		user = n.add(User, w.Ref, "reads "+shortList(sets.List(keys)))
	case isRestarted:
		user = n.add(User, w.Ref, "is restarted when it changes")
	case n.Kind == kube.Secret && slices.Contains(w.Pod.ImagePullSecrets, corev1.LocalObjectReference{Name: n.Name}):
		n.add(User, w.Ref, pullsImages)
		return
	case n.Kind == kube.Secret && slices.Contains(secretsOfVolumes(w.Pod), n.Name):
		n.add(User, w.Ref, "needs it for a volume")
		return
	default:
		return
	}
	copyLag := worse(lagOf(n.Ref, deliver.CopyState(n.State), n.differing, keysRead(w, n.Ref)), upstream)
	switch {
	case isRestarted:
		decision := c.decide(ctx, w.Ref, &n.Ref)
		user.State = string(copyLag.over(decision.Status.State))
		user.isRestarting = decision.Progress.IsPending
	case w.Ref.Kind == workload.CronJob:
		user.note("each run reads it anew")
	default:
		user.note("is not restarted on a change")
		// Its pods settle that if any can be seen, and one that has ended holds nothing.
		user.notRestarted = !w.Idle() && !hasEnded(w.Object)
	}
	user.copyLag = copyLag
	if copyLag.state == workload.Behind {
		user.note(copyLag.cause)
	}
}

func hasEnded(object metav1.Object) bool {
	switch o := object.(type) {
	case *corev1.Pod:
		return pods.Of(o, "") == nil
	case *batchv1.Job:
		return slices.ContainsFunc(o.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed)
		})
	}
	return false
}

// addPods says what the pods of one workload have of a node. Their workload may have gone, or be of a kind that is not listed.
func addPods(n *Node, upstream lag, group pods.Group) {
	i := slices.IndexFunc(n.Children, func(child *Node) bool { return child.Relation == User && child.Ref == group.Workload })
	if i < 0 && len(group.Holders) == 0 {
		return
	}
	if i < 0 {
		i = len(n.Children)
		n.add(User, group.Workload).copyLag = upstream
	}
	user := n.Children[i]
	user.notRestarted = false
	user.Pods = group.Holders
	switch {
	case len(group.Holders) == 0:
		user.State = cmp.Or(user.State, string(user.copyLag.over(workload.Current)))
		return
	case user.isRestarting:
		user.holding = "has the former value in " + group.Pods()
	default:
		user.holding = group.Describe()
		user.State = string(workload.Behind)
	}
	user.note(user.holding)
}
