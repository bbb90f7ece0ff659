package azure

import (
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/azure"
	"keyward.dev/keyward/internal/cloud/azure/azuretest"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/azure/keyvaulttest"
	"keyward.dev/keyward/internal/store/storetest"
)

func TestMain(m *testing.M) {
	storetest.GuardEnvironment()
	os.Exit(m.Run())
}

const (
	key   = "db"
	owner = "cluster/delivery"
)

// bed is a vault, and a client that reaches it through a proxy.
type bed struct {
	*testing.T
	*keyvaulttest.Vault
	server   *azuretest.Server
	clock    *clocktesting.FakeClock
	proxy    *storetest.Proxy
	identity azure.Identity
	client   store.Writer
}

func newBed(t *testing.T) *bed { return newBedIn(t, azure.Public) }

func newBedIn(t *testing.T, cloud azure.Cloud) *bed {
	b := &bed{T: t, server: azuretest.Start(), clock: clocktesting.NewFakeClock(time.Now())}
	t.Cleanup(b.server.Close)
	b.server.Clock = b.clock
	b.Vault = keyvaulttest.Add(b.server, cloud, "example")
	b.proxy = storetest.NewProxy(t, b.server.URL)
	b.identity = b.server.NewIdentity()
	b.client = b.connect(t, b.proxy.URL)
	return b
}

func (b *bed) connect(t *testing.T, endpoint string) store.Writer {
	t.Helper()
	client, err := New(Config{VaultURL: b.URL, Endpoint: endpoint, Network: egress.Network{LoopbackOnly: true}, Identity: b.identity})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func (b *bed) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bed) publish(value string) error {
	_, err := store.Publish(b.Context(), b.client, store.Publication{Key: key, Owner: owner, Payload: storetest.Raw(value)})
	return err
}

func (b *bed) adopt(value string) error {
	_, err := store.Publish(b.Context(), b.client, store.Publication{Key: key, Owner: owner, Payload: storetest.Raw(value), Adopt: true})
	return err
}

func (b *bed) unpublish() error { return storetest.Withdraw(b.Context(), b.client, key, owner) }

func (b *bed) read() error {
	_, err := b.client.Read(b.Context(), key, "")
	return err
}

func (b *bed) list() error {
	_, err := store.List(b.Context(), b.client, store.Query{})
	return err
}

func (b *bed) current() keyvaulttest.Version {
	versions := b.Versions(key)
	return versions[len(versions)-1]
}

// wantValue checks what the client reads, and how many versions the vault has.
func (b *bed) wantValue(want string, wantVersions int) {
	b.Helper()
	v, err := b.client.Read(b.Context(), key, "")
	b.must(err)
	if got, versions := string(v.Payload.Bytes.Reveal()), len(b.Versions(key)); got != want || versions != wantVersions {
		b.Fatalf("got %q and %d versions, want %q and %d", got, versions, want, wantVersions)
	}
}

func (b *bed) wantProblem(err error, reason problem.Reason, says string) {
	b.Helper()
	if !problem.Is(err, reason) || errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), azuretest.Canary) {
		b.Fatalf("got %v, want %s with %q", err, reason, says)
	}
}

func (b *bed) silently(run func()) {
	b.Helper()
	before := b.proxy.Count(storetest.Write)
	run()
	if writes := b.proxy.Count(storetest.Write) - before; writes > 0 {
		b.Fatalf("got %d writes, want none", writes)
	}
}

// answer has every request whose path ends in suffix answered so. The vault answers the rest.
func (b *bed) answer(suffix string, status int, body string) {
	b.server.Handle(b.Host, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, suffix) {
			b.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
}
