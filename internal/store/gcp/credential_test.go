package gcp

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
)

const (
	provider = "projects/1/locations/global/workloadIdentityPools/pool/providers/cluster"
	audience = "//iam.googleapis.com/" + provider
)

func tokenFor(_ context.Context, audience string) (sensitive.Value, error) {
	return sensitive.FromString("token for " + audience), nil
}

// federated returns a server that demands tokens, and a client that can get one.
func federated(t *testing.T) (*gcptest.Server, *Client) {
	server := start(t)
	server.RequireTokens()
	server.TrustSubject(audience, "token for https:"+audience)
	return server, asGoogle(t, server, Config{Identity: google.Identity{Federation: &google.Federation{Audience: provider, Tokens: tokenFor}}})
}

func wantPrincipal(t *testing.T, server *gcptest.Server, c *Client, want string) {
	t.Helper()
	ok(t, c.Check(t.Context()))
	sent := server.Authorizations()
	equal(t, "principal", server.Principal(sent[len(sent)-1]), want)
}

func TestFederation(t *testing.T) {
	server, c := federated(t)
	wantPrincipal(t, server, c, "federated:"+audience)

	const gke = "identitynamespace:shop.svc.id.goog:https://container.googleapis.com/v1/projects/shop/locations/l/clusters/c"
	server.TrustSubject(gke, "token for shop.svc.id.goog")
	wantPrincipal(t, server, asGoogle(t, server, Config{Identity: google.Identity{Federation: &google.Federation{Audience: gke, ServiceAccountEmail: account, Tokens: tokenFor}}}), account)

	err := asGoogle(t, server, Config{Identity: google.Identity{Federation: &google.Federation{Audience: audience, TokenAudience: "other", Tokens: tokenFor}}}).Check(t.Context())
	wantProblem(t, err, problem.Transient, problem.StoreDenied)
	equal(t, "quotes the token", strings.Contains(err.Error(), "token for"), false)
}

func TestGKE(t *testing.T) {
	server := start(t)
	server.RequireTokens()
	const cluster = "identitynamespace:platform.svc.id.goog:https://container.googleapis.com/v1/projects/platform/locations/europe-west1/clusters/one"
	server.TrustSubject(cluster, "token for platform.svc.id.goog")
	gke := google.GKE{Project: "platform", Location: "europe-west1", Cluster: "one", Tokens: tokenFor}
	wantPrincipal(t, server, asGoogle(t, server, Config{Identity: google.Identity{GKE: &gke}}), "federated:"+cluster)
	gke.ServiceAccountEmail = account
	wantPrincipal(t, server, asGoogle(t, server, Config{Identity: google.Identity{GKE: &gke}}), account)

	for _, bad := range []string{"123456789012", "a/../b", ""} {
		gke.Project = bad
		_, err := google.NewSession(google.Identity{GKE: &gke}, nil, nil)
		wantProblem(t, err, problem.Stalled, problem.InvalidStore)
	}
}

func TestKey(t *testing.T) {
	server := start(t)
	c := asGoogle(t, server, Config{Identity: google.Identity{ServiceAccountKey: sensitive.New(server.NewKey(account))}})
	server.RequireTokens()
	wantPrincipal(t, server, c, account)

	server.NewKey(account)
	server.RevokeTokens()
	wantProblem(t, c.Check(t.Context()), problem.Transient, problem.StoreDenied)
}

func TestAmbientFile(t *testing.T) {
	server := start(t)
	file := filepath.Join(t.TempDir(), "key.json")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	c := asGoogle(t, server, Config{Identity: google.Identity{Ambient: true}})
	wantProblem(t, c.Check(t.Context()), problem.Transient, problem.InvalidStore)
	ok(t, os.WriteFile(file, server.NewKey(account), 0o600))
	wantPrincipal(t, server, c, account)
}

func TestAmbientMetadataServer(t *testing.T) {
	server := start(t)
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":3600}`, server.IssueToken(account))
	}))
	defer metadata.Close()
	t.Setenv("GCE_METADATA_HOST", metadata.Listener.Addr().String())
	t.Setenv("HOME", t.TempDir())
	wantPrincipal(t, server, asGoogle(t, server, Config{Identity: google.Identity{Ambient: true}}), account)
}

func TestEmulatorGetsNoCredential(t *testing.T) {
	server := start(t)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(t.TempDir(), "absent"))
	for _, identity := range []google.Identity{
		{Ambient: true},
		{ServiceAccountKey: sensitive.New(server.NewKey(account))},
		{Federation: &google.Federation{Audience: audience, Tokens: tokenFor}},
	} {
		c, err := New(t.Context(), Config{Project: project, Endpoint: server.URL + "/", Network: loopback, Identity: identity})
		ok(t, err)
		ok(t, c.Check(t.Context()))
	}
	equal(t, "headers", fmt.Sprintf("%q", server.Authorizations()), `["" "" ""]`)
}

func TestRenewal(t *testing.T) {
	server, _ := federated(t)
	now := clocktesting.NewFakePassiveClock(time.Now())
	c := asGoogle(t, server, Config{Clock: now, Identity: google.Identity{Federation: &google.Federation{Audience: provider, Tokens: tokenFor}}})
	after := func(d time.Duration, logins int) {
		t.Helper()
		now.SetTime(now.Now().Add(d))
		// Each context ends with its call, so a login that kept one would fail.
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		ok(t, c.Check(ctx))
		equal(t, "logins", server.Calls(gcptest.ExchangeToken), logins)
	}
	after(0, 1)
	after(50*time.Minute, 1)
	after(6*time.Minute, 2)
	server.RevokeTokens()
	after(0, 3)

	server.Fail(gcptest.Unavailable, gcptest.ExchangeToken)
	after(56*time.Minute, 4)
	now.SetTime(now.Now().Add(5 * time.Minute))
	wantProblem(t, c.Check(t.Context()), problem.Transient, problem.StoreError)
}

