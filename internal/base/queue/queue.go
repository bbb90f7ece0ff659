// Package queue runs keyed jobs, one at a time for each key, and shares the workers
// out among tenants so that none can hold up another.
//
// A tenant is the namespace for which a job works. Tenants take turns. One holds
// at most half of the workers, and the last quarter is kept for tenants that have
// no job running. So a tenant whose jobs hang, or that has a great many, delays
// another's next job by one turn at most.
package queue

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
)

// Priority says how soon a key should have its turn. A higher one gets more of the turns, but never all.
type Priority int

const (
	// Routine is for work that will probably find nothing to do, such as the check of every copy after a start.
	Routine Priority = iota
	// Retry is for work that has failed before, so that it cannot crowd out the rest.
	Retry
	// Bulk is for one change that fans out to many keys, and for timers.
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
	// workerPatience is how long a worker waits for its next job.
	workerPatience = time.Second
)

// Config describes a queue. Job, Workers and Tenant are required.
type Config[K comparable] struct {
	// Name labels the queue's metrics. A queue with no name has none.
	Name string
	Log  logr.Logger
	// Job runs for each key that is added, and again with back-off while it fails.
	Job func(context.Context, K) error
	// Workers is how many jobs run at once.
	Workers int
	// Tenant names the namespace for which a key's job works, unless AddFor says otherwise.
	Tenant func(K) string
	// TenantLimit, unless zero, replaces half of Workers as the most jobs that one tenant runs at once.
	TenantLimit int
	// Group names something that jobs share and that can be slow, such as a store.
	// At most GroupLimit of them run at once, whoever their tenants are. Group may be nil.
	Group      func(K) string
	GroupLimit int
	// Timeout, unless zero, replaces one minute as the longest that a job may take.
	Timeout time.Duration
	// Clock is what AddAt goes by. The default is the machine's.
	Clock clock.PassiveClock
}

// Queue is a set of keys that wait for their job to run.
type Queue[K comparable] struct {
	config  Config[K]
	backOff workqueue.TypedRateLimiter[K]
	metrics *queueMetrics
	workers sync.WaitGroup
	// assigned has the jobs that have been started, until a worker takes them. It has room for all.
	assigned chan func()

	mu sync.Mutex
	// entries has each key that is waiting, running or set to a timer.
	entries map[K]*entry[K]
	shares  *shares[K]
	// idleWorkers counts the workers that have finished a job, and for which no other has been assigned.
	idleWorkers int
	// life is the context of Run. It is nil until then.
	life context.Context
	// untried has the keys whose job has yet to run. It is nil once the queue has caught up.
	untried map[K]struct{}
}

// entry is the state of one key.
type entry[K comparable] struct {
	turn[K]
	// timer, unless nil, adds the key when it is due.
	timer *timer
	// backingOff says that the last job failed, and that the next has not begun.
	backingOff bool

	// cancel ends the key's job. It is nil unless that is running.
	cancel context.CancelFunc
	// again and againUnlessFailed are what was asked for while the job ran.
	again, againUnlessFailed *request
	// removed says that the running job is not to be retried.
	removed bool
}

// request is a wish for a turn.
type request struct {
	tenant   string
	priority Priority
}

// New returns a queue that runs no job until Run. Keys may be added before that.
func New[K comparable](config Config[K]) *Queue[K] {
	config.Log = config.Log.WithValues("queue", config.Name)
	if config.Clock == nil {
		config.Clock = clock.RealClock{}
	}
	q := &Queue[K]{
		config:   config,
		backOff:  workqueue.NewTypedItemExponentialFailureRateLimiter[K](firstRetry, lastRetry),
		entries:  map[K]*entry[K]{},
		shares:   newShares[K](config.Workers, cmp.Or(config.TenantLimit, max(config.Workers/2, 1)), config.GroupLimit),
		untried:  map[K]struct{}{},
		assigned: make(chan func(), config.Workers),
	}
	q.metrics = newQueueMetrics(config.Name, q.activity)
	return q
}

// Add queues keys now, and cuts short any back-off.
func (q *Queue[K]) Add(priority Priority, keys ...K) {
	for _, key := range keys {
		q.AddFor(q.config.Tenant(key), priority, key)
	}
}

// AddFor is Add for keys whose work another tenant has caused, such as the copies
// of its Secret. The jobs count towards that tenant's share.
func (q *Queue[K]) AddFor(tenant string, priority Priority, keys ...K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, key := range keys {
		if q.untried != nil {
			q.untried[key] = struct{}{}
		}
		q.request(q.entryOf(key), request{tenant, priority})
	}
}

// AddUnlessBackingOff is Add for the event that a job's own write causes. A job that
// writes and then fails would otherwise bring its next attempt at once, for ever.
func (q *Queue[K]) AddUnlessBackingOff(priority Priority, key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.entryOf(key)
	switch {
	case e.isRunning():
		e.againUnlessFailed = higher(e.againUnlessFailed, request{e.tenant, priority})
	case !e.backingOff:
		q.request(e, request{e.tenant, priority})
	}
}

// Remove takes a key out of the queue, and cancels the context of its job if that is running.
func (q *Queue[K]) Remove(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.entries[key]
	if e == nil {
		return
	}
	e.stopTimer()
	q.stopWaiting(e)
	delete(q.untried, key)
	q.backOff.Forget(key)
	if e.isRunning() {
		e.again, e.againUnlessFailed = nil, nil
		e.removed = true
		e.cancel()
		return
	}
	delete(q.entries, key)
}

