package hashicorp

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/tokencache"
	"keyward.dev/keyward/internal/cloud"
)

// A token keeps the policies that its role had at login. One that is refused is
// therefore replaced now and then, even though it is valid. Where the old token
// cannot be revoked the pause doubles, so that live tokens do not pile up.
const (
	shortestRefresh = 5 * time.Minute
	longestRefresh  = 24 * time.Hour
)

// heldToken is a Session's token, and what the Session has learnt about it.
type heldToken struct {
	Token
	issued time.Time
	// refresh is the age from which a refusal leads to a new login.
	refresh time.Duration

	// accepted says that Vault has been seen to know the token.
	accepted atomic.Bool
	replaced atomic.Bool
}

func (t *heldToken) dueForRefresh(now time.Time) bool { return now.Sub(t.issued) >= t.refresh }

// mayBeUnreplicated reports whether a refusal could come from a standby that has yet to learn of the token.
func (t *heldToken) mayBeUnreplicated(now time.Time) bool {
	return !t.accepted.Load() && !t.FewUses && now.Sub(t.issued) < cloud.MaxLag
}

// worthReplacing reports whether a new login could help after a refusal. Vault answers
// 403 both to a dead token and to a missing policy, and each login mints a token.
func (s *Session) worthReplacing(ctx context.Context, refused *heldToken) bool {
	if refused.replaced.Load() || refused.dueForRefresh(s.clock.Now()) {
		return true
	}
	// If a token has never worked, for example because a standby lags, then a new one would not work either.
	if !refused.accepted.Load() && !refused.FewUses {
		return false
	}
	answer, err := s.Send(ctx, s.probe, refused.Value)
	return err == nil && answer.Denied() && !answer.acceptsToken()
}

// currentToken returns a token other than refused, which may be nil. It logs in if it has to.
func (s *Session) currentToken(ctx context.Context, what string, refused *heldToken) (*heldToken, error) {
	held, err := s.tokens.Replace(ctx, refused, func(ctx context.Context) (tokencache.Token[*heldToken], error) {
		return s.renew(ctx, refused)
	})
	if err != nil && errors.Is(err, ctx.Err()) {
		return nil, egress.Unanswered(what, err)
	}
	return held, err
}

// renew logs in, and revokes the token that the new one replaces.
func (s *Session) renew(ctx context.Context, refused *heldToken) (tokencache.Token[*heldToken], error) {
	now := s.clock.Now()
	token, err := s.Login(ctx)
	if err != nil {
		return tokencache.Token[*heldToken]{}, err
	}
	fresh := &heldToken{Token: token, issued: now, refresh: shortestRefresh}
	if old := s.tokens.Held(); old != nil {
		old.replaced.Store(true)
		revoked := s.RevokeToken(ctx, old.Value) == nil
		if !revoked && old == refused && old.dueForRefresh(now) {
			fresh.refresh = min(2*old.refresh, longestRefresh)
		}
	}
	cached := tokencache.Token[*heldToken]{Value: fresh}
	if fresh.TTL > 0 {
		cached.RenewAt = now.Add(fresh.TTL / 3 * 2)
		cached.ExpiresAt = now.Add(fresh.TTL)
	}
	return cached, nil
}
