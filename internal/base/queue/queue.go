// Package queue runs keyed jobs on a pool of workers, one at a time for each
// key, with priorities and a back-off of its own for each key.
package queue

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
)

// Priority orders the keys that are ready. Higher goes first.
type Priority int

const (
	// Retry is for work that has failed before, so that it cannot crowd out the rest.
	Retry Priority = iota
	// Bulk is for one change that fans out to many keys.
	Bulk
	// Prompt is for everything else, repairs above all.
	Prompt
)

const (
	firstRetry = 20 * time.Millisecond
	// Some blocks, such as an admission policy, end without an event that we
	// see. This is the longest that their targets wait afterwards.
	lastRetry  = 30 * time.Second
	jobTimeout = time.Minute
)

// Queue is a set of keys waiting for their job to run.
type Queue[K comparable] struct {
	queue priorityqueue.PriorityQueue[K]
	log   logr.Logger
	job   func(context.Context, K) error

	mu sync.Mutex
	// untried has the keys whose job has yet to run, until caughtUp.
	untried  map[K]struct{}
	caughtUp atomic.Bool
}

// New returns a queue that runs job for each key, and again with back-off
// while it fails. Keys may be added before Run.
func New[K comparable](name string, log logr.Logger, job func(context.Context, K) error) *Queue[K] {
	return &Queue[K]{
		queue: priorityqueue.New(name, func(o *priorityqueue.Opts[K]) {
			o.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[K](firstRetry, lastRetry)
		}),
		log: log.WithValues("queue", name),
		job: job, untried: map[K]struct{}{},
	}
}

// Add queues keys now, cutting short any back-off.
func (q *Queue[K]) Add(priority Priority, keys ...K) {
	if !q.caughtUp.Load() {
		q.mu.Lock()
		for _, key := range keys {
			q.untried[key] = struct{}{}
		}
		q.mu.Unlock()
	}
	if len(keys) > 0 {
		q.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(int(priority))}, keys...)
	}
}

// CaughtUp reports whether, now or at an earlier call, every key had had a try.
func (q *Queue[K]) CaughtUp() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.untried) == 0 {
		q.caughtUp.Store(true)
	}
	return q.caughtUp.Load()
}

// AddAfter queues key after delay, unless it is due sooner.
func (q *Queue[K]) AddAfter(delay time.Duration, key K) {
	q.queue.AddWithOpts(priorityqueue.AddOpts{After: delay, Priority: new(int(Bulk))}, key)
}

// Run works until ctx ends, and returns when the last job has.
func (q *Queue[K]) Run(ctx context.Context, workers int) {
	context.AfterFunc(ctx, q.queue.ShutDown)
	var pool sync.WaitGroup
	for range workers {
		pool.Go(func() {
			for q.next(ctx) {
			}
		})
	}
	pool.Wait()
}

// Drain returns the keys that are ready, for a caller that works without Run.
func (q *Queue[K]) Drain() (keys []K) {
	for q.queue.Len() > 0 {
		key, _ := q.queue.Get()
		q.queue.Done(key)
		keys = append(keys, key)
	}
	return keys
}

func (q *Queue[K]) next(ctx context.Context) bool {
	key, shutDown := q.queue.Get()
	if shutDown {
		return false
	}
	defer q.queue.Done(key)
	err := q.attempt(ctx, key)
	if !q.caughtUp.Load() {
		q.mu.Lock()
		delete(q.untried, key)
		q.mu.Unlock()
	}
	if err == nil {
		q.queue.Forget(key)
	} else if ctx.Err() == nil {
		q.log.V(1).Info("Will retry", "key", fmt.Sprint(key), "cause", err.Error())
		q.queue.AddWithOpts(priorityqueue.AddOpts{RateLimited: true, Priority: new(int(Retry))}, key)
	}
	return ctx.Err() == nil
}

func (q *Queue[K]) attempt(ctx context.Context, key K) (err error) {
	ctx, cancel := context.WithTimeout(ctx, jobTimeout)
	defer cancel()
	defer func() {
		if r := recover(); r != nil {
			// Only the type: the panic's own text could quote a value.
			err = fmt.Errorf("panic of type %T", r)
			q.log.Error(err, "Job panicked", "key", fmt.Sprint(key), "stack", string(debug.Stack()))
		}
	}()
	return q.job(ctx, key)
}