// CaughtUp reports whether, now or at an earlier call, every key had had a try.
func (q *Queue[K]) CaughtUp() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.untried) == 0 {
		q.untried = nil
	}
	return q.untried == nil
}

// Drain removes and returns the keys that wait for a turn, for a caller that works without Run.
func (q *Queue[K]) Drain() (keys []K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for key, e := range q.entries {
		if e.isWaiting() {
			q.stopWaiting(e)
			delete(q.entries, key)
			keys = append(keys, key)
		}
	}
	return keys
}

// Run works until ctx ends, and returns when the last job has.
func (q *Queue[K]) Run(ctx context.Context) {
	q.mu.Lock()
	q.life = ctx
	q.startJobs()
	q.mu.Unlock()

	<-ctx.Done()
	q.mu.Lock()
	for _, e := range q.entries {
		e.stopTimer()
	}
	close(q.assigned)
	q.mu.Unlock()
	q.workers.Wait()
}

// The methods from here to startJobs need the lock.

func (q *Queue[K]) entryOf(key K) *entry[K] {
	e := q.entries[key]
	if e == nil {
		e = &entry[K]{turn: turn[K]{key: key, request: request{tenant: q.config.Tenant(key)}}}
		if q.config.Group != nil {
			e.group = q.config.Group(key)
		}
		q.entries[key] = e
	}
	return e
}

func (e *entry[K]) isRunning() bool { return e.cancel != nil }

// request has a key wait for a turn, or run once more if it is running.
func (q *Queue[K]) request(e *entry[K], wanted request) {
	switch {
	case e.isRunning():
		e.again = higher(e.again, wanted)
		return
	case !e.isWaiting():
		e.since = time.Now()
		q.metrics.added()
	case !q.shares.isSooner(wanted, e.request):
		return
	}
	e.stopTimer()
	q.stopWaiting(e)
	e.request = wanted
	q.shares.enqueue(&e.turn)
	// No key that was waiting already can start, or it would have.
	if q.shares.hasRoomFor(&e.turn) {
		q.startJobs()
	}
}

func higher(earlier *request, next request) *request {
	if earlier != nil && earlier.priority >= next.priority {
		return earlier
	}
	return &next
}

func (q *Queue[K]) stopWaiting(e *entry[K]) {
	if e.isWaiting() {
		q.shares.dequeue(&e.turn)
	}
}

// startJobs starts as many of the waiting jobs as the shares allow.
func (q *Queue[K]) startJobs() {
	for q.life != nil && q.life.Err() == nil {
		next := q.shares.start()
		if next == nil {
			return
		}
		e := q.entries[next.key]
		q.metrics.started(time.Since(e.since))
		ctx, cancel := context.WithTimeout(q.life, cmp.Or(q.config.Timeout, jobTimeout))
		e.cancel = cancel
		e.backingOff = false
		e.since = time.Now()
		q.assigned <- func() { q.finish(e, q.run(ctx, e.key)) }
		if q.idleWorkers > 0 {
			q.idleWorkers--
		} else {
			q.workers.Go(q.work)
		}
	}
}

// work is one worker. It waits a while for another job, because growing a new goroutine's stack costs a tenth of a small job.
func (q *Queue[K]) work() {
	for {
		select {
		case job, isOpen := <-q.assigned:
			if !isOpen {
				return
			}
			job()
		case <-time.After(workerPatience):
			if q.retireIdleWorker() {
				return
			}
		}
	}
}

// retireIdleWorker reports whether the calling worker may end. It may not if a job has just been assigned for each idle one.
func (q *Queue[K]) retireIdleWorker() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.idleWorkers == 0 {
		return false
	}
	q.idleWorkers--
	return true
}

func (q *Queue[K]) run(ctx context.Context, key K) (err error) {
	defer func() {
		if r := recover(); r != nil {
			// Only the type is logged, because the panic's own text could quote a value.
			err = fmt.Errorf("panic of type %T", r)
			q.config.Log.Error(err, "Job panicked", "key", fmt.Sprint(key), "stack", string(debug.Stack()))
		}
	}()
	return q.config.Job(ctx, key)
}

// finish frees a job's worker, and sets when its key runs next.
func (q *Queue[K]) finish(e *entry[K], err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e.cancel()
	q.shares.finish(&e.turn)
	q.idleWorkers++
	q.metrics.finished(time.Since(e.since))
	delete(q.untried, e.key)

	failed := err != nil && !e.removed && q.life.Err() == nil
	again := e.again
	if !failed && e.againUnlessFailed != nil {
		again = higher(again, *e.againUnlessFailed)
	}
	e.cancel = nil
	e.again, e.againUnlessFailed = nil, nil
	e.removed = false

	if failed {
		q.config.Log.V(1).Info("Will retry", "key", fmt.Sprint(e.key), "cause", err.Error())
		e.backingOff = true
		q.setTimer(e, q.config.Clock.Now().Add(q.backOff.When(e.key)), Retry)
	} else {
		q.backOff.Forget(e.key)
	}
	// The worker goes to a key that was waiting before this one can take it back.
	q.startJobs()
	if again != nil {
		q.request(e, *again)
	} else if e.timer == nil {
		delete(q.entries, e.key)
	}
}
