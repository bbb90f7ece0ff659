package fanout

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
)

const (
	// pendingGrace is how long status stays as it is while children are pending, so that a new namespace does not make it flap.
	pendingGrace = 5 * time.Second

	// After fightLength writes of a child with less than fightMemory between them, each further one waits for fightPause.
	fightLength = 10
	fightMemory = 2 * time.Minute
	fightPause  = 30 * time.Second
)

// reconcileParent queues the children that need a write, and reports on all.
func (c *controller) reconcileParent(ctx context.Context, name string) error {
	p, err := c.findParent(ctx, c.host.Views.Cached, name)
	if p == nil {
		return err
	}
	if p.invalid != nil {
		status := c.tallyOfExisting(p).status()
		status.Conditions = readyUnless(p.invalid.Message)
		return c.kinds.writeStatus(ctx, c.host, p.Instance, p.childName, status)
	}
	places, err := c.placesOf(ctx, p)
	if err != nil {
		return err
	}
	c.memory.keepAttempts(name, sets.New(places...))

	var sum tally
	for _, place := range places {
		d, err := c.decideAt(ctx, c.host.Views.Cached, p, place)
		if err != nil {
			return err
		}
		child := job{name, place}
		failure := c.memory.lastAttempt(child, p.goal()).failure
		// A job that has failed runs again by itself, after its back-off.
		if d.writes() && failure == nil {
			c.jobs.Add(queue.Bulk, child)
		}
		sum.add(c.kinds, place.Namespace, d, failure)
	}

	now := c.host.Clock.Now()
	graceEnd := c.memory.notePending(name, len(sum.pending) > 0, now).Add(pendingGrace)
	if len(sum.failed) == 0 && now.Before(graceEnd) {
		c.jobs.AddAt(graceEnd, job{parent: name})
		return nil
	}
	return c.kinds.writeStatus(ctx, c.host, p.Instance, p.childName, sum.status())
}

// tallyOfExisting counts each child that a parent has as provisioned.
func (c *controller) tallyOfExisting(p *parent) *tally {
	namespaces := sets.New[string]()
	for _, child := range c.parentOf.Dependents(p.Name) {
		namespaces.Insert(child.Namespace)
	}
	return &tally{provisioned: sets.List(namespaces)}
}

// reconcileChild makes the one write that a place needs, and tells the parent of a failure.
func (c *controller) reconcileChild(ctx context.Context, j job) error {
	p, err := c.findParent(ctx, c.host.Views.Cached, j.parent)
	if p == nil {
		return err
	}
	last := c.memory.lastAttempt(j, p.goal())
	d, err := c.decideAt(ctx, c.host.Views.Cached, p, j.child)
	if err == nil && d.action == remove {
		d, err = c.confirmRemoval(ctx, j)
	}
	if err == nil && d.writes() {
		err = c.write(ctx, d, &last)
	}
	cacheIsBehind := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
	if !cacheIsBehind {
		last.failure = problem.From(err)
	}
	c.memory.setAttempt(j, last)
	c.refresh(j.parent)
	return err
}

// confirmRemoval decides again from live reads, because a child takes its Secret with it.
func (c *controller) confirmRemoval(ctx context.Context, j job) (decision, error) {
	p, err := c.findParent(ctx, c.host.Views.Live, j.parent)
	if p == nil {
		return decision{action: ignore}, err
	}
	d, err := c.decideAt(ctx, c.host.Views.Live, p, j.child)
	if d.action != remove {
		return decision{action: ignore}, err
	}
	return d, err
}

func (c *controller) write(ctx context.Context, d decision, last *attempt) (err error) {
	now := c.host.Clock.Now()
	if now.Sub(last.lastWrite) > fightMemory {
		last.writes = 0
	}
	if last.writes >= fightLength && now.Sub(last.lastWrite) < fightPause {
		return problem.Retry(problem.Contended, "something keeps changing or deleting %s, so it is put right less often; stop that writer", d.child.GetName())
	}
	switch d.action {
	case create:
		err = c.host.Client.Create(ctx, d.child)
	case update:
		err = c.host.Client.Update(ctx, d.child)
	default:
		preconditions := client.Preconditions{UID: new(d.child.GetUID()), ResourceVersion: new(d.child.GetResourceVersion())}
		err = client.IgnoreNotFound(c.host.Client.Delete(ctx, d.child, preconditions))
	}
	if err != nil {
		return err
	}
	last.written = d.child.GetResourceVersion()
	last.writes++
	last.lastWrite = now
	return nil
}
