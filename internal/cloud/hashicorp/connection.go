// Package hashicorp connects and logs in to Vault, or to OpenBao.
//
// A Connection sends requests with whichever token its caller has, and logs in when
// it is asked to. A Session adds one token that it keeps fresh by itself.
package hashicorp

import (
	"crypto/tls"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/vault/api"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// MaxAnswer is the size in bytes of the largest reply. It holds the largest Secret in base64.
const MaxAnswer = 1536 << 10

// Server says how to reach Vault. Nothing is taken from the environment.
type Server struct {
	Address, Namespace string
	// CA, in PEM, replaces the system's authorities.
	CA      []byte
	Network egress.Network

	// LoginNamespace, unless nil, is where tokens are made, renewed and revoked. An empty one is the root.
	LoginNamespace *string
	// Headers go with every request.
	Headers map[string]string
	// ForwardsInconsistent has a standby that lacks our last write pass the request on. Vault's operator must have allowed that.
	ForwardsInconsistent bool
	// ClientChain and ClientKey, in PEM, are shown to a listener that asks for a certificate, unless the login has one of its own.
	ClientChain, ClientKey sensitive.Value

	// IsExpected, unless nil, says which replies of 400 or 404 the metrics count as normal answers.
	IsExpected func(Reply) bool
	// Clock times tokens and pauses. It is the real one by default.
	Clock clock.PassiveClock
}

// ServerOf translates all of a connection but its auth block, which is for IdentityOf.
func ServerOf(spec v1alpha1.VaultConnection, network egress.Network) Server {
	return Server{Address: spec.Address, Namespace: spec.Namespace, CA: []byte(spec.CA), Network: network}
}

// Connection is one Vault, and one way to log in to it. It holds no token from
// a login. It is safe for concurrent use.
type Connection struct {
	sdk   *api.Client
	via   *http.Client
	clock clock.PassiveClock
	index writeIndex
	// loginNamespace is nil unless it differs from that of other requests.
	loginNamespace *string

	// At most one of givenToken and method is set.
	givenToken sensitive.Value
	method     *method
}

// Connect checks its arguments, and makes no call.
func Connect(server Server, identity Identity) (*Connection, error) {
	if err := egress.CheckURL("the Vault address", server.Address); err != nil {
		return nil, err
	}
	c := &Connection{clock: server.Clock}
	if c.clock == nil {
		c.clock = clock.RealClock{}
	}
	if err := c.setIdentity(server, identity); err != nil {
		return nil, err
	}
	if err := c.setLoginNamespace(server); err != nil {
		return nil, err
	}
	certificate, err := c.certificate(server)
	if err != nil {
		return nil, err
	}
	network := server.Network.For(egress.Service{Name: "vault", MaxResponse: MaxAnswer, Classify: server.classify})
	c.via, err = network.WithCertificate(certificate).HTTPClient(server.CA)
	if err != nil {
		return nil, err
	}
	c.sdk, err = server.newSDK(c.via)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// certificate returns the one that every request shows, or nil. Vault asks for that of a login again when its token is renewed.
func (c *Connection) certificate(server Server) (*tls.Certificate, error) {
	switch {
	case c.method != nil && c.method.certificate != nil:
		return c.method.certificate, nil
	case server.ClientChain.Len() > 0:
		return keyPair(server.ClientChain, server.ClientKey)
	}
	return nil, nil
}

func (s Server) loginNamespace() string { return ptr.Deref(s.LoginNamespace, s.Namespace) }

func (c *Connection) setLoginNamespace(server Server) (err error) {
	namespace := server.loginNamespace()
	if namespace == server.Namespace {
		return nil
	}
	if namespace != "" {
		namespace, err = CleanPath("the Vault namespace of the login", namespace)
	}
	c.loginNamespace = &namespace
	return err
}

func (c *Connection) setIdentity(server Server, identity Identity) (err error) {
	if identity.count() != 1 {
		return problem.Stall(problem.InvalidStore, "Vault needs exactly one credential, and not an empty one: a token, an AppRole, a ServiceAccount, a JWT, a password or a certificate")
	}
	if identity.IsAnonymous {
		return nil
	}
	if identity.Token.Len() > 0 {
		c.givenToken = trimmed(identity.Token)
		if !isToken(string(c.givenToken.Reveal())) {
			return problem.Stall(problem.InvalidStore, "the Vault token is blank, or holds characters that no token has")
		}
		return nil
	}
	c.method, err = identity.method(server)
	if err == nil && c.method.guard != nil {
		c.method.guard.resume(identity.Pause, c.Now())
	}
	return err
}

func (s Server) newSDK(via *http.Client) (*api.Client, error) {
	headers, err := s.headers()
	if err != nil {
		return nil, err
	}
	sdk, err := api.NewClient(&api.Config{Address: s.Address, HttpClient: via, DisableRedirects: true, MaxRetries: 0})
	if err != nil {
		// The SDK parses the environment even when it is given everything.
		return nil, problem.Stall(problem.InvalidStore, "a VAULT_* variable in the controller's environment is malformed; Keyward uses none, so unset it")
	}
	// These undo VAULT_TOKEN, VAULT_NAMESPACE, VAULT_HEADERS and VAULT_WRAP_TTL.
	sdk.ClearToken()
	sdk.SetHeaders(headers)
	sdk.SetWrappingLookupFunc(func(_, _ string) string { return "" })
	return sdk, nil
}

// classify says how an HTTP 400 or 404 is counted.
func (s Server) classify(response *http.Response, body []byte) egress.Result {
	r := Reply{Status: response.StatusCode, body: sensitive.New(body)}
	path := response.Request.URL.Path
	isLogin := strings.Contains(path, "/v1/auth/") && strings.Contains(path, "/login")
	switch {
	case isLogin && r.Status == http.StatusBadRequest:
		return egress.Denied
	case s.IsExpected != nil && s.IsExpected(r):
		return egress.OK
	}
	return egress.Failed
}

// Now is the time by the Server's clock.
func (c *Connection) Now() time.Time { return c.clock.Now() }

// CloseIdleConnections gives back the sockets. A later call still works.
func (c *Connection) CloseIdleConnections() { c.via.CloseIdleConnections() }

// CleanPath checks a path that a user wrote, and drops its final slash. field names it in the problem.
func CleanPath(field, path string) (string, error) {
	clean := strings.TrimSuffix(path, "/")
	if !egress.PlainPath(clean) {
		return "", problem.Stall(problem.InvalidStore, "%s %q must be %s", field, path, egress.PathRule)
	}
	return clean, nil
}
