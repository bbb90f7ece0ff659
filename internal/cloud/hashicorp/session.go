package hashicorp

import (
	"context"
	"sync"

	"keyward.dev/keyward/internal/base/retry"
	"keyward.dev/keyward/internal/base/tokencache"
)

// Session makes calls with a token that it keeps fresh. It revokes each token
// that it replaces, so a lease that such a token has made ends with it.
type Session struct {
	*Connection
	probe  Request
	tokens *tokencache.Cache[*heldToken]

	mu       sync.Mutex
	inFlight int
	closed   bool
}

// NewSession makes no call. probe is a read that Vault answers for any valid token
// of the identity. It tells a dead token from a missing policy.
func NewSession(connection *Connection, probe Request) *Session {
	return &Session{Connection: connection, probe: probe, tokens: tokencache.New[*heldToken](connection.clock)}
}

// Call sends r. If it is refused and another token may fare better, it logs in
// and sends r once more. A refused write did nothing.
func (s *Session) Call(ctx context.Context, r Request) (Reply, error) {
	s.enter()
	defer s.leave(ctx)
	if s.method == nil {
		return s.Send(ctx, r, s.givenToken)
	}
	held, err := s.currentToken(ctx, r.What, nil)
	if err != nil {
		return Reply{}, err
	}
	answer, err := s.sendAs(ctx, r, held)
	if err != nil || !answer.Denied() || !s.worthReplacing(ctx, held) {
		return answer, err
	}
	held, err = s.currentToken(ctx, r.What, held)
	if err != nil {
		return Reply{}, err
	}
	return s.sendAs(ctx, r, held)
}

// sendAs gives a standby time to learn of a token that is new.
func (s *Session) sendAs(ctx context.Context, r Request, held *heldToken) (answer Reply, err error) {
	for range retry.Attempts(ctx, StandbyBackoff) {
		answer, err = s.Send(ctx, r, held.Value)
		if err == nil && answer.acceptsToken() {
			held.accepted.Store(true)
		}
		if err != nil || !answer.Denied() || !held.mayBeUnreplicated(s.clock.Now()) {
			break
		}
	}
	return answer, err
}

// Close gives back the token and the connections, now or when the last call has ended.
func (s *Session) Close(ctx context.Context) {
	s.enter()
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.leave(ctx)
}

func (s *Session) enter() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight++
}

func (s *Session) leave(ctx context.Context) {
	s.mu.Lock()
	s.inFlight--
	if !s.closed || s.inFlight > 0 {
		s.mu.Unlock()
		return
	}
	// With no call in flight, no login is under way, and none can begin until the lock is released.
	held := s.tokens.Held()
	s.tokens.Forget(held)
	s.mu.Unlock()
	if held != nil {
		_ = s.RevokeToken(ctx, held.Value) // It then ends when its TTL does.
	}
	s.CloseIdleConnections()
}