func TestLoginEndsWithItsCall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	c := asGoogle(t, transportFunc(func(r *http.Request) (*http.Response, error) {
		cancel()
		<-r.Context().Done()
		close(ended)
		return nil, r.Context().Err()
	}), Config{Identity: google.Identity{ServiceAccountKey: sensitive.New(start(t).NewKey(account))}})
	wantProblem(t, c.Check(ctx), problem.Transient, problem.StoreError)
	<-ended
}

func TestCredentialJSONGivesNoInstructions(t *testing.T) {
	server := start(t)
	bait := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an address in the JSON was contacted") }))
	defer bait.Close()
	file := filepath.Join(t.TempDir(), "token")
	ok(t, os.WriteFile(file, []byte("token"), 0o600))
	type object = map[string]any
	var good object
	ok(t, json.Unmarshal(server.NewKey(account), &good))
	with := func(edits ...object) Config {
		fields := maps.Clone(good)
		for _, edit := range edits {
			maps.Copy(fields, edit)
		}
		text, _ := json.Marshal(fields)
		return Config{Project: project, Network: loopback, Identity: google.Identity{ServiceAccountKey: sensitive.New(text)}}
	}
	refused := func(config Config) {
		t.Helper()
		_, err := New(t.Context(), config)
		wantProblem(t, err, problem.Stalled, problem.InvalidStore)
	}

	for _, instruction := range []object{
		{"credential_source": object{"file": file}, "token_url": bait.URL},
		{"credential_source": object{"url": bait.URL, "headers": object{"a": "b"}}},
		{"credential_source": object{"executable": object{"command": file}}},
		{"credential_source": object{"environment_id": "aws1", "url": bait.URL, "region_url": bait.URL}},
		{"service_account_impersonation_url": bait.URL, "source_credentials": good},
		{"audience": bait.URL},
	} {
		for _, kind := range []string{"external_account", "impersonated_service_account", "authorized_user", ""} {
			refused(with(instruction, object{"type": kind}))
		}
		wantPrincipal(t, server, asGoogle(t, server, with(instruction)), account)
	}
	for _, edit := range []object{{"token_uri": bait.URL}, {"universe_domain": "example.invalid"}, {"private_key": "none"}, {"client_email": ""}} {
		refused(with(edit))
	}
	wantPrincipal(t, server, asGoogle(t, server, with(object{"token_uri": "https://accounts.google.com/o/oauth2/token"})), account)
}

func TestInvalidConfig(t *testing.T) {
	federation := func(f google.Federation) func(*Config) {
		return func(c *Config) { c.Ambient, c.Federation = false, &f }
	}
	for what, edit := range map[string]func(*Config){
		"empty key":        func(c *Config) { c.Ambient, c.ServiceAccountKey = false, sensitive.FromString("") },
		"key not JSON":     func(c *Config) { c.Ambient, c.ServiceAccountKey = false, sensitive.FromString(" ") },
		"two credentials":  func(c *Config) { c.Federation = &google.Federation{Audience: audience, Tokens: tokenFor} },
		"no project":       func(c *Config) { c.Project = "" },
		"path in project":  func(c *Config) { c.Project = "a/secrets/b" },
		"host in location": func(c *Config) { c.Location = "example.invalid/" },
		"plain HTTP":       func(c *Config) { c.Endpoint = "http://example.invalid" },
		"no scheme":        func(c *Config) { c.Endpoint = "example.invalid:443" },
		"user in endpoint": func(c *Config) { c.Endpoint = "https://user:word@example.invalid" },
		"no provider":      federation(google.Federation{Tokens: tokenFor}),
		"no tokens":        federation(google.Federation{Audience: audience}),
		"path in account":  federation(google.Federation{Audience: audience, Tokens: tokenFor, ServiceAccountEmail: "../" + account}),
	} {
		t.Run(what, func(t *testing.T) {
			config := Config{Project: project, Network: loopback, Identity: google.Identity{Ambient: true}}
			edit(&config)
			_, err := New(t.Context(), config)
			wantProblem(t, err, problem.Stalled, problem.InvalidStore)
		})
	}
}

func TestRegionalSecret(t *testing.T) {
	server := start(t)
	hosts := map[string]bool{}
	c := asGoogle(t, transportFunc(func(r *http.Request) (*http.Response, error) {
		hosts[r.URL.Host] = true
		return server.RoundTrip(r)
	}), Config{Location: "europe-west1", Identity: google.Identity{ServiceAccountKey: sensitive.New(server.NewKey(account))}})
	ok(t, c.Create(t.Context(), key, store.Record{}))
	_, err := c.Append(t.Context(), key, store.State{}, payload("value"))
	ok(t, err)
	equal(t, "versions", len(server.Versions("projects/shop/locations/europe-west1/secrets/db")), 1)
	equal(t, "hosts", fmt.Sprint(sortedKeys(hosts)), "[oauth2.googleapis.com secretmanager.europe-west1.rep.googleapis.com]")
}
