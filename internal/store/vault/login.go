package vault

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/sensitive"
)

// method is a way to log in.
type method struct {
	mount string
	body  func(context.Context) (map[string]string, error)
}

func (a AppRole) method() (*method, error) {
	mount, err := cleanPath("the AppRole mount", cmp.Or(a.Mount, "approle"))
	if err != nil {
		return nil, err
	}
	roleID, secretID := strings.TrimSpace(a.RoleID), trimmed(a.SecretID)
	if roleID == "" || secretID.Len() == 0 {
		return nil, problem.Stall(problem.InvalidStore, "an AppRole needs a role ID and a secret ID, and one is empty")
	}
	return &method{mount, func(context.Context) (map[string]string, error) {
		return map[string]string{"role_id": roleID, "secret_id": string(secretID.Reveal())}, nil
	}}, nil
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
	return &method{mount, func(ctx context.Context) (map[string]string, error) {
		token, err := j.Tokens(ctx, j.Audience)
		if err != nil {
			return nil, problem.From(fmt.Errorf("getting a ServiceAccount token for Vault: %w", err))
		}
		return map[string]string{"role": j.Role, "jwt": string(token.Reveal())}, nil
	}}, nil
}

// login returns a token and its lease, which is 0 if it has no end.
func (s *session) login(ctx context.Context) (sensitive.Value, time.Duration, error) {
	body, err := s.method.body(ctx)
	if err != nil {
		return sensitive.Value{}, 0, err
	}
	r, err := s.send(ctx, request{
		what:   fmt.Sprintf("logging in to Vault at %q", "auth/"+s.method.mount),
		method: http.MethodPost, path: "auth/" + s.method.mount + "/login", body: body,
	}, sensitive.Value{})
	if err != nil {
		return sensitive.Value{}, 0, err
	}
	if r.status == http.StatusBadRequest || r.denied() {
		return sensitive.Value{}, 0, problem.Retry(problem.StoreDenied, "%s: refused (HTTP %d); check the mount, the role and the credential", r.what, r.status)
	}
	var answer struct {
		Auth struct {
			Token   string `json:"client_token"`
			Seconds int64  `json:"lease_duration"`
		} `json:"auth"`
	}
	if err := r.decode(&answer); err != nil {
		return sensitive.Value{}, 0, err
	}
	token := sensitive.FromString(answer.Auth.Token)
	if !fitsHeader(token) {
		return sensitive.Value{}, 0, r.malformed()
	}
	return token, time.Duration(answer.Auth.Seconds) * time.Second, nil
}
