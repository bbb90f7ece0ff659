package remote

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/work"
)

const (
	// Workers is enough for many stores to hang at once.
	Workers = 128
	// LaneWait is how soon a job tries again for a lane.
	LaneWait = 100 * time.Millisecond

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
	// Again is when to ask again.
	Again time.Time
}

// Reader reads in the background. All who ask for one version of one key share
// its reads, which come as often as the most eager of them needs.
type Reader struct {
	clock clock.PassiveClock
	queue *work.Queue[question]
	lanes Lanes

	mu      sync.Mutex
	answers map[question]*answer
	swept   time.Time
}

type question struct {
	store        Store
	key, version string
}

type answer struct {
	Reading
	place Place
	// setup is the store's when it was last read, at that time.
	setup string
	at    time.Time
	retry time.Duration
	// wanted is until when anyone is expected to ask.
	wanted time.Time
	// waiting is who to wake after the read that is queued, if one is.
	waiting map[string]func()
	// candidate, unless nil, is to be put there if the key is still empty.
	candidate *store.Payload
}

// NewReader returns a reader that reads nothing until Run.
func NewReader(clock clock.PassiveClock, log logr.Logger) *Reader {
	r := &Reader{clock: clock, answers: map[question]*answer{}}
	r.queue = work.New("store-reads", log, r.read)
	return r
}

// Run works until ctx ends.
func (r *Reader) Run(ctx context.Context) { r.queue.Run(ctx, Workers) }

// Get returns what is known at once. If that is older than interval it starts a
// read, after which it calls wake, once for each who.
func (r *Reader) Get(place Place, version string, interval time.Duration, who string, wake func()) Reading {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, q := r.clock.Now(), question{place.Store, place.Key, version}
	r.sweep(now)
	a := r.answers[q]
	if a == nil {
		a = &answer{}
		r.answers[q] = a
	}
	if a.place = place; a.wanted.Before(now.Add(2 * interval)) {
		a.wanted = now.Add(2 * interval)
	}

	reading := a.Reading
	reading.Pending, reading.Again = a.setup != place.Setup || a.candidate != nil, a.at.Add(interval)
	if a.Problem != nil {
		reading.Again = a.at.Add(min(interval, a.retry))
	}
	if reading.Pending || !now.Before(reading.Again) {
		r.ask(q, a, who, wake)
	}
	return reading
}

// Offer puts candidate at a place that Get has found empty, unless another is
// first. Get then gives whichever won.
func (r *Reader) Offer(place Place, candidate store.Payload, who string, wake func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := question{store: place.Store, key: place.Key}
	if a := r.answers[q]; a != nil && a.candidate == nil {
		a.candidate = &candidate
		r.ask(q, a, who, wake)
	}
}

func (r *Reader) ask(q question, a *answer, who string, wake func()) {
	if a.waiting == nil {
		a.waiting = map[string]func(){}
		r.queue.Add(work.Prompt, q)
	}
	a.waiting[who] = wake
}

// sweep forgets the values that nobody asks for any more.
func (r *Reader) sweep(now time.Time) {
	if now.Sub(r.swept) < time.Minute {
		return
	}
	r.swept = now
	for q, a := range r.answers {
		if a.waiting == nil && now.After(a.wanted.Add(time.Minute)) {
			delete(r.answers, q)
		}
	}
}

func (r *Reader) read(ctx context.Context, q question) error {
	leave, free := r.lanes.Enter(q.store)
	if !free {
		r.queue.AddAfter(LaneWait, q)
		return nil
	}
	defer leave()
	r.mu.Lock()
	a := r.answers[q]
	place, candidate := a.place, a.candidate
	r.mu.Unlock()

	version, err := fetch(ctx, place, q.version, candidate)

	r.mu.Lock()
	a.setup, a.at = place.Setup, r.clock.Now()
	a.Problem, a.Absent = place.Explain(err), candidate == nil && errors.Is(err, store.ErrNotFound)
	if a.retry = min(max(2*a.retry, firstRetry), lastRetry); err == nil {
		a.Version, a.Known, a.retry = version, true, 0
	}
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

func fetch(ctx context.Context, place Place, version string, candidate *store.Payload) (store.Version, error) {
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
