package pool

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/store"
)

const (
	firstRetry = time.Second
	lastRetry  = time.Minute
	// homeOwner is in the record of a secret that clusters share.
	homeOwner = "shared-home"
)

// Reading is what was last read from a place.
type Reading struct {
	// Version is the last that was read well, if Known.
	Version store.Version
	Known   bool
	// Pending says that there is no answer yet under the store's present setup.
	Pending bool
	// Problem, unless nil, is why the last read failed. Absent says that it is only that the key is empty.
	Problem *problem.Problem
	Absent  bool
	// Repeats counts the reads in a row that have given Version.
	Repeats int
	// Again is when to ask again.
	Again time.Time
}

// Reader reads in the background. All who ask for one version of one key share
// its reads, which come as often as the most eager of them needs.
type Reader struct {
	clock clock.PassiveClock
	queue *queue.Queue[Question]
	lanes Lanes

	mu      sync.Mutex
	answers map[Question]*answer
	// asked has the questions of each user.
	asked  index.Index[User, Question]
	budget budget
}

// Question is one version of one key. An empty version is the current one.
type Question struct {
	store        Store
	key, version string
}

// Question asks for a version of the place's secret.
func (p RemoteSecret) Question(version string) Question { return Question{p.Store, p.Key, version} }

// User is an object that reads remote secrets.
type User struct{ Namespace, Name string }

type answer struct {
	Reading
	place RemoteSecret
	// setup is the store's when it was last read, at that time.
	setup string
	at    time.Time
	retry time.Duration
	// users is all who have asked and not released it. payer is the one whose budget has Version.
	users sets.Set[User]
	payer User
	// waiting is who to wake after the read that is queued, if one is.
	waiting map[User]func()
	// candidate, unless nil, is to be put there if the key is still empty.
	candidate *store.Payload
}

// NewReader returns a reader that reads nothing until Run.
func NewReader(clock clock.PassiveClock, log logr.Logger) *Reader {
	r := &Reader{clock: clock, answers: map[Question]*answer{}, asked: index.Index[User, Question]{}, budget: budget{}}
	r.queue = queue.New(queue.Config[Question]{Name: "store-reads", Log: log, Job: r.read, Workers: Workers, Tenant: func(q Question) string { return q.store.Namespace }})
	return r
}

// Run works until ctx ends.
func (r *Reader) Run(ctx context.Context) { r.queue.Run(ctx) }

// Get returns what is known at once. If that is older than interval it starts a
// read, after which it calls wake, once for each user. The answer stays in memory
// until all its users have released it.
func (r *Reader) Get(place RemoteSecret, version string, interval time.Duration, user User, wake func()) Reading {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := place.Question(version)
	a := r.answers[q]
	if a == nil {
		a = &answer{users: sets.New[User]()}
		r.answers[q] = a
	}
	a.place = place
	a.users.Insert(user)
	r.asked.Add(user, q)

	reading := a.Reading
	reading.Pending, reading.Again = a.setup != place.Setup || a.candidate != nil, a.at.Add(interval)
	if a.Problem != nil {
		reading.Again = a.at.Add(min(interval, a.retry))
	}
	if reading.Pending || !r.clock.Now().Before(reading.Again) {
		r.ask(q, a, user, wake)
	}
	return reading
}

// Offer puts candidate at a place that Get has found empty, unless another is
// first. Get then gives whichever won.
func (r *Reader) Offer(place RemoteSecret, candidate store.Payload, user User, wake func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := place.Question("")
	if a := r.answers[q]; a != nil && a.candidate == nil {
		a.candidate = &candidate
		r.ask(q, a, user, wake)
	}
}

func (r *Reader) ask(q Question, a *answer, user User, wake func()) {
	if a.waiting == nil {
		a.waiting = map[User]func(){}
		r.queue.AddFor(user.Namespace, queue.Prompt, q)
	}
	a.waiting[user] = wake
}

// Release says that user needs no answers any more, but for those to keep.
func (r *Reader) Release(user User, keep sets.Set[Question]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for q := range r.asked[user].Difference(keep) {
		r.asked.Remove(user, q)
		a := r.answers[q]
		a.users.Delete(user)
		if a.payer == user {
			r.budget.charge(user, -sizeOf(a.Version))
			// The next read checks whether the heir has room.
			a.payer, _ = a.users.Clone().PopAny()
			if len(a.users) > 0 {
				r.budget.charge(a.payer, sizeOf(a.Version))
			}
		}
		if len(a.users) == 0 {
			delete(r.answers, q)
		}
	}
}

func (r *Reader) read(ctx context.Context, q Question) error {
	leave, free := r.lanes.Enter(q.store)
	if !free {
		r.queue.AddAfter(LaneWait, q)
		return nil
	}
	defer leave()
	r.mu.Lock()
	a := r.answers[q]
	if a == nil {
		r.mu.Unlock()
		return nil
	}
	place, candidate := a.place, a.candidate
	r.mu.Unlock()

	version, err := fetch(ctx, place, q.version, candidate)

	r.mu.Lock()
	if len(a.users) > 0 {
		r.record(a, place, version, err)
	}
	a.Absent = candidate == nil && errors.Is(err, store.ErrNotFound)
	if a.candidate == candidate {
		a.candidate = nil
	}
	waiting := a.waiting
	a.waiting = nil
	r.mu.Unlock()

	for _, wake := range waiting {
		wake()
	}
	return nil
}

// record puts the result of a read in its answer. It needs the lock.
func (r *Reader) record(a *answer, place RemoteSecret, version store.Version, err error) {
	a.setup, a.at = place.Setup, r.clock.Now()
	if err != nil {
		a.Problem, a.retry = place.Explain(err), min(max(2*a.retry, firstRetry), lastRetry)
		return
	}
	r.budget.charge(a.payer, -sizeOf(a.Version))
	payer, found := r.budget.payerAmong(a.users, sizeOf(version))
	if !found {
		a.Reading, a.retry = Reading{Problem: overBudget(place)}, lastRetry
		return
	}
	r.budget.charge(payer, sizeOf(version))
	repeats := 1
	if a.Known && a.Version.ID == version.ID {
		repeats += a.Repeats
	}
	a.Reading, a.payer, a.retry = Reading{Version: version, Known: true, Repeats: repeats}, payer, 0
}

func fetch(ctx context.Context, place RemoteSecret, version string, candidate *store.Payload) (store.Version, error) {
	client, err := place.Connect(ctx)
	if err == nil {
		err = client.Accepts(place.Key, candidate)
	}
	switch {
	case err != nil:
		return store.Version{}, err
	case candidate != nil:
		return store.GetOrCreate(ctx, client, place.Key, homeOwner, *candidate)
	}
	return client.Read(ctx, place.Key, version)
}
