package vault_test

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store/storetest"
)

func TestAppRole(t *testing.T) {
	s := start(t)
	s.admin(t, "sys/auth/approle", object{"type": "approle"})
	s.admin(t, "auth/approle/role/app", object{"token_policies": "keyward", "token_ttl": "1h"})
	proxy, clock := storetest.NewProxy(t, s.Address), clocktesting.NewFakePassiveClock(time.Now())
	c := config(proxy.URL, "")
	c.Clock, c.AppRole = clock, &hashicorp.AppRole{
		RoleID:   s.admin(t, "auth/approle/role/app/role-id", nil).Data["role_id"].(string),
		SecretID: sensitive.FromString(s.admin(t, "auth/approle/role/app/secret-id", object{}).Data["secret_id"].(string)),
	}
	client := connect(t, c)
	after := func(wait time.Duration, reason problem.Reason, logins int) {
		t.Helper()
		clock.SetTime(clock.Now().Add(wait))
		before := proxy.Count(storetest.Login)
		want(t, client.Check(t.Context()), reason)
		if got := proxy.Count(storetest.Login) - before; got != logins {
			t.Fatalf("got %d logins, want %d", got, logins)
		}
	}
	after(0, "", 1)
	want(t, publish(t, client), "")
	after(30*time.Minute, "", 0)
	after(15*time.Minute, "", 1)

	calls := proxy.Calls()
	s.admin(t, "auth/token/revoke", object{"token": calls[len(calls)-1].Header.Get("X-Vault-Token")})
	after(0, "", 1)
	proxy.Inject(storetest.Always(http.StatusForbidden, storetest.Inspect))
	after(0, problem.StoreDenied, 1)

	// A token serves to its end while logging in fails.
	proxy.Inject(storetest.Always(http.StatusServiceUnavailable, storetest.Login))
	after(45*time.Minute, "", 1)
	after(30*time.Minute, problem.StoreError, 1)

	c.Address, c.AppRole.SecretID = s.Address, sensitive.FromString("wrong")
	want(t, publish(t, connect(t, c)), problem.StoreDenied)
}

// trustJWT gives s the role app, whose leases last an hour, and returns a source of tokens that it trusts.
func (s server) trustJWT(t *testing.T) cloud.TokenSource {
	public, private, _ := ed25519.GenerateKey(nil)
	der, _ := x509.MarshalPKIXPublicKey(public)
	s.admin(t, "sys/auth/jwt", object{"type": "jwt"})
	s.admin(t, "auth/jwt/config", object{
		"jwt_validation_pubkeys": []string{string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))},
		"jwt_supported_algs":     []string{"EdDSA"},
	})
	s.admin(t, "auth/jwt/role/app", object{"role_type": "jwt", "user_claim": "sub", "bound_audiences": "vault", "token_policies": "keyward", "token_ttl": "1h"})

	return func(_ context.Context, audience string) (sensitive.Value, error) {
		encode := base64.RawURLEncoding.EncodeToString
		claims, err := json.Marshal(object{"sub": "system:serviceaccount:data:app", "aud": audience, "iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix()})
		text := encode([]byte(`{"alg":"EdDSA"}`)) + "." + encode(claims)
		return sensitive.FromString(text + "." + encode(ed25519.Sign(private, []byte(text)))), err
	}
}

func TestJWT(t *testing.T) {
	s := start(t)
	sign := s.trustJWT(t)
	for audience, reason := range map[string]problem.Reason{"vault": "", "other": problem.StoreDenied} {
		c := config(s.Address, "")
		c.JWT = &hashicorp.JWT{Mount: "jwt", Role: "app", Audience: audience, Tokens: sign}
		want(t, publish(t, connect(t, c)), reason)
	}
}

func TestJWTRenewal(t *testing.T) {
	s := start(t)
	sign := s.trustJWT(t)
	proxy, clock := storetest.NewProxy(t, s.Address), clocktesting.NewFakePassiveClock(time.Now())
	var requests int
	var refusal error
	c := config(proxy.URL, "")
	c.Clock, c.JWT = clock, &hashicorp.JWT{Mount: "jwt", Role: "app", Audience: "vault", Tokens: func(ctx context.Context, audience string) (sensitive.Value, error) {
		if requests++; refusal != nil {
			return sensitive.Value{}, refusal
		}
		return sign(ctx, audience)
	}}
	client := connect(t, c)
	var held string
	after := func(wait time.Duration, reason problem.Reason, wantRequests int, wantRenewed bool) {
		t.Helper()
		clock.SetTime(clock.Now().Add(wait))
		requests = 0
		want(t, client.Check(t.Context()), reason)
		calls := proxy.Calls()
		used := calls[len(calls)-1].Header.Get("X-Vault-Token")
		if renewed := used != held; requests != wantRequests || renewed != wantRenewed {
			t.Fatalf("asked for %d ServiceAccount tokens, want %d; renewed is %t, want %t", requests, wantRequests, renewed, wantRenewed)
		}
		held = used
	}
	after(0, "", 1, true)
	after(39*time.Minute, "", 0, false)
	after(2*time.Minute, "", 1, true)

	// A lease serves to its end while the cluster gives no token.
	refusal = errors.New("the API server is down")
	after(59*time.Minute, "", 1, false)
	after(2*time.Minute, problem.APIError, 1, false)
	refusal = nil
	after(0, "", 1, true)
}
