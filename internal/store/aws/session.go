package aws

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"k8s.io/utils/clock"
)

// renewBefore is how long before its end a role's session is replaced.
const renewBefore = 5 * time.Minute

// session keeps a role's credentials fresh. The SDK's cache would drop them when
// renewal is due, and so fail every call while STS is down and they are still good.
type session struct {
	assume aws.CredentialsProviderFunc
	clock  clock.PassiveClock

	// turn is held while assuming the role. Unlike a mutex, one can give up waiting for it.
	turn    chan struct{}
	current atomic.Pointer[aws.Credentials]
}

func newSession(c clock.PassiveClock, assume aws.CredentialsProviderFunc) *session {
	if c == nil {
		c = clock.RealClock{}
	}
	return &session{assume: assume, clock: c, turn: make(chan struct{}, 1)}
}

func (s *session) Retrieve(ctx context.Context) (aws.Credentials, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return aws.Credentials{}, ctx.Err()
	}
	held := s.current.Load()
	if held != nil && s.clock.Now().Before(held.Expires.Add(-renewBefore)) {
		return *held, nil
	}
	fresh, err := s.assume(ctx)
	if err == nil {
		s.current.Store(&fresh)
	} else if held != nil && s.clock.Now().Before(held.Expires) {
		return *held, nil
	}
	return fresh, err
}

func (s *session) forget() { s.current.Store(nil) }
