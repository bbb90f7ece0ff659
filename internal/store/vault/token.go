package vault

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/tokencache"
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

func (t *token) dueForRefresh(now time.Time) bool { return now.Sub(t.issued) >= t.refresh }

// mayBeUnreplicated reports whether a refusal could come from a standby that has yet to learn of the token.
func (t *token) mayBeUnreplicated(now time.Time) bool {
	return !t.accepted.Load() && !t.fewUses && now.Sub(t.issued) < store.MaxLag
}

// worthReplacing reports whether a new login could help after a refusal. Vault answers
// 403 both to a dead token and to a missing policy, and each login mints a token.
func (s *session) worthReplacing(ctx context.Context, refused *token) bool {
	if refused.replaced.Load() || refused.dueForRefresh(s.clock.Now()) {
		return true
	}
	// If a token has never worked, for example because a standby lags, then a new one would not work either.
	if !refused.accepted.Load() && !refused.fewUses {
		return false
	}
	answer, err := s.send(ctx, s.mountLookup, refused.value)
	return err == nil && answer.denied() && !answer.acceptsToken()
}

// currentToken returns a token other than refused, which may be nil. It logs in if it has to.
func (s *session) currentToken(ctx context.Context, what string, refused *token) (*token, error) {
	held, err := s.tokens.Replace(ctx, refused, func(ctx context.Context) (tokencache.Token[*token], error) {
		return s.renew(ctx, refused)
	})
	if err != nil && errors.Is(err, ctx.Err()) {
		return nil, egress.Unanswered(what, err)
	}
	return held, err
}

// renew logs in, and revokes the token that the new one replaces.
func (s *session) renew(ctx context.Context, refused *token) (tokencache.Token[*token], error) {
	now := s.clock.Now()
	fresh, err := s.login(ctx)
	if err != nil {
		return tokencache.Token[*token]{}, err
	}
	fresh.issued = now
	fresh.refresh = shortestRefresh
	if old := s.tokens.Held(); old != nil {
		old.replaced.Store(true)
		revoked := s.revoke(ctx, old)
		if !revoked && old == refused && old.dueForRefresh(now) {
			fresh.refresh = min(2*old.refresh, longestRefresh)
		}
	}
	cached := tokencache.Token[*token]{Value: fresh}
	if fresh.lease > 0 {
		cached.RenewAt = now.Add(fresh.lease / 3 * 2)
		cached.ExpiresAt = now.Add(fresh.lease)
	}
	return cached, nil
}
