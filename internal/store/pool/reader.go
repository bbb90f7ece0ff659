package pool

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/reserved"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/store"
)

// SharedOwner is in the record of a secret that clusters share. It is stored, so it must not change.
const SharedOwner = "shared-home"

// Reader reads remote secrets in the background. All who ask one Question share
// its reads, which come as often as the shortest of their intervals needs.
type Reader struct {
	clock clock.PassiveClock
	reads *queue.Queue[readJob]
	// listings is apart from reads, because one listing can take minutes.
	listings *queue.Queue[Question]
	// outageChecks runs reportOutage for a store at which a read has failed.
	outageChecks *queue.Queue[Store]

	mu       sync.Mutex
	answers  map[Question]*answer
	asked    tracker.Tracker[User, Question]
	backlogs map[Store]*backlog
	budget   budget
	// moment is the last that Now has given out.
	moment Moment
	// readUntil, unless zero, is a time up to which an earlier process made all the reads that were due.
	readUntil time.Time
	catchUps  map[Store]catchUp
}

// readJob is the read of a question, or if it has a run, of the match with that name.
type readJob struct {
	Question
	run  *searchRun
	name string
}

// NewReader returns a reader that reads nothing until Run.
func NewReader(clock clock.PassiveClock, log logr.Logger) *Reader {
	r := &Reader{clock: clock, answers: map[Question]*answer{}, backlogs: map[Store]*backlog{}, budget: budget{}, catchUps: map[Store]catchUp{}}
	r.reads = queue.New(queue.Config[readJob]{
		Name: "store-reads", Log: log, Job: r.read, Workers: Workers,
		Tenant: func(job readJob) string { return job.store.Namespace }, TenantLimit: CallsPerTenant,
		Group: func(job readJob) string { return job.store.String() }, GroupLimit: CallsPerStore,
	})
	r.listings = queue.New(queue.Config[Question]{
		Name: "store-listings", Log: log, Job: r.list, Workers: Workers, Timeout: listingTimeout,
		Tenant: func(q Question) string { return q.store.Namespace }, TenantLimit: listingsPerTenant,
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
	running.Go(func() { r.listings.Run(ctx) })
	running.Go(func() { r.outageChecks.Run(ctx) })
	running.Wait()
}

// Now returns a moment that is after the beginning of every read so far.
func (r *Reader) Now() Moment {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.moment++
	return r.moment
}

// Get returns what is known, without waiting. If a read is due, it starts one and calls
// wake when that has ended. The answer stays in memory until all its users have released it.
func (r *Reader) Get(request Request, user User, wake func()) Reading {
	r.mu.Lock()
	defer r.mu.Unlock()
	q, now := request.Question(), r.clock.Now()
	a := r.answers[q]
	if a == nil {
		a = newAnswer(now)
		r.answers[q] = a
	}
	a.remote, a.search = request.Remote, request.Search
	a.users.Insert(user)
	r.asked.Add(user, q)

	if a.isUnread() && !request.HeldSince.IsZero() && request.After == 0 {
		if due := r.firstReadFor(request, a); now.Before(due) {
			return Reading{NotDue: true, Again: due}
		}
	}
	reading := a.readingFor(request, now)
	isDue := !now.Before(reading.Again)
	if reading.Pending || isDue {
		r.requestRead(q, a, user, wake)
		a.next.interval = min(a.next.interval, request.Interval)
		reading.Again = time.Time{}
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
		a.next = &pendingRead{since: time.Now(), interval: math.MaxInt64, wake: map[User]func(){}}
		r.addToBacklog(a)
	}
	a.next.wake[user] = wake
	if a.next.started {
		return
	}
	// This is repeated for each user, so that the read waits in the shortest of their lines.
	tenant := q.store.tenantFor(user.Namespace)
	if q.isSearch() {
		r.listings.AddFor(tenant, queue.Prompt, q)
	} else {
		r.reads.AddFor(tenant, queue.Prompt, readJob{Question: q})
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
	r.listings.Remove(q)
	// A read that has started is left to end, because it may be writing a candidate.
	if a.next != nil && !a.next.started {
		r.reads.Remove(readJob{Question: q})
		r.removeFromBacklog(a)
	}
}

// read is the job for one key.
func (r *Reader) read(ctx context.Context, job readJob) error {
	if job.run != nil {
		r.readMatch(ctx, job.run, job.name)
		return nil
	}
	a, call := r.startRead(ctx, job.Question)
	if a == nil {
		return nil
	}
	// The users hear of a failure even if the client panics. Otherwise the question would never be read again.
	result := readResult{err: errInterrupted}
	defer func() { wakeAll(r.finishRead(a, call, result)) }()
	result = call.timed(ctx)
	return nil
}

func wakeAll(users map[User]func()) {
	for _, wake := range users {
		wake()
	}
}

var errInterrupted = problem.Retry(problem.StoreError, "the store gave no answer that could be understood")

// startRead returns a nil answer if nobody wants the read any more.
func (r *Reader) startRead(ctx context.Context, q Question) (*answer, readCall) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.answers[q]
	if a == nil || a.next == nil || a.next.started || ctx.Err() != nil {
		return nil, readCall{}
	}
	a.next.started = true
	a.next.began = r.moment
	return a, readCall{Request: Request{Remote: a.remote, Version: q.version, Metadata: q.metadata, Search: a.search}, candidate: a.candidate}
}

// finishRead records the result of a read, and returns the users to wake.
func (r *Reader) finishRead(a *answer, call readCall, result readResult) map[User]func() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noteResult(call.Remote, result)
	return r.endRead(a, call, result)
}

// endRead needs the lock.
func (r *Reader) endRead(a *answer, call readCall, result readResult) map[User]func() {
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
	Request
	// candidate, unless nil, is written if the key is still empty.
	candidate *store.Payload
}

type readResult struct {
	version store.Version
	matches []Match
	err     error
	took    time.Duration
}

func (c readCall) timed(ctx context.Context) readResult {
	started := time.Now()
	version, err := c.sendWithRetries(ctx)
	// A webhook, or a store with an odd path, could reach a backup or a journal under a name that does not show it.
	if refusal := reserved.CheckContent(version.Payload.Bytes.Reveal()); refusal != nil {
		version, err = store.Version{}, refusal
	}
	return readResult{version: version, err: err, took: time.Since(started)}
}

func (c readCall) send(ctx context.Context) (store.Version, error) {
	if c.candidate != nil {
		writer, err := c.Remote.ConnectToWrite(ctx)
		if err != nil {
			return store.Version{}, err
		}
		return store.GetOrCreate(ctx, writer, c.Remote.Key, SharedOwner, *c.candidate)
	}
	client, err := c.Remote.Open(ctx)
	if err != nil {
		return store.Version{}, err
	}
	if err := client.Accepts(c.Remote.Key, nil); err != nil {
		return store.Version{}, err
	}
	if c.Metadata {
		return store.Describe(ctx, client, c.Remote.Key, c.Version)
	}
	return client.Read(ctx, c.Remote.Key, c.Version)
}

// foundNothing reports whether a plain read has shown that the key is empty.
func (c readCall) foundNothing(result readResult) bool {
	return c.candidate == nil && errors.Is(result.err, store.ErrNotFound)
}
