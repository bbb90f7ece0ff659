package vault

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// method is a way to log in.
type method struct {
	mount string
	body  func(context.Context) (map[string]string, error)
	// hint explains a refusal that names no cause.
	hint string
	// guard is nil for a method that locks nobody out.
	guard *lockoutGuard
}

func (a AppRole) method(address, namespace string) (*method, error) {
	mount, err := cleanPath("the AppRole mount", cmp.Or(a.Mount, "approle"))
	if err != nil {
		return nil, err
	}
	roleID, secretID := strings.TrimSpace(a.RoleID), trimmed(a.SecretID)
	if roleID == "" || secretID.Len() == 0 {
		return nil, problem.Stall(problem.InvalidStore, "an AppRole needs a role ID and a secret ID, and one is empty")
	}
	return &method{
		mount: mount,
		body: func(context.Context) (map[string]string, error) {
			return map[string]string{"role_id": roleID, "secret_id": string(secretID.Reveal())}, nil
		},
		hint:  "either no AppRole method is mounted there, or the role is locked out after wrong secret IDs, for 15 minutes by default",
		guard: &lockoutGuard{role: keyOfRole(address, namespace, mount, roleID), secretID: secretID.Digest()},
	}, nil
}

func (j JWT) method() (*method, error) {
	mount, err := cleanPath("the login mount", cmp.Or(j.Mount, "kubernetes"))
	if err != nil {
		return nil, err
	}
	// A token with no audience is for the API server, and so a cluster credential.
	if j.Role == "" || j.Audience == "" || j.Tokens == nil {
		return nil, problem.Stall(problem.InvalidStore, "logging in to Vault as a ServiceAccount needs the account, a role and an audience")
	}
	return &method{mount: mount, hint: "check the mount, the role and the credential", body: func(ctx context.Context) (map[string]string, error) {
		token, err := j.Tokens(ctx, j.Audience)
		if err != nil {
			return nil, problem.From(fmt.Errorf("getting a ServiceAccount token for Vault: %w", err))
		}
		return map[string]string{"role": j.Role, "jwt": string(token.Reveal())}, nil
	}}, nil
}

// maxLease keeps a lease that a server names from overflowing a Duration.
const maxLease = 10 * 365 * 24 * time.Hour

func (s *session) login(ctx context.Context) (*token, error) {
	body, err := s.method.body(ctx)
	if err != nil {
		return nil, err
	}
	r := request{
		what:   fmt.Sprintf("logging in to Vault at %q", "auth/"+s.method.mount),
		method: http.MethodPost, path: "auth/" + s.method.mount + "/login", body: body,
	}
	var fresh *token
	attempt := func() (refused bool, err error) {
		answer, err := s.send(ctx, r, sensitive.Value{})
		if err != nil {
			return false, err
		}
		fresh, err = s.method.tokenIn(answer)
		return answer.refusesSecretID(), err
	}
	if s.method.guard == nil {
		_, err = attempt()
	} else {
		err = s.method.guard.try(ctx, r.what, s.clock.Now, attempt)
	}
	return fresh, err
}

// refusesSecretID is true when in doubt. Vault's wording differs between releases, and missing a refusal could lock the role out.
func (r reply) refusesSecretID() bool {
	return r.status == http.StatusBadRequest && r.recognise(addressNotAllowed) == "" && r.recognise(causes...) == ""
}

func (m *method) tokenIn(r reply) (*token, error) {
	if r.status == http.StatusBadRequest || r.denied() {
		explanation := cmp.Or(r.recognise(loginCauses...), r.recognise(causes...), m.hint)
		return nil, problem.Retry(problem.StoreDenied, "%s: refused (HTTP %d); %s", r.what, r.status, explanation)
	}
	var answer struct {
		Auth struct {
			Token   string `json:"client_token"`
			Seconds int64  `json:"lease_duration"`
			Uses    int    `json:"num_uses"`
		} `json:"auth"`
	}
	if err := r.decode(&answer); err != nil {
		return nil, err
	}
	auth := answer.Auth
	if !isToken(auth.Token) {
		return nil, r.malformed()
	}
	seconds := min(max(auth.Seconds, 0), int64(maxLease/time.Second))
	return &token{value: sensitive.FromString(auth.Token), lease: time.Duration(seconds) * time.Second, fewUses: auth.Uses > 0}, nil
}
