package pool

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

// behaviour is how a fakeServer treats one call.
type behaviour struct {
	delay time.Duration
	err   error
}

var (
	nearby  = behaviour{delay: time.Millisecond}
	distant = behaviour{delay: 100 * time.Millisecond}
	hanging = behaviour{delay: store.Timeout, err: context.DeadlineExceeded}
	denying = behaviour{delay: time.Millisecond, err: problem.Retry(problem.StoreDenied, "denied")}
	missing = behaviour{delay: time.Millisecond, err: store.ErrNotFound}
)

// fakeServer is a secret manager in memory. Unless it is told otherwise, each key holds its own name.
type fakeServer struct {
	store.Client

	mu sync.Mutex
	// usual is the behaviour for checks, and for the keys that byKey lacks.
	usual behaviour
	byKey map[string]behaviour
	// written has the keys that were created. One that has no value yet has nil.
	written              map[string]*store.Payload
	reads                map[string]int
	underWay, mostAtOnce int
}

func newServer(usual behaviour) *fakeServer {
	return &fakeServer{usual: usual, byKey: map[string]behaviour{}, written: map[string]*store.Payload{}, reads: map[string]int{}}
}

func (s *fakeServer) behave(usual behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.usual = usual
}

func (s *fakeServer) behaveFor(key string, b behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byKey[key] = b
}

func (s *fakeServer) readsOf(key string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reads[key]
}

// call takes the time, and gives the error, of one call about a key.
func (s *fakeServer) call(ctx context.Context, what, key string) error {
	s.mu.Lock()
	b, special := s.byKey[key]
	if !special {
		b = s.usual
	}
	s.underWay++
	s.mostAtOnce = max(s.mostAtOnce, s.underWay)
	s.mu.Unlock()

	select {
	case <-time.After(b.delay):
	case <-ctx.Done():
		b.err = ctx.Err()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.underWay--
	switch {
	case b.err == nil:
		return nil
	case errors.Is(b.err, context.DeadlineExceeded), errors.Is(b.err, context.Canceled):
		return egress.Unanswered(fmt.Sprintf("%s %q", what, key), b.err)
	}
	return fmt.Errorf("%s %q: %w", what, key, b.err)
}

func (s *fakeServer) Accepts(string, *store.Payload) error { return nil }

func (s *fakeServer) Check(ctx context.Context) error { return s.call(ctx, "checking", "") }

func (s *fakeServer) Read(ctx context.Context, key, _ string) (store.Version, error) {
	s.mu.Lock()
	s.reads[key]++
	written := s.written[key]
	s.mu.Unlock()
	if written != nil {
		return store.Version{ID: "1", Payload: *written}, nil
	}
	if err := s.call(ctx, "reading", key); err != nil {
		return store.Version{}, err
	}
	return store.Version{ID: "1", Payload: payloadOf(key)}, nil
}

func (s *fakeServer) Inspect(context.Context, string) (store.State, error) { return store.State{}, nil }

func (s *fakeServer) Append(_ context.Context, key string, _ store.State, payload store.Payload) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written[key] = &payload
	return "1", nil
}

func payloadOf(text string) store.Payload { return store.Payload{Bytes: sensitive.FromString(text)} }

// secret returns a key of the server, as one store reaches it.
func (s *fakeServer) secret(id Store, key string) RemoteSecret {
	return RemoteSecret{Store: id, Key: key, Setup: "first", Connect: func(context.Context) (store.Client, error) { return s, nil }}
}

var shared = Store{Name: "shared"}

func startReader(t *testing.T) *Reader {
	r := NewReader(clock.RealClock{}, logr.Discard())
	go r.Run(t.Context())
	return r
}

// puller asks for one remote secret as the produce engine does: when it is woken, and when the reading is due.
type puller struct {
	mu      sync.Mutex
	reading Reading
	// problems has each message that it has been given, in order.
	problems []string
}

func pull(t *testing.T, r *Reader, namespace string, remote RemoteSecret, interval time.Duration) *puller {
	p := &puller{reading: Reading{Pending: true}}
	user := User{Namespace: namespace, Name: remote.String()}
	woken := make(chan struct{}, 1)
	wake := func() {
		select {
		case woken <- struct{}{}:
		default:
		}
	}
	go func() {
		for t.Context().Err() == nil {
			reading := r.Get(Request{Remote: remote, Interval: interval}, user, wake)
			p.note(reading)
			var due <-chan time.Time
			if wait := time.Until(reading.Again); wait > 0 {
				due = time.After(wait)
			}
			select {
			case <-woken:
			case <-due:
			case <-t.Context().Done():
			}
		}
	}()
	return p
}

func (p *puller) note(reading Reading) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reading = reading
	if reading.Problem == nil {
		return
	}
	if message := reading.Problem.Message; len(p.problems) == 0 || p.problems[len(p.problems)-1] != message {
		p.problems = append(p.problems, message)
	}
}

func (p *puller) isReady() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reading.Known && !p.reading.Pending && p.reading.Problem == nil
}

func (p *puller) hasFailed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.reading.Pending && p.reading.Problem != nil
}

func (p *puller) allProblems() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.problems
}

// pullMany has a namespace pull the keys prefix0, prefix1 and so on.
func pullMany(t *testing.T, r *Reader, namespace string, server *fakeServer, id Store, prefix string, keys int, interval time.Duration) (pullers []*puller) {
	for i := range keys {
		pullers = append(pullers, pull(t, r, namespace, server.secret(id, fmt.Sprint(prefix, i)), interval))
	}
	return pullers
}

func count(pullers []*puller, is func(*puller) bool) (n int) {
	for _, p := range pullers {
		if is(p) {
			n++
		}
	}
	return n
}
