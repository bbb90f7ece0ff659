package vault

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/hashicorp/vault/api"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/tokencache"
	"keyward.dev/keyward/internal/store"
)

// session makes calls with a token that it keeps fresh.
type session struct {
	sdk   *api.Client
	via   *http.Client
	clock clock.PassiveClock
	// mountLookup is a request that any valid token gets an answer to, with no right of its own.
	mountLookup request
	index       writeIndex

	// Either staticToken or method is set.
	staticToken sensitive.Value
	method      *method

	tokens *tokencache.Cache[*token]

	mu       sync.Mutex
	inFlight int
	closed   bool
}

type request struct {
	// what names the call in messages.
	what         string
	method, path string
	query        url.Values
	body         any
}

// call sends r. If it is refused and another token may fare better, it logs in
// and sends r once more. A refused write did nothing.
func (s *session) call(ctx context.Context, r request) (reply, error) {
	s.enter()
	defer s.leave(ctx)
	if s.method == nil {
		return s.send(ctx, r, s.staticToken)
	}
	held, err := s.currentToken(ctx, r.what, nil)
	if err != nil {
		return reply{}, err
	}
	answer, err := s.sendAs(ctx, r, held)
	if err != nil || !answer.denied() || !s.worthReplacing(ctx, held) {
		return answer, err
	}
	held, err = s.currentToken(ctx, r.what, held)
	if err != nil {
		return reply{}, err
	}
	return s.sendAs(ctx, r, held)
}

// sendAs gives a standby time to learn of a token that is new.
func (s *session) sendAs(ctx context.Context, r request, held *token) (answer reply, err error) {
	for range store.Attempts(ctx, standbyBackoff) {
		answer, err = s.send(ctx, r, held.value)
		if err == nil && answer.acceptsToken() {
			held.accepted.Store(true)
		}
		if err != nil || !answer.denied() || !held.mayBeUnreplicated(s.clock.Now()) {
			break
		}
	}
	return answer, err
}

// send repeats a request that a standby has put off, which did nothing. It fails only if there is no reply.
func (s *session) send(ctx context.Context, r request, token sensitive.Value) (answer reply, err error) {
	for range store.Attempts(ctx, standbyBackoff) {
		answer, err = s.sendOnce(ctx, r, token)
		if err != nil || !answer.behind() {
			break
		}
	}
	return answer, err
}

func (s *session) sendOnce(ctx context.Context, r request, token sensitive.Value) (reply, error) {
	raw := s.sdk.NewRequest(r.method, "/v1/"+r.path)
	raw.ClientToken, raw.Params = string(token.Reveal()), r.query
	if r.body != nil {
		if err := raw.SetJSONBody(r.body); err != nil {
			return reply{}, egress.Unanswered(r.what, err)
		}
		raw.Headers.Set("Content-Type", contentType(r.method))
	}
	index := s.index.required(s.clock.Now())
	if index != "" {
		raw.Headers.Set(api.HeaderIndex, index)
	}
	//nolint:staticcheck // Its successors take no token for one call, and read some 404s and redirects as success.
	response, err := s.sdk.RawRequestWithContext(ctx, raw)
	if response == nil {
		return reply{}, egress.Unanswered(r.what, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{}, egress.Unanswered(r.what, err)
	}
	if r.method != http.MethodGet && response.StatusCode < http.StatusMultipleChoices {
		s.index.note(response.Header.Get(api.HeaderIndex), s.clock.Now())
	}
	return reply{what: r.what, status: response.StatusCode, body: sensitive.New(body), sentIndex: index != ""}, nil
}

func contentType(method string) string {
	if method == http.MethodPatch {
		return "application/merge-patch+json"
	}
	return "application/json"
}

// close gives back the token and the connections, now or when the last call has ended.
func (s *session) close(ctx context.Context) {
	s.enter()
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.leave(ctx)
}

func (s *session) enter() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight++
}

func (s *session) leave(ctx context.Context) {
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
		s.revoke(ctx, held)
	}
	s.via.CloseIdleConnections()
}

// revokeTimeout is short because a call, or the end of the process, waits for it.
const revokeTimeout = 2 * time.Second

// revoke reports whether Vault took the token back. Its default policy allows that, and a role may leave that out.
func (s *session) revoke(ctx context.Context, held *token) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revokeTimeout)
	defer cancel()
	answer, err := s.send(ctx, request{what: "revoking a token", method: http.MethodPost, path: "auth/token/revoke-self"}, held.value)
	return err == nil && answer.err() == nil
}
