package google

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/oauth2"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/tokencache"
)

// renewAhead is how long before its end a token is replaced, at most.
const renewAhead = 5 * time.Minute

// Session has the access tokens of one identity. It logs in when a call needs it to, with that call's context.
type Session struct {
	credential credential
	via        *http.Client
	clock      clock.PassiveClock
	cache      *tokencache.Cache[*AccessToken]
}

// AccessToken is what a request carries after "Bearer".
type AccessToken struct {
	sensitive.Value
	// Lifetime is how long it had left when it came.
	Lifetime time.Duration
}

// NewSession checks an identity, and makes no request. A nil clock is the machine's.
func NewSession(identity Identity, via *http.Client, c clock.PassiveClock) (*Session, error) {
	credential, err := identity.credential()
	if err != nil {
		return nil, err
	}
	if c == nil {
		c = clock.RealClock{}
	}
	return &Session{credential: credential, via: via, clock: c, cache: tokencache.New[*AccessToken](c)}, nil
}

// Token returns a valid token.
func (s *Session) Token(ctx context.Context) (*AccessToken, error) { return s.cache.Get(ctx, s.renew) }

// Forget drops a token that Google has refused.
func (s *Session) Forget(token *AccessToken) { s.cache.Forget(token) }

func (s *Session) renew(ctx context.Context) (tokencache.Token[*AccessToken], error) {
	token, err := s.loginUntilDone(ctx)
	if err != nil {
		return tokencache.Token[*AccessToken]{}, err
	}
	// Google's library has worked out the expiry by the machine's clock.
	life := time.Until(token.Expiry)
	expires := s.clock.Now().Add(life)
	return tokencache.Token[*AccessToken]{
		Value:     &AccessToken{sensitive.FromString(token.AccessToken), life},
		RenewAt:   expires.Add(-min(renewAhead, life/2)),
		ExpiresAt: expires,
	}, nil
}

// loginUntilDone returns when ctx ends. Google's library does not, while it asks the metadata server.
func (s *Session) loginUntilDone(ctx context.Context) (*oauth2.Token, error) {
	type result struct {
		token *oauth2.Token
		err   error
	}
	done := make(chan result, 1)
	go func() {
		token, err := s.login(ctx)
		done <- result{token, err}
	}()
	select {
	case r := <-done:
		return r.token, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Session) login(ctx context.Context) (*oauth2.Token, error) {
	transport := &loginTransport{ctx: ctx, base: s.via.Transport}
	source, err := s.credential(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: transport}))
	if err != nil {
		return nil, err
	}
	token, err := source.Token()
	switch {
	case err == nil && token.AccessToken != "":
		return token, nil
	case transport.failure != nil:
		return nil, transport.failure
	}
	return nil, problem.Retry(problem.StoreError, "log in: Google gave no access token")
}

// loginTransport carries the requests of one login. Google's library sends some
// without a context, and turns failures into text that quotes the response.
type loginTransport struct {
	ctx     context.Context
	base    http.RoundTripper
	failure *problem.Problem
}

func (t *loginTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	what := "log in at " + request.URL.Host
	response, err := t.base.RoundTrip(request.WithContext(t.ctx))
	if err != nil {
		t.failure = egress.Unanswered(what, err)
		return nil, t.failure
	}
	switch code := response.StatusCode; code {
	case http.StatusOK:
		return response, nil
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		t.failure = problem.Retry(problem.StoreDenied, "%s: the credential was refused (HTTP %d); check that it is current and trusted", what, code)
	default:
		t.failure = problem.Retry(problem.StoreError, "%s: HTTP %d", what, code)
	}
	_ = response.Body.Close()
	return nil, t.failure
}
