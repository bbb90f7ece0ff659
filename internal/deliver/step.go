package deliver

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// This file runs the engine's own jobs for `keyward plan`, whose client keeps every write in memory.
// It never runs the queue that writes to stores.

// Step runs the jobs that are due, in place of Run. It returns how each has ended, by
// its owner or its target, which is nothing once all is settled.
func (e *Engine) Step(ctx context.Context) map[kube.Ref]error {
	results := map[kube.Ref]error{}
	for owner, err := range e.translations.Step(ctx, e.translate) {
		results[owner.Self()] = err
	}
	clusters := []*cluster{e.hub}
	for _, member := range e.members.entries.Range {
		clusters = append(clusters, member.(*cluster))
	}
	for _, c := range clusters {
		if !c.hasBegun.Swap(true) {
			// Nothing is read in pages, because the client would keep every page.
			backlog := e.index.Backlog(c.Cluster)
			c.jobs.Add(queue.Bulk, append(backlog.Suspects, backlog.Others...)...)
		}
		maps.Copy(results, c.jobs.Step(ctx, func(ctx context.Context, target kube.Ref) error { return e.stepTarget(ctx, c, target) }))
	}
	return results
}

// stepTarget is reconcile without the short wait for a missing source. Only a failed write is an error, since DryRun tells of all else.
func (e *Engine) stepTarget(ctx context.Context, c *cluster, target kube.Ref) error {
	if err := c.api.Resume(ctx, target, e.Clock.Now()); err != nil {
		return err
	}
	job := &copyJob{Job: e.index.Begin(c.Cluster, target), cluster: c}
	if job.Job == nil {
		return nil
	}
	decision := e.decideOnce(ctx, job)
	err := e.apply(ctx, job, decision)
	if errors.Is(cmp.Or(err, decision.Err), kube.ErrStale) || err == nil && !decision.IsFinal() {
		c.jobs.Add(queue.Retry, target)
		return nil
	}
	_ = e.conclude(ctx, job, decision, err) // Nothing is retried.
	return err
}

// Link is a target that a route wants, in a cluster or in a store.
type Link struct {
	Owner   owned.Owner
	Sources []kube.Ref
	Target  kube.Ref
	// Deletes says that the target is a remote secret which is no longer asked for, and is to go.
	Deletes bool
}

// Links returns those of the loaded routes.
func (e *Engine) Links() (links []Link) {
	for _, owner := range e.index.Owners() {
		state, _ := e.index.State(owner)
		for target, link := range state.Links {
			if link.IsClaimed && !spec.IsRemote(target) {
				links = append(links, Link{Owner: owner, Sources: state.Route.Sources(), Target: target})
			}
		}
		for _, p := range state.Route.Publications {
			if isGivenUp := p.Withdraw && p.Prepared != nil && p.Prepared.KeepsValue; !isGivenUp {
				links = append(links, Link{Owner: owner, Sources: state.Route.Sources(), Target: p.Ref(), Deletes: p.Withdraw})
			}
		}
	}
	return links
}
