package vaultlease_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/source/vaultlease"
)

func TestALeaseWhoseReplyIsLostIsAskedForOnceAndRevoked(t *testing.T) {
	type issue = func(context.Context, credential.Request) (credential.Credential, error)
	identity := hashicorp.Identity{AppRole: &hashicorp.AppRole{RoleID: "app", SecretID: sensitive.FromString("s")}}
	for name, issueAt := range map[string]func(hashicorp.Server) issue{
		"a secret": func(server hashicorp.Server) issue {
			return vaultlease.Secret{Server: server, Identity: identity, Path: "creds"}.Issue
		},
		"a call": func(server hashicorp.Server) issue {
			return vaultlease.Call{Server: server, Identity: identity, Method: http.MethodGet, Path: "creds"}.Issue
		},
	} {
		t.Run(name, func(t *testing.T) {
			var issued, revoked atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/v1/creds":
					issued.Add(1)
					panic(http.ErrAbortHandler)
				case "/v1/auth/token/revoke-self":
					revoked.Add(1)
					w.WriteHeader(http.StatusNoContent)
				default:
					// This answers both the login and the lookup of its token.
					_, _ = io.WriteString(w, `{"auth": {"client_token": "t", "lease_duration": 3600}, "data": {"ttl": 3600}}`)
				}
			}))
			defer server.Close()
			_, err := issueAt(hashicorp.Server{Address: server.URL, Network: loopback})(t.Context(), credential.Request{})
			if err == nil || issued.Load() != 1 || revoked.Load() != 1 {
				t.Errorf("Vault issued %d leases and revoked %d tokens, want one of each and an error: %v", issued.Load(), revoked.Load(), err)
			}
		})
	}
}
