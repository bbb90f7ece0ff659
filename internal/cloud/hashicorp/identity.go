package hashicorp

import (
	"cmp"
	"context"
	"net/http"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
)

// Identity is who to be at Vault. It has exactly one of a token, the logins and IsAnonymous.
type Identity struct {
	Token        sensitive.Value
	AppRole      *AppRole
	JWT          *JWT
	GivenJWT     *GivenJWT
	UserPassword *UserPassword
	Certificate  *Certificate
	FreshJWT     *FreshJWT
	IAM          *IAM
	// IsAnonymous sends no token. It is for an agent or proxy in front of Vault that adds its own.
	IsAnonymous bool

	// Pause is what an earlier process last said of this secret ID or password.
	Pause cloud.LoginPause
}

// AppRole logs in with the AppRole method, mounted at "approle" by default.
type AppRole struct {
	Mount, RoleID string
	SecretID      sensitive.Value
}

// JWT logs in with a ServiceAccount's token at the Kubernetes or the JWT method, mounted at "kubernetes" by default.
type JWT struct {
	Mount, Role, Audience string
	Tokens                cloud.TokenSource
}

// GivenJWT logs in with a JWT that something else has issued, at "jwt" by default. Role may be empty.
type GivenJWT struct {
	Mount, Role string
	Token       sensitive.Value
}

// FreshJWT logs in with a JWT that is made for each login, at the Kubernetes, JWT or GCP method. Role may be empty.
type FreshJWT struct {
	Mount, Role string
	New         func(context.Context) (sensitive.Value, error)
}

// IAM logs in at the AWS method, mounted at "aws" by default.
type IAM struct {
	Mount, Role string
	// Sign returns a signed call of sts:GetCallerIdentity. Vault makes the call to learn who has signed it.
	Sign func(context.Context) (*http.Request, error)
}

// UserPassword logs in with the userpass or the LDAP method, mounted at "userpass" by default.
type UserPassword struct {
	Mount, Username string
	Password        sensitive.Value
}

// Certificate logs in with a TLS client certificate, at "cert" by default. Role may be empty.
type Certificate struct {
	Mount, Role string
	// Chain and PrivateKey are in PEM.
	Chain, PrivateKey sensitive.Value
}

// IdentityOf translates the auth block of a spec.
func IdentityOf(auth v1alpha1.VaultAuth, credentials cloud.Credentials) Identity {
	identity := Identity{Token: credentials.Key(auth.Token)}
	if login := auth.AppRole; login != nil {
		identity.AppRole = &AppRole{Mount: login.Mount, RoleID: login.RoleID, SecretID: credentials.Key(&login.SecretID)}
	}
	if login := auth.Kubernetes; login != nil {
		identity.JWT = jwtOf(login, "kubernetes", credentials)
	}
	if login := auth.JWT; login != nil {
		identity.JWT = jwtOf(login, "jwt", credentials)
	}
	if login := auth.JWTFromSecret; login != nil {
		identity.GivenJWT = &GivenJWT{Mount: login.Mount, Role: login.Role, Token: credentials.Key(&login.Token)}
	}
	if login := auth.UserPassword; login != nil {
		identity.UserPassword = &UserPassword{Mount: login.Mount, Username: login.Username, Password: credentials.Key(&login.Password)}
	}
	if login := auth.Certificate; login != nil {
		identity.Certificate = &Certificate{
			Mount: login.Mount, Role: login.Role, Chain: credentials.Key(&login.Certificate), PrivateKey: credentials.Key(&login.PrivateKey),
		}
	}
	return identity
}

func jwtOf(login *v1alpha1.VaultLogin, defaultMount string, credentials cloud.Credentials) *JWT {
	return &JWT{Mount: cmp.Or(login.Mount, defaultMount), Role: login.Role, Audience: login.Audience, Tokens: credentials.Tokens(login.ServiceAccountName)}
}

// count is how many ways to log in are set.
func (i Identity) count() (n int) {
	ways := []bool{
		i.Token.Len() > 0, i.AppRole != nil, i.JWT != nil, i.GivenJWT != nil, i.UserPassword != nil,
		i.Certificate != nil, i.FreshJWT != nil, i.IAM != nil, i.IsAnonymous,
	}
	for _, isSet := range ways {
		if isSet {
			n++
		}
	}
	return n
}
