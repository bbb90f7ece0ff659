package vault_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/internal/store/vault"
)

// mount answers everything as a look-up of the mount.
var mount = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, `{"data":{"type":"kv","path":"secret/","options":{"version":"2"}}}`)
})

func proxied(t *testing.T, handler http.Handler) *storetest.Proxy {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return storetest.NewProxy(t, server.URL)
}

func TestBadConfig(t *testing.T) {
	t.Setenv("VAULT_TOKEN", "ambient")
	tokens := func(context.Context, string) (sensitive.Value, error) { return sensitive.Value{}, nil }
	for name, change := range map[string]func(*vault.Config){
		"no address":          func(c *vault.Config) { c.Address = "" },
		"a socket":            func(c *vault.Config) { c.Address = "unix://" + t.TempDir() + "/vault" },
		"a password":          func(c *vault.Config) { c.Address = "https://a:hunter2@localhost" },
		"a mount that climbs": func(c *vault.Config) { c.Mount = "secret/../sys" },
		"no mount":            func(c *vault.Config) { c.Mount = "" },
		"a bad namespace":     func(c *vault.Config) { c.Namespace = "a\nb" },
		"no credential":       func(c *vault.Config) { c.Token = sensitive.Value{} },
		"a broken token":      func(c *vault.Config) { c.Token = sensitive.FromString("hunter2\nx") },
		"two credentials":     func(c *vault.Config) { c.AppRole = &hashicorp.AppRole{RoleID: "a", SecretID: c.Token} },
		"no secret ID":        func(c *vault.Config) { c.Token, c.AppRole = sensitive.Value{}, &hashicorp.AppRole{RoleID: "a"} },
		"no audience":         func(c *vault.Config) { c.Token, c.JWT = sensitive.Value{}, &hashicorp.JWT{Role: "a", Tokens: tokens} },
	} {
		c := config("https://localhost", "token")
		change(&c)
		if _, err := vault.New(c); !problem.Is(err, problem.InvalidStore) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestKeysStayText(t *testing.T) {
	proxy := proxied(t, mount)
	client := connect(t, config(proxy.URL, "token"))
	for _, key := range []string{"../a", "a/..", "a/./b", "/a", "a/", "a//b", `a\b`, "a?version=1", "%2e%2e/a"} {
		_, err := client.Read(t.Context(), key, "")
		want(t, err, problem.InvalidSpec)
	}
	_, err := client.Read(t.Context(), "a", "0")
	want(t, err, problem.InvalidSpec)
	if calls := proxy.Calls(); len(calls) > 0 {
		t.Errorf("got %v", calls)
	}
}

func TestOnlyTheConfigIsSent(t *testing.T) {
	proxy, elsewhere := proxied(t, mount), proxied(t, mount)
	for name, value := range map[string]string{
		"VAULT_TOKEN": "ambient", "VAULT_NAMESPACE": "ambient", "VAULT_HEADERS": `{"X-Extra":"ambient"}`, "VAULT_WRAP_TTL": "ambient",
		"VAULT_ADDR": elsewhere.URL, "VAULT_AGENT_ADDR": elsewhere.URL, "VAULT_PROXY_ADDR": elsewhere.URL,
	} {
		t.Setenv(name, value)
	}
	c := config(proxy.URL, "")
	c.AppRole = &hashicorp.AppRole{RoleID: "a", SecretID: sensitive.FromString("b")}
	want(t, connect(t, c).Check(t.Context()), problem.StoreError)
	c = config(proxy.URL, "token")
	c.Namespace = "team/a"
	want(t, connect(t, c).Check(t.Context()), "")

	calls := proxy.Calls()
	if len(calls) != 2 || strings.Contains(fmt.Sprint(calls), "ambient") || calls[1].Header.Get("X-Vault-Namespace") != "team/a" || len(elsewhere.Calls()) > 0 {
		t.Errorf("got %v, and elsewhere %v", calls, elsewhere.Calls())
	}
}

func TestAnswersThatAreNotVaults(t *testing.T) {
	elsewhere := proxied(t, mount)
	for _, handler := range []http.Handler{http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect), http.NotFoundHandler(), mount} {
		_, err := connect(t, config(proxied(t, handler).URL, "token")).Read(t.Context(), "key", "")
		want(t, err, problem.StoreError)
	}
	if calls := elsewhere.Calls(); len(calls) > 0 {
		t.Errorf("a redirect was followed: %v", calls)
	}
}

func TestCustomCA(t *testing.T) {
	t.Setenv("VAULT_SKIP_VERIFY", "true")
	server := httptest.NewTLSServer(mount)
	defer server.Close()
	c := config(server.URL, "token")
	if err := connect(t, c).Check(t.Context()); err == nil || !strings.Contains(err.Error(), "unknown authority") {
		t.Errorf("without the CA: %v", err)
	}
	c.CA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	want(t, connect(t, c).Check(t.Context()), "")
}
