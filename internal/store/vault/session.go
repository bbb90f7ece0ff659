package vault

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/vault/api"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/sensitive"
	"keyward.dev/keyward/internal/store"
)

// session makes calls with a token that it keeps fresh.
type session struct {
	sdk   *api.Client
	clock clock.PassiveClock
	// method is nil for a static token.
	method *method

	// turn guards what follows. It is not a mutex, so that a caller can give up.
	turn  chan struct{}
	token sensitive.Value
	// Both are zero for a token without a lease.
	renewAt, expiresAt time.Time
}

type request struct {
	// what names the call in messages.
	what         string
	method, path string
	query        url.Values
	body         any
}

// call logs in again once if it is refused, since Vault gives the same answer to
// a revoked token as to a missing policy. A refused write did nothing.
func (s *session) call(ctx context.Context, r request) (reply, error) {
	token, err := s.currentToken(ctx, r.what, sensitive.Value{})
	if err != nil {
		return reply{}, err
	}
	answer, err := s.send(ctx, r, token)
	if err != nil || !answer.denied() || s.method == nil {
		return answer, err
	}
	if token, err = s.currentToken(ctx, r.what, token); err != nil {
		return reply{}, err
	}
	return s.send(ctx, r, token)
}

func (s *session) currentToken(ctx context.Context, what string, refused sensitive.Value) (sensitive.Value, error) {
	if s.method == nil {
		return s.token, nil
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return sensitive.Value{}, store.Unanswered(what, ctx.Err())
	}
	now := s.clock.Now()
	usable := s.token.Len() > 0 && !s.token.Equal(refused)
	if usable && (s.renewAt.IsZero() || now.Before(s.renewAt)) {
		return s.token, nil
	}
	token, lease, err := s.login(ctx)
	if err != nil {
		if usable && now.Before(s.expiresAt) {
			return s.token, nil
		}
		return sensitive.Value{}, err
	}
	s.token, s.renewAt, s.expiresAt = token, time.Time{}, time.Time{}
	if lease > 0 {
		s.renewAt, s.expiresAt = now.Add(lease/3*2), now.Add(lease)
	}
	return token, nil
}

// send fails only if there is no reply.
func (s *session) send(ctx context.Context, r request, token sensitive.Value) (reply, error) {
	raw := s.sdk.NewRequest(r.method, "/v1/"+r.path)
	raw.ClientToken, raw.Params = string(token.Reveal()), r.query
	if r.body != nil {
		if err := raw.SetJSONBody(r.body); err != nil {
			return reply{}, store.Unanswered(r.what, err)
		}
		raw.Headers.Set("Content-Type", contentType(r.method))
	}
	//nolint:staticcheck // Its successors take no token for one call, and read some 404s and redirects as success.
	response, err := s.sdk.RawRequestWithContext(ctx, raw)
	if response == nil {
		return reply{}, store.Unanswered(r.what, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{}, store.Unanswered(r.what, err)
	}
	return reply{r.what, response.StatusCode, sensitive.New(body)}, nil
}

func contentType(method string) string {
	if method == http.MethodPatch {
		return "application/merge-patch+json"
	}
	return "application/json"
}
