package inspect

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/member"
	"keyward.dev/keyward/internal/rollout"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/rollout/workload"
)

// consumers is the workloads and pods in some namespaces of one cluster, as far as the caller may see them.
type consumers struct {
	*Inventory
	// member is empty for the hub.
	member  string
	objects *kube.Cluster
	// namespaces is empty for all.
	namespaces []string
	// keepsBarePods has barePods filled. Only a tree shows those.
	keepsBarePods bool

	workloads []*workload.Workload
	// snapshots has an entry for each workload that could be translated, also for one that asks for nothing. It is empty if restarts are off.
	snapshots map[kube.Ref]plan.Snapshot
	// pods is by namespace.
	pods map[string][]*pods.Pod
	// readByPods has the objects that some of those pods read.
	readByPods sets.Set[kube.Ref]
	// pullers has the workloads whose pods pull images with each Secret. Admission may have added it to the pods alone.
	pullers index.Index[kube.Ref, kube.Ref]
	// barePods has the pods that no known kind controls, also those that have ended.
	barePods []*workload.Workload
	// unjudged has the objects whose pods could not be judged.
	unjudged sets.Set[kube.Ref]
	// hiddenPods has the namespaces in which the caller may not list pods.
	hiddenPods []string
}

// FollowMembers keeps the connections that the inventory makes, so that it can look at the members' consumers.
func (v *Inventory) FollowMembers() {
	v.Host.Members.Subscribe(member.Subscriber{
		Connected: func(name string, connection *member.Connection) func(context.Context) {
			v.connections.Store(name, connection)
			return nil
		},
		Disconnected: func(name string, _ *problem.Problem) { v.connections.Delete(name) },
		Removed:      func(name string) { v.connections.Delete(name) },
	})
}

// consumersOn returns nil for a member whose consumers cannot be looked at. Unseen then says why.
func (v *Inventory) consumersOn(ctx context.Context, name string, namespaces []string, keepsBarePods bool) (*consumers, error) {
	c := &consumers{Inventory: v, member: name, objects: v.Host.Cluster, namespaces: namespaces, keepsBarePods: keepsBarePods}
	if name == "" {
		return c, c.load(ctx, v.Host.Config)
	}
	stored, isConnected := v.connections.Load(name)
	if !isConnected {
		v.Miss("the consumers on member %s were not checked, as it cannot be looked at from here", name)
		return nil, nil
	}
	connection := stored.(*member.Connection)
	if !connection.AllowsRestarts() {
		v.Miss("%s", rollout.UncheckedMember(name))
		return nil, nil
	}
	c.objects = connection.Cluster()
	if err := c.load(ctx, connection.Config()); err != nil {
		v.Miss("the consumers on member %s were not checked: %v", name, err)
		return nil, ctx.Err()
	}
	return c, nil
}

func (c *consumers) load(ctx context.Context, server *rest.Config) error {
	reader, err := workload.NewClient(server)
	if err != nil {
		return err
	}
	for _, kind := range workload.Kinds {
		if err := c.loadWorkloads(ctx, reader, kind); err != nil {
			return err
		}
	}
	if err := c.translate(ctx, reader); err != nil {
		return err
	}
	return c.loadPods(ctx, server)
}

func (c *consumers) loadWorkloads(ctx context.Context, reader client.Reader, kind kube.Kind) error {
	if c.member == "" {
		// A list of a kind that is not installed would be refused, as if it hid something.
		if _, err := c.Host.Client.RESTMapper().RESTMapping(workload.GroupVersionKind(kind).GroupKind()); meta.IsNoMatchError(err) {
			return nil
		}
	}
	refused, err := c.readEach(c.namespaces, true, func(namespace string) error {
		found, err := workload.List(ctx, reader, kind, namespace, c.member)
		c.workloads = append(c.workloads, slices.DeleteFunc(found, func(w *workload.Workload) bool { return !isAmong(c.namespaces, w.Ref.Namespace) })...)
		return err
	})
	for _, where := range refused {
		if c.member == "" && !workload.Optional.Has(kind) {
			c.refused(string(kind), where)
		} else {
			c.Miss("%ss cannot be listed in %s", kind, c.locate(where))
		}
	}
	return err
}

func (c *consumers) locate(where string) string {
	if c.member == "" {
		return where
	}
	return where + " on member " + c.member
}

func (c *consumers) translate(ctx context.Context, reader client.Reader) error {
	c.snapshots = map[kube.Ref]plan.Snapshot{}
	c.objects.PrefetchDigests(ctx, c.inputsOfRestarts())
	for _, w := range c.workloads {
		if err := w.ReadTemplate(ctx, reader); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		if c.Restarts == nil {
			continue
		}
		snapshot, err := c.dryRun().Snapshot(ctx, w)
		switch {
		case apierrors.IsForbidden(err):
			c.Miss("whether %s is restarted, as %v", w.Ref, err)
		case err != nil:
			return err
		default:
			c.snapshots[w.Ref] = snapshot
		}
	}
	return nil
}

