package gcp

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

// renewAhead is how long before its end a token is replaced, at most.
const renewAhead = 5 * time.Minute

// tokenCache logs in when a call needs it to, with that call's context.
type tokenCache struct {
	credential credential
	via        *http.Client
	now        func() time.Time

	// turn is held while logging in. Unlike a mutex, one can give up waiting for it.
	turn    chan struct{}
	current atomic.Pointer[accessToken]
}

type accessToken struct {
	value          sensitive.Value
	renew, expires time.Time
}

func newTokenCache(credential credential, via *http.Client) *tokenCache {
	return &tokenCache{credential: credential, via: via, now: time.Now, turn: make(chan struct{}, 1)}
}

func (c *tokenCache) get(ctx context.Context) (sensitive.Value, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return sensitive.Value{}, ctx.Err()
	}
	held := c.current.Load()
	if held != nil && c.now().Before(held.renew) {
		return held.value, nil
	}
	token, err := c.loginUntilDone(ctx)
	if err != nil {
		if held != nil && c.now().Before(held.expires) {
			return held.value, nil
		}
		return sensitive.Value{}, err
	}
	life := time.Until(token.Expiry)
	expires := c.now().Add(life)
	held = &accessToken{sensitive.FromString(token.AccessToken), expires.Add(-min(renewAhead, life/2)), expires}
	c.current.Store(held)
	return held.value, nil
}

// forget drops a token that was refused, unless it has been replaced already.
func (c *tokenCache) forget(token sensitive.Value) {
	if held := c.current.Load(); held != nil && held.value.Equal(token) {
		c.current.CompareAndSwap(held, nil)
	}
}

// loginUntilDone returns when ctx ends, which a request to the metadata server does not.
func (c *tokenCache) loginUntilDone(ctx context.Context) (*oauth2.Token, error) {
	type result struct {
		token *oauth2.Token
		err   error
	}
	done := make(chan result, 1)
	go func() {
		token, err := c.login(ctx)
		done <- result{token, err}
	}()
	select {
	case r := <-done:
		return r.token, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *tokenCache) login(ctx context.Context) (*oauth2.Token, error) {
	transport := &loginTransport{ctx: ctx, base: c.via.Transport}
	source, err := c.credential(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: transport}))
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
		t.failure = store.Unanswered(what, err)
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
