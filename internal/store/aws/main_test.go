package aws_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync"
	"testing"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/aws"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/testbed"
)

const region = "eu-west-1"

func TestMain(m *testing.M) {
	storetest.GuardEnvironment()
	os.Exit(m.Run())
}

// start returns the URL of a moto that serves one call at a time, since it does
// not make each call atomic as AWS does.
func start(t *testing.T) string {
	t.Helper()
	testbed.NeedServer(t, "moto_server")
	moto, err := testbed.StartMoto(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(moto.Kill)
	target, _ := url.Parse(moto.Address)
	forward := httputil.NewSingleHostReverseProxy(target)
	var turn sync.Mutex
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		turn.Lock()
		defer turn.Unlock()
		forward.ServeHTTP(w, r)
	})
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func anonymous(endpoint string) aws.Config {
	return aws.Config{Region: region, Endpoint: endpoint, Network: egress.Network{LoopbackOnly: true}}
}

func static(endpoint string) aws.Config {
	c := anonymous(endpoint)
	c.AccessKeyID, c.SecretAccessKey = sensitive.FromString("TENANT\n"), sensitive.FromString("secret")
	return c
}

func connect(t *testing.T, c aws.Config) store.Writer {
	t.Helper()
	client, err := aws.New(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// want checks for a problem, or with no reason for success.
func want(t *testing.T, err error, reason problem.Reason) {
	t.Helper()
	if reason == "" && err != nil || reason != "" && !problem.Is(err, reason) {
		t.Fatalf("got %v, want %q", err, reason)
	}
}
