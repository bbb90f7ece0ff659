package gcp

import (
	"errors"
	"net/http"
	"os"
	"testing"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
	"keyward.dev/keyward/internal/store/storetest"
)

const (
	project = "shop"
	key     = "db"
	account = "keyward@shop.iam.gserviceaccount.com"
)

var (
	name     = gcptest.Name(project, key)
	loopback = egress.Network{LoopbackOnly: true}
)

func TestMain(m *testing.M) {
	storetest.GuardEnvironment()
	os.Exit(m.Run())
}

func start(t *testing.T) *gcptest.Server {
	server := gcptest.Start()
	t.Cleanup(server.Close)
	return server
}

func connect(t *testing.T, url string) *Client {
	t.Helper()
	c, err := New(t.Context(), Config{Project: project, Endpoint: url, Network: loopback, Identity: google.Identity{Ambient: true}})
	ok(t, err)
	return c
}

func emulated(t *testing.T) (*gcptest.Server, *Client) {
	server := start(t)
	return server, connect(t, server.URL)
}

// asGoogle returns a client that takes the transport for Google itself.
func asGoogle(t *testing.T, transport http.RoundTripper, config Config) *Client {
	t.Helper()
	config.Project = project
	c, err := newClient(t.Context(), config, &http.Client{Transport: transport})
	ok(t, err)
	return c
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func payload(text string) store.Payload { return store.Payload{Bytes: sensitive.FromString(text)} }

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIs(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got %v, want %v", err, target)
	}
}

func wantProblem(t *testing.T, err error, class problem.Class, reason problem.Reason) {
	t.Helper()
	if p := problem.From(err); p == nil || p.Class != class || p.Reason != reason {
		t.Fatalf("got %#v, want class %d and reason %s", p, class, reason)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
