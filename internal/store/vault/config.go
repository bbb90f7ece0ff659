// Package vault is the store.Client for version 2 of Vault's KV engine.
package vault

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/hashicorp/vault/api"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/tokencache"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/store"
)

// Config says which Vault to use, and as whom. It has exactly one of Token,
// AppRole and JWT. Nothing is taken from the environment.
type Config struct {
	Address, Mount, Namespace string
	// CA, in PEM, replaces the system's authorities.
	CA      []byte
	Network egress.Network

	Token   sensitive.Value
	AppRole *AppRole
	JWT     *JWT

	// Clock times leases. It is the real one by default.
	Clock clock.PassiveClock
}

// AppRole logs in with the AppRole method, mounted at "approle" by default.
type AppRole struct {
	Mount, RoleID string
	SecretID      sensitive.Value
	// Pause is what an earlier process last said of this secret ID.
	Pause store.LoginPause
}

// JWT logs in with the Kubernetes or the JWT method, mounted at "kubernetes" by default.
type JWT struct {
	Mount, Role, Audience string
	Tokens                cloud.TokenSource
}

var httpService = egress.Service{Name: "vault", MaxResponse: maxAnswer, Classify: classify}

// New returns a Client. It makes no call.
func New(config Config) (store.Writer, error) {
	if err := egress.CheckURL("the Vault address", config.Address); err != nil {
		return nil, err
	}
	mount, err := cleanPath("the mount", config.Mount)
	if err != nil {
		return nil, err
	}
	headers := http.Header{api.RequestHeaderName: {"true"}}
	if config.Namespace != "" {
		namespace, err := cleanPath("the Vault namespace", config.Namespace)
		if err != nil {
			return nil, err
		}
		headers.Set(api.NamespaceHeaderName, namespace)
	}
	httpClient, err := config.Network.For(httpService).HTTPClient(config.CA)
	if err != nil {
		return nil, err
	}
	sdk, err := api.NewClient(&api.Config{Address: config.Address, HttpClient: httpClient, DisableRedirects: true, MaxRetries: 0})
	if err != nil {
		// The SDK parses the environment even when it is given everything.
		return nil, problem.Stall(problem.InvalidStore, "a VAULT_* variable in the controller's environment is malformed; Keyward uses none, so unset it")
	}
	// These undo VAULT_TOKEN, VAULT_NAMESPACE, VAULT_HEADERS and VAULT_WRAP_TTL.
	sdk.ClearToken()
	sdk.SetHeaders(headers)
	sdk.SetWrappingLookupFunc(func(_, _ string) string { return "" })

	s := &session{
		sdk: sdk, via: httpClient, clock: config.Clock, tokens: tokencache.New[*token](config.Clock),
		mountLookup: request{what: fmt.Sprintf("looking up the mount %q", mount), method: http.MethodGet, path: "sys/internal/ui/mounts/" + mount},
	}
	if s.clock == nil {
		s.clock = clock.RealClock{}
	}
	if err := config.authenticate(s); err != nil {
		return nil, err
	}
	return &client{session: s, mount: mount}, nil
}

func (c Config) authenticate(s *session) (err error) {
	switch hasToken := c.Token.Len() > 0; {
	case hasToken && c.AppRole == nil && c.JWT == nil:
		s.staticToken = trimmed(c.Token)
		if !isToken(string(s.staticToken.Reveal())) {
			return problem.Stall(problem.InvalidStore, "the Vault token is blank, or holds characters that no token has")
		}
	case !hasToken && c.AppRole != nil && c.JWT == nil:
		s.method, err = c.AppRole.method(c.Address, c.Namespace)
		if err == nil {
			s.method.guard.resume(c.AppRole.Pause, s.clock.Now())
		}
	case !hasToken && c.AppRole == nil && c.JWT != nil:
		s.method, err = c.JWT.method()
	default:
		return problem.Stall(problem.InvalidStore, "Vault needs exactly one credential, and not an empty one: a token, an AppRole or a ServiceAccount")
	}
	return err
}

func cleanPath(field, path string) (string, error) {
	clean := strings.TrimSuffix(path, "/")
	if !egress.PlainPath(clean) {
		return "", problem.Stall(problem.InvalidStore, "%s %q must be %s", field, path, egress.PathRule)
	}
	return clean, nil
}

// trimmed drops the newline that a credential from a file tends to have.
func trimmed(v sensitive.Value) sensitive.Value {
	return sensitive.FromString(strings.TrimSpace(string(v.Reveal())))
}

func isToken(text string) bool { return len(text) <= cloud.MaxCredential && isVisibleASCII(text) }

// isVisibleASCII reports whether text is not empty and can be a header's value.
func isVisibleASCII(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}
