package vault

import (
	"context"
	"sync/atomic"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

// A token keeps the policies that its role had at login. One that is refused is
// therefore replaced now and then, even though it is valid. Where the old token
// cannot be revoked the pause doubles, so that live tokens do not pile up.
const (
	shortestRefresh = 5 * time.Minute
	longestRefresh  = 24 * time.Hour
)

// token is the result of one login.
type token struct {
	value  sensitive.Value
	issued time.Time
	// lease is 0 if the token has no end.
	lease time.Duration
	// fewUses says that the role ends a token after a number of calls.
	fewUses bool
	// refresh is the age from which a refusal leads to a new login.
	refresh time.Duration

	// accepted says that Vault has been seen to know the token.
	accepted atomic.Bool
	replaced atomic.Bool
}

func (t *token) dueForRenewal(now time.Time) bool {
	return t.lease > 0 && now.Sub(t.issued) >= t.lease/3*2
}

func (t *token) expired(now time.Time) bool { return t.lease > 0 && now.Sub(t.issued) >= t.lease }

func (t *token) dueForRefresh(now time.Time) bool { return now.Sub(t.issued) >= t.refresh }

// mayBeUnreplicated reports whether a refusal could come from a standby that has yet to learn of the token.
func (t *token) mayBeUnreplicated(now time.Time) bool {
	return !t.accepted.Load() && !t.fewUses && now.Sub(t.issued) < store.MaxLag
}

// worthReplacing reports whether a new login could mend a refusal. Vault answers
// 403 both to a dead token and to a missing policy, and each login mints a token.
func (s *session) worthReplacing(ctx context.Context, refused *token) bool {
	if refused.replaced.Load() || refused.dueForRefresh(s.clock.Now()) {
		return true
	}
	// If a token has never worked, as at a standby that lags, the next would not either.
	if !refused.accepted.Load() && !refused.fewUses {
		return false
	}
	answer, err := s.send(ctx, s.mountLookup, refused.value)
	return err == nil && answer.denied() && !answer.acceptsToken()
}

// currentToken returns a token other than refused, which may be nil. It logs in if it has to.
func (s *session) currentToken(ctx context.Context, what string, refused *token) (*token, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, store.Unanswered(what, ctx.Err())
	}
	now, old := s.clock.Now(), s.token
	usable := old != nil && old != refused
	if usable && !old.dueForRenewal(now) {
		return old, nil
	}
	fresh, err := s.login(ctx)
	if err != nil {
		if usable && !old.expired(now) {
			return old, nil
		}
		return nil, err
	}
	fresh.issued, fresh.refresh = now, shortestRefresh
	if old != nil {
		old.replaced.Store(true)
		revoked := s.revoke(ctx, old)
		if !revoked && old == refused && old.dueForRefresh(now) {
			fresh.refresh = min(2*old.refresh, longestRefresh)
		}
	}
	s.token = fresh
	return fresh, nil
}
