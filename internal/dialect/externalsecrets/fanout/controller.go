package fanout

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/dialect"
)

const (
	workers = 8
	// batchTime gathers the events of many children or namespaces into one job of their parent.
	batchTime = 100 * time.Millisecond
)

// job is the work for one child of a parent. With no child, it finds the children that need work, and writes the parent's status.
// Each child has a job and a back-off of its own, so a namespace that refuses its child holds up no other.
type job struct {
	parent string
	child  client.ObjectKey
}

// controller serves one kind of parent.
type controller struct {
	host  *dialect.Host
	kinds kinds
	jobs  *queue.Queue[job]
	// synced is set once the caches have all parents, children and namespaces.
	synced atomic.Bool
	// parentOf has the name of each child's parent.
	parentOf tracker.Tracker[client.ObjectKey, string]
	memory   memory
}

// InstallExternalSecrets serves ClusterExternalSecrets.
func InstallExternalSecrets(h *dialect.Host) dialect.Starter { return install(h, externalSecrets{}) }

// InstallPushSecrets serves ClusterPushSecrets.
func InstallPushSecrets(h *dialect.Host) dialect.Starter { return install(h, pushSecrets{}) }

func install(h *dialect.Host, k kinds) dialect.Starter {
	parentAPI, _ := k.apis()
	c := &controller{host: h, kinds: k}
	c.jobs = queue.New(queue.Config[job]{
		Name: strings.ToLower(parentAPI.Kind) + "s", Log: h.Log, Job: c.run, Workers: workers, Clock: h.Clock,
		Tenant: func(j job) string { return j.child.Namespace },
	})
	h.Lead(c.jobs.Run)
	h.DryRuns = append(h.DryRuns, c.dryRun)
	dialect.CheckManifests(h, c.check)
	h.Steps = append(h.Steps, c.step)
	return c.follow
}

func (c *controller) run(ctx context.Context, j job) error {
	switch {
	case !c.synced.Load():
		return nil // follow queues every parent again.
	case j.child.Name == "":
		return c.reconcileParent(ctx, j.parent)
	}
	return c.reconcileChild(ctx, j)
}

func (c *controller) follow(ctx context.Context) error {
	parents := dialect.Handlers[client.Object]{Changed: c.parentChanged, StatusChanged: c.parentChanged, Deleted: c.parentDeleted}
	if err := dialect.Watch(ctx, c.host, c.kinds.newParent(), parents); err != nil {
		return err
	}
	children := dialect.Handlers[client.Object]{Changed: c.childChanged, StatusChanged: c.childChanged, Deleted: c.childDeleted}
	if err := dialect.Watch(ctx, c.host, c.kinds.newChild(), children); err != nil {
		return err
	}
	if err := dialect.Follow(ctx, c.host, &corev1.Namespace{}, func(*corev1.Namespace) { c.refresh(c.memory.parents()...) }); err != nil {
		return err
	}
	c.synced.Store(true)
	c.refresh(c.memory.parents()...)
	return nil
}

func (c *controller) refresh(parents ...string) {
	for _, name := range parents {
		c.jobs.AddAfter(batchTime, job{parent: name})
	}
}

func (c *controller) parentChanged(object client.Object) {
	c.memory.addParent(object.GetName(), c.kinds.specOf(object).childName)
	c.refresh(object.GetName())
}

func (c *controller) parentDeleted(object client.Object) { c.memory.forgetParent(object.GetName()) }

func (c *controller) childChanged(child client.Object) {
	key := client.ObjectKeyFromObject(child)
	parentAPI, _ := c.kinds.apis()
	if name := parentNameOf(child, parentAPI.Kind); name != "" {
		c.parentOf.Set(key, name)
	} else {
		c.parentOf.Forget(key)
	}
	c.refreshParentsOf(key)
}

func (c *controller) childDeleted(child client.Object) {
	key := client.ObjectKeyFromObject(child)
	c.refreshParentsOf(key)
	c.parentOf.Forget(key)
}

// refreshParentsOf refreshes a child's own parent, and those that want its name.
func (c *controller) refreshParentsOf(child client.ObjectKey) {
	c.refresh(c.parentOf.Dependencies(child)...)
	c.refresh(c.memory.parentsThatWant(child.Name)...)
}
