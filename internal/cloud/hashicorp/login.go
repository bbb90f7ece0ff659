package hashicorp

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
)

const (
	// maxTTL keeps a time that a server names from overflowing a Duration.
	maxTTL = 10 * 365 * 24 * time.Hour
	// revokeTimeout is short because a call, or the end of the process, waits for it.
	revokeTimeout = 2 * time.Second
)

// Token is the result of one login or renewal.
type Token struct {
	Value sensitive.Value
	// TTL counts from the call. It is 0 if the token has no end.
	TTL       time.Duration
	Renewable bool
	// FewUses says that the role ends a token after a number of calls.
	FewUses bool
}

// GivenToken returns the Identity's token, if it has one in place of a login. That token is its owner's to renew and revoke.
func (c *Connection) GivenToken() (token sensitive.Value, isGiven bool) {
	return c.givenToken, c.method == nil
}

// Login mints a token, which is the caller's to keep, renew and revoke. It holds back a
// login that could lock the identity out. It fails if there is a GivenToken.
func (c *Connection) Login(ctx context.Context) (Token, error) {
	if c.method == nil {
		return Token{}, problem.Stall(problem.InvalidStore, "a Vault token cannot be used to log in; choose another kind of auth")
	}
	body, err := c.method.body(ctx)
	if err != nil {
		return Token{}, err
	}
	r := Request{
		What:   fmt.Sprintf("logging in to Vault at %q", "auth/"+c.method.mount),
		Method: http.MethodPost, Path: path.Join("auth", c.method.mount, "login", c.method.user), Body: body, isAboutToken: true,
	}
	var fresh Token
	attempt := func() (refused bool, err error) {
		answer, err := c.Send(ctx, r, sensitive.Value{})
		if err != nil {
			return false, err
		}
		if err := c.method.refusalIn(answer); err != nil {
			return answer.refusesSecret(), err
		}
		fresh, err = answer.token()
		return false, err
	}
	if c.method.guard == nil {
		_, err = attempt()
	} else {
		err = c.method.guard.try(ctx, r.What, c.Now, attempt)
	}
	return fresh, err
}

// LoginPause says why logins are held back, if they are. The next process needs it as Identity.Pause.
func (c *Connection) LoginPause() cloud.LoginPause {
	if c.method == nil || c.method.guard == nil {
		return ""
	}
	return c.method.guard.pause(c.Now())
}

// RenewToken asks for a token's usual TTL again, and may get less. A token that has ended gives StoreDenied.
func (c *Connection) RenewToken(ctx context.Context, token sensitive.Value) (Token, error) {
	answer, err := c.Send(ctx, Request{What: "renewing a token", Method: http.MethodPost, Path: "auth/token/renew-self", isAboutToken: true}, token)
	if err != nil {
		return Token{}, err
	}
	return answer.token()
}

// RevokeToken ends a token and its leases, even if ctx has ended. Vault's default
// policy allows that, and a role may leave that policy out.
func (c *Connection) RevokeToken(ctx context.Context, token sensitive.Value) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revokeTimeout)
	defer cancel()
	answer, err := c.Send(ctx, Request{What: "revoking a token", Method: http.MethodPost, Path: "auth/token/revoke-self", isAboutToken: true}, token)
	if err != nil {
		return err
	}
	return answer.Err()
}

// refusesSecret is true when in doubt. Vault's wording differs between releases, and missing a refusal could lock the account out.
func (r Reply) refusesSecret() bool {
	return r.Status == http.StatusBadRequest && r.recognise(addressNotAllowed) == "" && r.recognise(causes...) == ""
}

// refusalIn returns a problem if the reply refuses the login itself.
func (m *method) refusalIn(r Reply) error {
	if r.Status != http.StatusBadRequest && !r.Denied() {
		return nil
	}
	explanation := cmp.Or(r.recognise(loginCauses...), r.recognise(causes...), m.hint)
	return problem.Retry(problem.StoreDenied, "%s: refused (HTTP %d); %s", r.What, r.Status, explanation)
}

func (r Reply) token() (Token, error) {
	var answer struct {
		Auth struct {
			Token     string `json:"client_token"`
			Seconds   int64  `json:"lease_duration"`
			Renewable bool   `json:"renewable"`
			Uses      int    `json:"num_uses"`
		} `json:"auth"`
	}
	if err := r.Decode(&answer); err != nil {
		return Token{}, err
	}
	auth := answer.Auth
	if !isToken(auth.Token) {
		return Token{}, r.Malformed()
	}
	return Token{Value: sensitive.FromString(auth.Token), TTL: Seconds(auth.Seconds), Renewable: auth.Renewable, FewUses: auth.Uses > 0}, nil
}

// Seconds converts a TTL that Vault has named, whatever its size or sign.
func Seconds(seconds int64) time.Duration {
	return time.Duration(min(max(seconds, 0), int64(maxTTL/time.Second))) * time.Second
}

func isToken(text string) bool { return len(text) <= cloud.MaxCredential && isVisibleASCII(text) }

// isVisibleASCII reports whether text is not empty and can be a header's value.
func isVisibleASCII(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}
