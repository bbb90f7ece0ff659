package deliver

import (
	"context"
	"sync"

	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube"
)

// When work on a cluster begins, every target there needs a job, and no digest is known. Queuing them all at
// once would cost a read for each, and keep real changes waiting. So until then only the index notes them.

// runJobs runs the jobs of a cluster's targets until ctx ends.
func (e *Engine) runJobs(ctx context.Context, c *cluster) {
	// An event that came too early to be queued has reached the index by now, so no target is missed.
	c.hasBegun.Store(true)
	var running sync.WaitGroup
	running.Go(func() { e.queueBacklog(ctx, c) })
	c.jobs.Run(ctx)
	running.Wait()
}

// queueBacklog reads the targets in pages, and queues each as it arrives.
func (e *Engine) queueBacklog(ctx context.Context, c *cluster) {
	backlog := e.index.Backlog(c.Cluster)
	queueAt := func(priority queue.Priority) func(kube.Ref) {
		return func(target kube.Ref) { c.jobs.AddFor(e.index.TenantOf(target), priority, target) }
	}
	c.api.PrefetchEach(ctx, backlog.Suspects, queueAt(queue.Bulk))
	c.api.PrefetchEach(ctx, backlog.Others, queueAt(queue.Routine))
}