// inputsOfRestarts returns the objects that are read by the workloads which may be restarted.
func (c *consumers) inputsOfRestarts() (objects []kube.Ref) {
	if c.Restarts == nil {
		return nil
	}
	for _, w := range c.workloads {
		if c.Host.RestartDialect == nil && !workload.IsAddressed(w.GetAnnotations()) {
			continue
		}
		for use := range w.Uses() {
			objects = append(objects, use.Object)
		}
	}
	return objects
}

func (c *consumers) loadPods(ctx context.Context, server *rest.Config) error {
	core, err := corev1client.NewForConfig(server)
	if err != nil {
		return err
	}
	c.pods = map[string][]*pods.Pod{}
	c.pullers = index.Index[kube.Ref, kube.Ref]{}
	c.hiddenPods, err = c.readEach(c.namespaces, true, func(namespace string) error {
		return pods.Each(ctx, core.Pods(namespace), c.keepsBarePods, c.addPod)
	})
	c.unjudged = sets.New[kube.Ref]()
	c.readByPods = sets.New[kube.Ref]()
	for _, inNamespace := range c.pods {
		c.readByPods.Insert(pods.ObjectsReadBy(inNamespace)...)
	}
	return err
}

func (c *consumers) addPod(pod *corev1.Pod) {
	if !isAmong(c.namespaces, pod.Namespace) {
		return
	}
	self := kube.Ref{Kind: workload.Pod, Namespace: pod.Namespace, Name: pod.Name, Member: c.member}
	if c.keepsBarePods && !isShownByController(pod) {
		// The copy lets the rest of the page go.
		kept := pod.DeepCopy()
		c.barePods = append(c.barePods, &workload.Workload{Object: kept, Ref: self, Pod: &kept.Spec})
	}
	reduced := pods.Of(pod, c.member)
	if reduced == nil {
		return
	}
	c.pods[pod.Namespace] = append(c.pods[pod.Namespace], reduced)
	for _, secret := range pod.Spec.ImagePullSecrets {
		c.pullers.Add(self.Beside(kube.Secret, secret.Name), reduced.Workload())
	}
}

// prefetch reads, with few calls, those objects that pods read and that are wanted.
func (c *consumers) prefetch(ctx context.Context, wanted func(kube.Ref) bool) {
	var objects []kube.Ref
	for object := range c.readByPods {
		if wanted(object) {
			objects = append(objects, object)
		}
	}
	c.objects.PrefetchDigests(ctx, objects)
}

func (c *consumers) missHiddenPods() {
	for _, where := range c.hiddenPods {
		c.Miss("pods cannot be listed in %s, so some may have a former value", c.locate(where))
	}
}

// isRestarted reports whether Keyward acts on a change to what the workload reads.
func (c *consumers) isRestarted(ref kube.Ref) bool {
	snapshot, exists := c.snapshots[ref]
	return exists && snapshot.IsCovered()
}

// isRestartedFor is the same for one object.
func (c *consumers) isRestartedFor(ref, object kube.Ref) bool {
	snapshot := c.snapshots[ref]
	for use := range snapshot.Uses {
		if use.Object == object {
			return c.isRestarted(ref) && !snapshot.Request.Ignored.Has(object)
		}
	}
	return false
}

func (c *consumers) dryRun() rollout.DryRun {
	dryRun := rollout.DryRun{Settings: *c.Restarts, Objects: c.objects, Now: c.Host.Clock.Now()}
	if c.member == "" {
		dryRun.Dialect = c.Host.RestartDialect
	}
	return dryRun
}

// decide returns the engine's Decision for a workload that is restarted. Unless only is nil, it is about that one input.
func (c *consumers) decide(ctx context.Context, ref kube.Ref, only *kube.Ref) plan.Decision {
	dryRun := c.dryRun()
	var err error
	dryRun.Key, err = rollout.ReadKey(ctx, c.Host.Views.Cached, c.Host.SystemNamespace)
	if err != nil {
		c.Miss("you may not read Secret %s/%s, without which only a workload's rollouts show", c.Host.SystemNamespace, rollout.KeySecret)
	}
	return dryRun.Decide(ctx, c.snapshots[ref], pods.OfWorkload(c.pods[ref.Namespace], ref), only)
}

// groupsReading judges the pods that read an object, as the engine does.
func (c *consumers) groupsReading(ctx context.Context, object kube.Ref) []pods.Group {
	if !c.readByPods.Has(object) {
		return nil
	}
	digest, err := c.objects.Digest(ctx, object)
	if err != nil {
		c.Miss("which pods have a former value of %s, as it cannot be read", object)
		c.unjudged.Insert(object)
		return nil
	}
	records := map[kube.Ref]pods.Record{}
	judge := pods.Judge{Content: pods.ContentOf(object, digest), Now: c.Host.Clock.Now(), RecordOf: func(ref kube.Ref) pods.Record {
		if _, isKnown := records[ref]; !isKnown && c.isRestarted(ref) {
			records[ref] = c.decide(ctx, ref, &object).Progress.Record
		}
		return records[ref]
	}}
	return judge.Groups(c.pods[object.Namespace])
}
