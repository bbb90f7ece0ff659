package deliver

import (
	"cmp"
	"context"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
)

// Each cluster has workers of its own, so a member that hangs delays nothing else. A job takes the share of
// the tenant that caused it. Jobs are also limited by the namespace that they write to, since one
// whose admission webhook hangs could otherwise hold the workers of every tenant that delivers there.
const (
	hubWorkers                = 64
	hubWorkersPerNamespace    = 16
	memberWorkers             = 16
	memberWorkersPerNamespace = 8
)

// Member is a connection to another cluster, whose caches have synced.
type Member interface {
	Cluster() *kube.Cluster
	// FollowNamespaces calls changed for each namespace, now and as it changes,
	// with nil for one that has gone. One that may not be read has nil labels.
	FollowNamespaces(changed func(name string, namespace *corev1.Namespace))
	// Namespace reads one from the API server. It is nil if there is none.
	Namespace(ctx context.Context, name string) (*corev1.Namespace, error)
	CreateNamespace(ctx context.Context, name string) error
	// Kubeconfig returns a file with which others reach the member.
	Kubeconfig(namespace string, token sensitive.Value) (sensitive.Value, error)
}

// cluster is the hub, or one connection to a member.
type cluster struct {
	*targets.Cluster
	api  *kube.Cluster
	jobs *queue.Queue[kube.Ref]
	// hasBegun is false while changes to targets are left to the backlog.
	hasBegun atomic.Bool
	// member is nil for the hub.
	member Member
}

func (e *Engine) newHub() *cluster {
	hub := &cluster{Cluster: e.index.Hub(), api: e.Cluster}
	hub.jobs = e.newQueue(hub, queue.Config[kube.Ref]{Name: "targets", Log: e.Log, Workers: hubWorkers, GroupLimit: hubWorkersPerNamespace})
	return hub
}

func (e *Engine) newQueue(c *cluster, config queue.Config[kube.Ref]) *queue.Queue[kube.Ref] {
	config.Job = func(ctx context.Context, target kube.Ref) error { return e.reconcile(ctx, c, target) }
	config.Tenant = kube.Ref.Tenant
	config.Group = func(target kube.Ref) string { return target.Namespace }
	return queue.New(config)
}

// clusterOf returns nil for a target on a member that cannot be seen.
func (e *Engine) clusterOf(target kube.Ref) *cluster {
	if target.Member == "" {
		return e.hub
	}
	return e.members.get(target.Member)
}

// Hub is this cluster's name in the marks on members.
func (e *Engine) Hub() string { return cmp.Or(e.HubID, e.clusterID()) }

// Connect starts following a member. It returns the function that runs the jobs of the
// member's targets until its context ends, after which the caller must Disconnect.
func (e *Engine) Connect(name string, member Member) (run func(context.Context)) {
	indexed, work := e.index.AddMember(plan.Cluster{Member: name, HubID: e.Hub()}, member.Cluster())
	e.endConnection(name, work)

	c := &cluster{Cluster: indexed, api: member.Cluster(), member: member}
	// The queue has no name and so no metrics, which would outlive it.
	c.jobs = e.newQueue(c, queue.Config[kube.Ref]{Log: e.Log.WithValues("member", name), Workers: memberWorkers, GroupLimit: memberWorkersPerNamespace})
	e.members.set(name, c)
	member.FollowNamespaces(func(name string, namespace *corev1.Namespace) {
		e.schedule(e.index.SetNamespace(indexed, name, namespace))
	})
	c.api.SubscribeToChanges(func(change kube.Change) { e.memberObjectChanged(c, change) })
	e.schedule(e.index.Open(indexed))
	e.retention.Recheck()
	return func(ctx context.Context) { e.runJobs(ctx, c) }
}

// Disconnect says that a member cannot be seen, and why. With no cause, its
// routes wait for what the next attempt brings.
func (e *Engine) Disconnect(name string, cause *problem.Problem) {
	e.endConnection(name, e.index.SetOutage(name, cause))
}

// Forget says that a member is no longer registered. Its copies stay as they are.
func (e *Engine) Forget(name string) { e.endConnection(name, e.index.RemoveMember(name)) }

func (e *Engine) endConnection(name string, work targets.Work) {
	e.members.delete(name)
	e.schedule(e.index.Touch(e.collected.Forget(name), false))
	e.schedule(work)
}

// liveNamespace reads a namespace from the API server. It is nil if there is none.
func (e *Engine) liveNamespace(ctx context.Context, c *cluster, name string) (*corev1.Namespace, error) {
	if c.IsHub() {
		return kube.Find[corev1.Namespace](ctx, e.Views.Live, "", name)
	}
	return c.member.Namespace(ctx, name)
}
