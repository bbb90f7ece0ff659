package azure

import (
	"context"
	"net/http"
	"time"

	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/tokencache"
	"keyward.dev/keyward/internal/cloud"
)

// renewAhead is how long before its end a token is replaced, at most.
const renewAhead = 5 * time.Minute

// Login says which tokens to get, and how.
type Login struct {
	Identity
	Cloud Cloud
	// Scope is what the tokens are for, such as Cloud.VaultScope. It never comes from a server's challenge.
	Scope string
	// HTTPClient is from NewHTTPClient, and Network is what it was made from.
	HTTPClient *http.Client
	Network    egress.Network

	// MetadataTransport, unless nil, carries the requests for a managed identity's token. It is for tests.
	MetadataTransport http.RoundTripper
	// Clock times the tokens. It is the real one by default.
	Clock clock.PassiveClock
}

// Session has the access tokens of one identity for one scope. It logs in when a call needs it to, with that call's context.
type Session struct {
	issuer issuer
	clock  clock.PassiveClock
	cache  *tokencache.Cache[*AccessToken]
}

// AccessToken is what a request carries after "Bearer".
type AccessToken struct{ sensitive.Value }

// issuer gets a new token, and says how long it lasts.
type issuer func(context.Context) (token sensitive.Value, life time.Duration, err error)

// NewSession checks a login, and makes no request.
func NewSession(login Login) (*Session, error) {
	if login.Clock == nil {
		login.Clock = clock.RealClock{}
	}
	issuer, err := login.issuer()
	if err != nil {
		return nil, err
	}
	return &Session{issuer: issuer, clock: login.Clock, cache: tokencache.New[*AccessToken](login.Clock)}, nil
}

func (l Login) issuer() (issuer, error) {
	switch {
	case l.count() == 0:
		return nil, invalidStore("the Azure credential is missing or empty")
	case l.count() > 1:
		return nil, invalidStore("more than one Azure credential is given; keep one")
	case l.Ambient:
		return l.ambientIssuer()
	case l.Federation != nil:
		return l.federatedIssuer()
	case l.ClientSecret.Len() > 0:
		return l.entraIssuer(secretProof(l.ClientSecret))
	}
	proof, err := l.certificateProof()
	if err != nil {
		return nil, err
	}
	return l.entraIssuer(proof)
}

// Token returns a valid token.
func (s *Session) Token(ctx context.Context) (*AccessToken, error) { return s.cache.Get(ctx, s.renew) }

// Forget drops a token that Azure has refused.
func (s *Session) Forget(token *AccessToken) { s.cache.Forget(token) }

func (s *Session) renew(ctx context.Context) (none tokencache.Token[*AccessToken], _ error) {
	started := s.clock.Now()
	token, life, err := s.issuer(ctx)
	switch {
	case err != nil:
		return none, err
	case token.Len() == 0 || life <= 0:
		return none, problem.Retry(problem.StoreError, "log in: Azure gave no access token, or none that is still valid")
	case token.Len() > cloud.MaxCredential:
		return none, problem.Retry(problem.TooLarge, "log in: the access token is larger than %d bytes, which none of Azure's is", cloud.MaxCredential)
	}
	expires := started.Add(life)
	return tokencache.Token[*AccessToken]{Value: &AccessToken{token}, RenewAt: expires.Add(-min(renewAhead, life/2)), ExpiresAt: expires}, nil
}
