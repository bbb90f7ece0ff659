package storetest

import (
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

const (
	owner = "cluster-1/Delivery:data/db_1.x"
	rival = "cluster-2/Delivery:data/db_1.x"
)

// trial is one test, with a key and a proxy of its own.
type trial struct {
	*testing.T
	Subject
	proxy  *Proxy
	client store.Writer
	key    string
}

func (s Subject) begin(t *testing.T) *trial {
	proxy := NewProxy(t, s.Upstream)
	return &trial{t, s, proxy, s.Connect(t, proxy.URL), NewKey()}
}

func (t *trial) sub(name string, run func(*trial)) {
	t.Run(name, func(inner *testing.T) { run(t.begin(inner)) })
}

// NewKey returns an unused key that every store accepts.
func NewKey() string { return "key-" + strings.ToLower(rand.Text()) }

// Raw returns text as a raw payload.
func Raw(text string) store.Payload { return store.Payload{Bytes: sensitive.FromString(text)} }

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) wantError(err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func (t *trial) wantProblem(err error, want problem.Reason) {
	t.Helper()
	if !problem.Is(err, want) || errors.Is(err, store.ErrNotFound) {
		t.Fatalf("got %v, want the problem %s", err, want)
	}
	if strings.Contains(err.Error(), Canary) || strings.Contains(err.Error(), strings.TrimPrefix(t.proxy.URL, "http://")) {
		t.Fatalf("the error quotes a response or a port: %v", err)
	}
}

func (t *trial) publication(text string) store.Publication {
	return store.Publication{Key: t.key, Owner: owner, Payload: Raw(text)}
}

func (t *trial) publish(p store.Publication, wantAdded bool) string {
	t.Helper()
	published, err := store.Publish(t.Context(), t.client, p)
	t.must(err)
	if published.Added != wantAdded || published.Version == "" {
		t.Fatalf("got %+v, want Added: %v", published, wantAdded)
	}
	return published.Version
}

func (t *trial) inspect() store.State {
	t.Helper()
	state, err := t.client.Inspect(t.Context(), t.key)
	t.must(err)
	return state
}

// write adds a version as someone else would.
func (t *trial) write(text string) string {
	t.Helper()
	version, err := t.client.Append(t.Context(), t.key, t.inspect(), Raw(text))
	t.must(err)
	return version
}

// foreign makes a secret that is not Keyward's.
func (t *trial) foreign(text string) string {
	t.Helper()
	if creator, createsEmpty := t.client.(store.Creator); createsEmpty {
		t.must(creator.Create(t.Context(), t.key, store.Record{}))
		return t.write(text)
	}
	version, err := t.client.Append(t.Context(), t.key, store.State{}, Raw(text))
	t.must(err)
	return version
}

// create makes a secret with a record, and with a version only if the service needs one.
func (t *trial) create(record store.Record) error {
	if creator, createsEmpty := t.client.(store.Creator); createsEmpty {
		return creator.Create(t.Context(), t.key, record)
	}
	return errorOf(t.client.Append(t.Context(), t.key, store.State{Record: record}, Raw("initial")))
}

// createEmpty makes a secret with no version, or skips the rest of the test.
func (t *trial) createEmpty(record store.Record) {
	t.Helper()
	if _, createsEmpty := t.client.(store.Creator); !createsEmpty {
		t.Skip("every secret of the service has a version")
	}
	t.must(t.create(record))
}

func (t *trial) canRetire() bool {
	_, can := t.client.(store.Retirer)
	return can
}

func (t *trial) wantValue(version, want string) {
	t.Helper()
	v, err := t.client.Read(t.Context(), t.key, version)
	t.must(err)
	if got := string(v.Payload.Bytes.Reveal()); got != want {
		t.Fatalf("version %q holds %q, want %q", version, got, want)
	}
}

// wantFormerValue checks a version that may have been replaced, where the service keeps those.
func (t *trial) wantFormerValue(version, want string) {
	t.Helper()
	if !t.NoHistory {
		t.wantValue(version, want)
	}
}

func (t *trial) wantUnreadable(version string) {
	t.Helper()
	_, err := t.client.Read(t.Context(), t.key, version)
	t.wantError(err, store.ErrUnreadable)
}

// wantNth checks a version's number, where the service counts them.
func (t *trial) wantNth(version string, want int) {
	t.Helper()
	if n, err := strconv.Atoi(version); err == nil && n != want {
		t.Fatalf("got version %d, want %d", n, want)
	}
}

func (t *trial) silently(run func()) {
	t.Helper()
	before := t.proxy.Count(Write)
	run()
	if writes := t.proxy.Count(Write) - before; writes > 0 {
		t.Fatalf("got %d writes, want none", writes)
	}
}
