package pool

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/store"
)

// sharedOwner is in the record of a secret that clusters share. It is stored, so it must not change.
const sharedOwner = "shared-home"

// Reader reads remote secrets in the background. All who ask for one version of one key
// share its reads, which come as often as the shortest of their intervals needs.
type Reader struct {
	clock clock.PassiveClock
	reads *queue.Queue[Question]
	// outageChecks runs reportOutage for a store at which a read has failed.
	outageChecks *queue.Queue[Store]

	mu       sync.Mutex
	answers  map[Question]*answer
	asked    tracker.Tracker[User, Question]
	backlogs map[Store]*backlog
	budget   budget
}

// Question is one version of one key. An empty version is the current one.
type Question struct {
	store        Store
	key, version string
}

// Question asks for a version of the remote secret.
func (r RemoteSecret) Question(version string) Question { return Question{r.Store, r.Key, version} }

// User is an object that reads remote secrets.
type User struct{ Namespace, Name string }

// NewReader returns a reader that reads nothing until Run.
func NewReader(clock clock.PassiveClock, log logr.Logger) *Reader {
	r := &Reader{clock: clock, answers: map[Question]*answer{}, backlogs: map[Store]*backlog{}, budget: budget{}}
	r.reads = queue.New(queue.Config[Question]{
		Name: "store-reads", Log: log, Job: r.read, Workers: Workers,
		Tenant: func(q Question) string { return q.store.Namespace }, TenantLimit: CallsPerTenant,
		Group: func(q Question) string { return q.store.String() }, GroupLimit: CallsPerStore,
	})
	r.outageChecks = queue.New(queue.Config[Store]{
		Log: log, Job: r.reportOutage, Workers: 1,
		Tenant: func(id Store) string { return id.Namespace },
	})
	return r
}

// Run works until ctx ends.
func (r *Reader) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { r.reads.Run(ctx) })
	running.Go(func() { r.outageChecks.Run(ctx) })
	running.Wait()
}

// Get returns what is known, without waiting. If that is older than interval, it starts
// a read and calls wake when that has ended. The answer stays in memory until all its
// users have released it.
func (r *Reader) Get(remote RemoteSecret, version string, interval time.Duration, user User, wake func()) Reading {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := remote.Question(version)
	a := r.answers[q]
	if a == nil {
		a = newAnswer()
		r.answers[q] = a
	}
	a.remote = remote
	a.users.Insert(user)
	r.asked.Add(user, q)

	reading := a.readingFor(interval)
	isDue := !r.clock.Now().Before(reading.Again)
	if reading.Pending || isDue {
		r.requestRead(q, a, user, wake)
	}
	return reading
}

// Offer writes candidate to a remote secret that Get has found empty, unless another
// writer is first. Get then gives whichever value won.
func (r *Reader) Offer(remote RemoteSecret, candidate store.Payload, user User, wake func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := remote.Question("")
	if a := r.answers[q]; a != nil && a.candidate == nil {
		a.candidate = &candidate
		r.requestRead(q, a, user, wake)
	}
}

// requestRead has user woken by the next read of q, and queues that if need be. It needs the lock.
func (r *Reader) requestRead(q Question, a *answer, user User, wake func()) {
	if a.next == nil {
		a.next = &pendingRead{since: time.Now(), wake: map[User]func(){}}
		r.addToBacklog(a)
	}
	a.next.wake[user] = wake
	if !a.next.started {
		// This is repeated for each user, so that the read waits in the shortest of their lines.
		r.reads.AddFor(q.store.tenantFor(user.Namespace), queue.Prompt, q)
	}
}

// Release says that user needs no answers any more, except for those to keep.
func (r *Reader) Release(user User, keep sets.Set[Question]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var kept []Question
	for _, q := range r.asked.Dependencies(user) {
		if keep.Has(q) {
			kept = append(kept, q)
		} else {
			r.release(user, q)
		}
	}
	r.asked.Set(user, kept...)
}

// release needs the lock.
func (r *Reader) release(user User, q Question) {
	a := r.answers[q]
	a.users.Delete(user)
	if a.payer == user {
		r.budget.passOn(a)
	}
	if len(a.users) > 0 {
		return
	}
	delete(r.answers, q)
	// A read that has started is left to end, because it may be writing a candidate.
	if a.next != nil && !a.next.started {
		r.reads.Remove(q)
		r.removeFromBacklog(a)
	}
}

// read is the job for one question.
func (r *Reader) read(ctx context.Context, q Question) error {
	a, call := r.startRead(ctx, q)
	if a == nil {
		return nil
	}
	// The users hear of a failure even if the client panics. Otherwise the question would never be read again.
	result := readResult{err: errInterrupted}
	defer func() {
		for _, wake := range r.finishRead(a, call, result) {
			wake()
		}
	}()
	started := time.Now()
	result.version, result.err = call.send(ctx)
	result.took = time.Since(started)
	return nil
}

var errInterrupted = problem.Retry(problem.StoreError, "the store gave no answer that could be understood")

// startRead returns a nil answer if nobody wants the read any more.
func (r *Reader) startRead(ctx context.Context, q Question) (*answer, readCall) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.answers[q]
	if a == nil || a.next == nil || ctx.Err() != nil {
		return nil, readCall{}
	}
	a.next.started = true
	return a, readCall{remote: a.remote, version: q.version, candidate: a.candidate}
}

// finishRead records the result of a read, and returns the users to wake.
func (r *Reader) finishRead(a *answer, call readCall, result readResult) map[User]func() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noteResult(call.remote, result)
	r.removeFromBacklog(a)
	if len(a.users) > 0 {
		a.record(call, result, r.clock.Now(), r.budget)
	}
	wake := a.next.wake
	a.next = nil
	return wake
}

// readCall is what one read asks of the store.
type readCall struct {
	remote  RemoteSecret
	version string
	// candidate, unless nil, is written if the key is still empty.
	candidate *store.Payload
}

type readResult struct {
	version store.Version
	err     error
	took    time.Duration
}

func (c readCall) send(ctx context.Context) (store.Version, error) {
	if c.candidate != nil {
		writer, err := c.remote.ConnectToWrite(ctx)
		if err != nil {
			return store.Version{}, err
		}
		return store.GetOrCreate(ctx, writer, c.remote.Key, sharedOwner, *c.candidate)
	}
	client, err := c.remote.Connect(ctx)
	if err != nil {
		return store.Version{}, err
	}
	if err := client.Accepts(c.remote.Key, nil); err != nil {
		return store.Version{}, err
	}
	return client.Read(ctx, c.remote.Key, c.version)
}

// foundNothing reports whether a plain read has shown that the key is empty.
func (c readCall) foundNothing(result readResult) bool {
	return c.candidate == nil && errors.Is(result.err, store.ErrNotFound)
}
