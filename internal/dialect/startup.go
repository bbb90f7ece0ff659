package dialect

import (
	"context"
	"fmt"
	"sync"
)

// Starter sets up watches, and returns once they have synced. It runs on every
// replica after the cluster's cache has synced, and may wait for a CRD for ever.
type Starter func(context.Context) error

// InTurn returns a Starter that runs starters one after another.
func InTurn(starters ...Starter) Starter {
	return func(ctx context.Context) error {
		for _, start := range starters {
			if err := start(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

// Startup runs the Starters, and knows how far they have come. The zero value is ready to use.
type Startup struct {
	mu    sync.Mutex
	begun bool
	// running counts the Starters that have not returned, and waiting those of them that wait for a CRD.
	running, waiting int
	// awaiting has a channel for each call of Await. They are closed when the start is done.
	awaiting []chan struct{}
}

// Run gives each Starter a goroutine of its own, since one may wait for a CRD for ever.
func (s *Startup) Run(ctx context.Context, starters []Starter) error {
	s.update(func() {
		s.begun = true
		s.running += len(starters)
	})
	results := make(chan error, len(starters))
	for _, start := range starters {
		go func() {
			defer s.update(func() { s.running-- })
			results <- start(ctx)
		}()
	}
	for range starters {
		if err := <-results; err != nil {
			return fmt.Errorf("starting a dialect: %w", err)
		}
	}
	return nil
}

// Done reports whether the engines have been told of every owner whose CRD is installed.
func (s *Startup) Done() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isDone()
}

// Await returns when the start is Done, or when ctx ends.
func (s *Startup) Await(ctx context.Context) {
	done := make(chan struct{})
	s.update(func() { s.awaiting = append(s.awaiting, done) })
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// Missing counts the Starters that wait for a CRD.
func (s *Startup) Missing() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.waiting
}

func (s *Startup) hasBegun() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.begun
}

func (s *Startup) addWaiting(count int) { s.update(func() { s.waiting += count }) }

// update makes a change under the lock, and wakes the callers of Await if the start is then done.
func (s *Startup) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	if !s.isDone() {
		return
	}
	for _, done := range s.awaiting {
		close(done)
	}
	s.awaiting = nil
}

// isDone needs the lock.
func (s *Startup) isDone() bool { return s.begun && s.running == s.waiting }
