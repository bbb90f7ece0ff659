package generators

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keyward.dev/keyward/test/testbed"
)

type fields = map[string]any

func TestVaultDynamicSecretsAtARealVault(t *testing.T) {
	testbed.NeedServer(t, "vault")
	server, err := testbed.StartVault(t.Context(), t.TempDir())
	must(t, err)
	defer server.Kill()
	admin, err := server.Client()
	must(t, err)
	write := func(path string, with fields) {
		_, err := server.Write(t.Context(), path, with)
		must(t, err)
	}
	write("sys/mounts/kv", fields{"type": "kv"})
	write("kv/login", fields{"user": "orders", "ttl": 60, "tls.crt": "a<b", "big": 10000000, "on": true, "none": nil, "list": []any{"a<b", 1}})
	write("secret/data/db", fields{"data": fields{"password": "first"}})
	write("secret/data/db", fields{"data": fields{"password": "second"}})
	write("sys/mounts/pki", fields{"type": "pki"})
	write("pki/root/generate/internal", fields{"common_name": "root", "key_type": "ec", "ttl": "240h"})
	write("pki/roles/app", fields{"allow_any_name": true, "key_type": "ec", "generate_lease": true})
	write("sys/policies/acl/app", fields{"policy": `path "kv/*" { capabilities = ["read"] } path "pki/issue/app" { capabilities = ["update"] }`})
	write("sys/auth/approle", fields{"type": "approle"})
	write("auth/approle/role/app", fields{"token_policies": "app", "token_ttl": "30m"})
	write("auth/approle/role/app/role-id", fields{"role_id": "app"})
	write("auth/approle/role/app/custom-secret-id", fields{"secret_id": "the-secret-id"})

	b := newBed(t)
	b.secret("vault", map[string]string{"token": server.Token, "secretID": "the-secret-id"})
	as := func(auth string) func(string) string {
		return func(request string) string {
			return fmt.Sprintf("{%s, provider: {server: %q, auth: %s}}", request, server.Address, auth)
		}
	}
	withToken, withRole := as("{tokenSecretRef: {name: vault, key: token}}"), as("{appRole: {roleId: app, secretRef: {name: vault, key: secretID}}}")
	const kind = "VaultDynamicSecret"

	for _, c := range []struct {
		request string
		want    map[string]string
	}{
		{"path: /kv/login", map[string]string{"user": "orders", "ttl": "60", "tls.crt": "a<b", "big": "10000000", "on": "true", "none": "", "list": `["a\u003cb",1]`}},
		{"path: kv/, method: LIST", map[string]string{"keys": `["login"]`}},
		{"path: kv/absent, allowEmptyResponse: true", map[string]string{}},
		{"path: kv/new, method: POST, parameters: {a: {b: 1}}, allowEmptyResponse: true", map[string]string{}},
		{"path: kv/new, method: GET", map[string]string{"a": `{"b":1}`}},
		{"path: kv/new, method: DELETE, allowEmptyResponse: true", map[string]string{}},
		{"path: kv/new, allowEmptyResponse: true", map[string]string{}},
		{"path: kv/login, resultType: Auth", map[string]string{}},
	} {
		if diff := cmp.Diff(c.want, b.mustIssue(kind, withToken(c.request), 0)); diff != "" {
			t.Errorf("%s: %s", c.request, diff)
		}
	}
	if keys := b.mustIssue(kind, withToken("path: secret/data/db, getParameters: {version: ['1']}"), 0); keys["data"] != `{"password":"first"}` {
		t.Errorf("the first version: got %v", keys)
	}
	if keys := b.mustIssue(kind, withToken("path: kv/login, resultType: Raw"), 0); keys["lease_duration"] != "60" || keys["renewable"] != "false" || !strings.Contains(keys["data"], `"user":"orders"`) {
		t.Errorf("the raw answer: got %v", keys)
	}
	keys := b.mustIssue(kind, withToken("path: auth/token/create, method: POST, parameters: {ttl: 2h, policies: [app]}, resultType: Auth"), 2*time.Hour)
	if _, err := admin.Auth().Token().Lookup(keys["client_token"]); err != nil || keys["policies"] != `["app","default"]` || keys["lease_duration"] != "7200" {
		t.Errorf("a new token: got %v, %v", keys, err)
	}

	for spec, want := range map[string]string{
		withToken("path: kv/absent"):                                  "set allowEmptyResponse",
		withToken("path: no-such-mount/a, allowEmptyResponse: true"):  "no-such-mount/a",
		withRole("path: secret/data/db, allowEmptyResponse: true"):    "denied",
		withRole("path: pki/issue/app, method: POST, parameters: {}"): "pki/issue/app",
	} {
		_, _, err := b.issue(kind, spec)
		wantError(t, err, want)
	}

	count := func(path string) int {
		listed, err := admin.Logical().List(path)
		must(t, err)
		if listed == nil {
			return 0
		}
		return len(listed.Data["keys"].([]any))
	}
	b.mustIssue(kind, withRole("path: kv/login"), 0)
	if tokens := count("auth/token/accessors"); tokens != 2 {
		t.Errorf("there are %d tokens; a login that holds no lease must not stay beside the root token and the new one", tokens)
	}
	// The lease ends with the login, which lasts half an hour.
	for ttl, want := range map[string]time.Duration{"10m": 10 * time.Minute, "5h": 30 * time.Minute} {
		keys := b.mustIssue(kind, withRole("path: pki/issue/app, method: POST, parameters: {common_name: app, ttl: "+ttl+"}"), want)
		if !strings.Contains(keys["private_key"], "PRIVATE KEY") || !strings.HasPrefix(keys["ca_chain"], `["-----BEGIN`) {
			t.Errorf("a certificate: got %v", keys)
		}
	}
	if leases := count("sys/leases/lookup/pki/issue/app"); leases != 2 {
		t.Errorf("%d of the 2 leases are alive", leases)
	}
}
