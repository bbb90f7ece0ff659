package queue

import (
	"context"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"
)

// This file is for a caller that works without Run, because it must know when nothing is left to do.

// stepWorkers lets the jobs of one Step wait for a server at the same time.
const stepWorkers = 16

// Step runs job once for each key that waits for a turn, and returns how each has ended. It retries none.
func (q *Queue[K]) Step(ctx context.Context, job func(context.Context, K) error) map[K]error {
	keys := q.Drain()
	results := make(map[K]error, len(keys))
	var mu sync.Mutex
	var running errgroup.Group
	running.SetLimit(stepWorkers)
	for _, key := range keys {
		running.Go(func() error {
			err := job(ctx, key)
			mu.Lock()
			defer mu.Unlock()
			results[key] = err
			return nil
		})
	}
	_ = running.Wait() // The errors are in results.

	q.mu.Lock()
	defer q.mu.Unlock()
	for _, key := range keys {
		delete(q.untried, key)
	}
	return results
}

// Step makes the computations that wait for a slot, and returns how many there were.
func (b *Background[Owner]) Step(ctx context.Context) int { return len(b.queue.Step(ctx, b.compute)) }

// Assume gives results to an owner's unfinished computations, without running them. It
// leaves those for which resultOf returns nil, and reports whether there were any others.
func (b *Background[Owner]) Assume(owner Owner, resultOf func(key string) any) (assumed bool) {
	b.mu.Lock()
	tasks := maps.Clone(b.tasks[owner])
	maps.DeleteFunc(tasks, func(_ string, t *task[Owner]) bool { return t.state != admitted })
	b.mu.Unlock()
	for key, t := range tasks {
		result := resultOf(key)
		if result == nil {
			continue
		}
		assumed = true
		b.queue.Remove(t)
		for _, woken := range b.finish(t, result) {
			b.config.Wake(woken)
		}
	}
	return assumed
}
