package hashicorp

import (
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/pemtext"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// maxRSABits is the most that Vault's TLS accepts. A larger key would only cost us time in each handshake.
const maxRSABits = 8192

// method is a way to log in.
type method struct {
	mount string
	// user, unless empty, ends the path of the login.
	user string
	body func(context.Context) (loginBody, error)
	// certificate is nil unless the method needs one.
	certificate *tls.Certificate
	// hint explains a refusal that names no cause.
	hint string
	// guard is nil for a method that locks nobody out.
	guard *lockoutGuard
}

// loginBody has the parameters of all methods.
type loginBody struct {
	RoleID          string `json:"role_id,omitempty"`
	SecretID        string `json:"secret_id,omitempty"`
	Role            string `json:"role,omitempty"`
	JWT             string `json:"jwt,omitempty"`
	Password        string `json:"password,omitempty"`
	CertificateRole string `json:"name,omitempty"`
	// These are sent in base64, as all bytes are in JSON.
	IAMURL     []byte `json:"iam_request_url,omitempty"`
	IAMHeaders []byte `json:"iam_request_headers,omitempty"`
	IAMBody    []byte `json:"iam_request_body,omitempty"`
	IAMMethod  string `json:"iam_http_request_method,omitempty"`
}

func always(body loginBody) func(context.Context) (loginBody, error) {
	return func(context.Context) (loginBody, error) { return body, nil }
}

// method needs an Identity that has exactly one login.
func (i Identity) method(server Server) (*method, error) {
	switch {
	case i.AppRole != nil:
		return i.AppRole.method(server)
	case i.JWT != nil:
		return i.JWT.method()
	case i.GivenJWT != nil:
		return i.GivenJWT.method()
	case i.FreshJWT != nil:
		return i.FreshJWT.method()
	case i.IAM != nil:
		return i.IAM.method()
	case i.UserPassword != nil:
		return i.UserPassword.method(server)
	}
	return i.Certificate.method(server)
}

func (a AppRole) method(server Server) (*method, error) {
	mount, err := CleanPath("the AppRole mount", cmp.Or(a.Mount, "approle"))
	if err != nil {
		return nil, err
	}
	roleID, secretID := strings.TrimSpace(a.RoleID), trimmed(a.SecretID)
	if roleID == "" || secretID.Len() == 0 {
		return nil, problem.Stall(problem.InvalidStore, "an AppRole needs a role ID and a secret ID, and one is empty")
	}
	return &method{
		mount: mount,
		body:  always(loginBody{RoleID: roleID, SecretID: string(secretID.Reveal())}),
		hint:  "either no AppRole method is mounted there, or the role is locked out after wrong secret IDs, for 15 minutes by default",
		guard: &lockoutGuard{
			account: keyOfAccount(server.Address, server.loginNamespace(), mount, roleID), secret: secretID.Digest(),
			accountNoun: "role ID", secretNoun: "secret ID",
		},
	}, nil
}

func (j JWT) method() (*method, error) {
	mount, err := CleanPath("the login mount", cmp.Or(j.Mount, "kubernetes"))
	if err != nil {
		return nil, err
	}
	// A token with no audience is for the API server, and so a cluster credential.
	if j.Role == "" || j.Audience == "" || j.Tokens == nil {
		return nil, problem.Stall(problem.InvalidStore, "logging in to Vault as a ServiceAccount needs the account, a role and an audience")
	}
	return &method{mount: mount, hint: "check the mount, the role and the credential", body: func(ctx context.Context) (loginBody, error) {
		token, err := j.Tokens(ctx, j.Audience)
		if err != nil {
			return loginBody{}, problem.From(fmt.Errorf("getting a ServiceAccount token for Vault: %w", err))
		}
		return loginBody{Role: j.Role, JWT: string(token.Reveal())}, nil
	}}, nil
}

func (j GivenJWT) method() (*method, error) {
	mount, err := CleanPath("the login mount", cmp.Or(j.Mount, "jwt"))
	if err != nil {
		return nil, err
	}
	// This keeps another credential, in a key that was named by mistake, from being sent.
	token := string(trimmed(j.Token).Reveal())
	if !isToken(token) || strings.Count(token, ".") != 2 {
		return nil, problem.Stall(problem.InvalidStore, "the credential for Vault is not a JWT, which has three parts with dots between them; name the right key")
	}
	return &method{mount: mount, hint: "check the mount, the role and the JWT", body: always(loginBody{Role: j.Role, JWT: token})}, nil
}

func (j FreshJWT) method() (*method, error) {
	mount, err := CleanPath("the login mount", j.Mount)
	if err != nil {
		return nil, err
	}
	return &method{mount: mount, hint: "check the mount, the role and the credential", body: func(ctx context.Context) (loginBody, error) {
		token, err := j.New(ctx)
		if err != nil {
			return loginBody{}, problem.From(fmt.Errorf("getting a token for Vault: %w", err))
		}
		return loginBody{Role: j.Role, JWT: string(token.Reveal())}, nil
	}}, nil
}

func (i IAM) method() (*method, error) {
	mount, err := CleanPath("the login mount", cmp.Or(i.Mount, "aws"))
	if err != nil {
		return nil, err
	}
	const hint = "check the mount, the role's bound principals, the server ID, and that Vault calls STS in the same region"
	return &method{mount: mount, hint: hint, body: func(ctx context.Context) (loginBody, error) {
		request, err := i.Sign(ctx)
		if err != nil {
			return loginBody{}, err
		}
		// Both are in memory, and hold only text.
		headers, _ := json.Marshal(request.Header)
		body, _ := io.ReadAll(request.Body)
		return loginBody{Role: i.Role, IAMMethod: request.Method, IAMURL: []byte(request.URL.String()), IAMHeaders: headers, IAMBody: body}, nil
	}}, nil
}

func (u UserPassword) method(server Server) (*method, error) {
	mount, err := CleanPath("the login mount", cmp.Or(u.Mount, "userpass"))
	if err != nil {
		return nil, err
	}
	if !egress.PlainPath(u.Username) || strings.Contains(u.Username, "/") {
		return nil, problem.Stall(problem.InvalidStore, "the Vault user name %q must have no slash, and be %s", u.Username, egress.PathRule)
	}
	if u.Password.Len() == 0 {
		return nil, problem.Stall(problem.InvalidStore, "the password for Vault is empty")
	}
	return &method{
		mount: mount,
		user:  u.Username,
		body:  always(loginBody{Password: string(u.Password.Reveal())}),
		hint:  "either no userpass or LDAP method is mounted there, or the user is locked out after wrong passwords, for 15 minutes by default",
		guard: &lockoutGuard{
			// Vault counts all spellings of a name as one user.
			account: keyOfAccount(server.Address, server.loginNamespace(), mount, strings.ToLower(u.Username)), secret: u.Password.Digest(),
			accountNoun: "user name", secretNoun: "password",
		},
	}, nil
}

func (c Certificate) method(server Server) (*method, error) {
	mount, err := CleanPath("the login mount", cmp.Or(c.Mount, "cert"))
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(strings.ToLower(server.Address), "https://") {
		return nil, problem.Stall(problem.InvalidStore, "logging in to Vault with a certificate needs an https:// address")
	}
	pair, err := keyPair(c.Chain, c.PrivateKey)
	if err != nil {
		return nil, err
	}
	return &method{
		mount:       mount,
		body:        always(loginBody{CertificateRole: c.Role}),
		certificate: pair,
		hint:        "check the mount and the role, and that the certificate has not expired",
	}, nil
}

func keyPair(chain, privateKey sensitive.Value) (*tls.Certificate, error) {
	pair, err := tls.X509KeyPair(pemtext.Separate(chain.Reveal()), privateKey.Reveal())
	if err != nil {
		return nil, problem.Stall(problem.InvalidStore, "the client certificate for Vault and its private key must be in PEM, not be encrypted, and belong together")
	}
	if key, isRSA := pair.PrivateKey.(*rsa.PrivateKey); isRSA && key.N.BitLen() > maxRSABits {
		return nil, problem.Stall(problem.InvalidStore, "the client certificate for Vault has an RSA key of more than %d bits; use a smaller one", maxRSABits)
	}
	return &pair, nil
}

// trimmed drops the newline that a credential from a file tends to have.
func trimmed(v sensitive.Value) sensitive.Value {
	return sensitive.FromString(strings.TrimSpace(string(v.Reveal())))
}
