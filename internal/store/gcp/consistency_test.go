package gcp

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
	"keyward.dev/keyward/internal/store/storetest"
)

func lagging(t *testing.T) (*gcptest.Server, *Client) {
	server, c := emulated(t)
	server.PutVersion(name, []byte("A"))
	ok(t, publish(t, c, store.Publication{Payload: payload("A"), Adopt: true}))
	server.LagLatest(true)
	server.LagVersions(true)
	return server, c
}

func publish(t *testing.T, c *Client, p store.Publication) error {
	p.Key, p.Owner = key, "us"
	_, err := store.Publish(t.Context(), c, p)
	return err
}

func values(server *gcptest.Server) string {
	var all []string
	for _, v := range server.Versions(name) {
		all = append(all, fmt.Sprintf("%s %s", v.Data, v.State))
	}
	return strings.Join(all, ", ")
}

func TestALostReplyBehindLaggingMetadata(t *testing.T) {
	for next, want := range map[string]string{"B": "A ENABLED, B ENABLED", "A": "A ENABLED, B ENABLED, A ENABLED"} {
		t.Run("then "+next, func(t *testing.T) {
			server, c := lagging(t)
			proxy := storetest.NewProxy(t, server.URL)
			proxy.Inject(storetest.Nth(1, storetest.Write, storetest.DropReply))
			wantProblem(t, publish(t, connect(t, proxy.URL), store.Publication{Payload: payload("B"), Last: "1"}), problem.Transient, problem.StoreError)
			ok(t, publish(t, c, store.Publication{Payload: payload(next), Last: "1"}))
			equal(t, "versions", values(server), want)
		})
	}
}

func TestAVersionWhoseMetadataLagsIsNotAbsent(t *testing.T) {
	server, c := lagging(t)
	ok(t, publish(t, c, store.Publication{Payload: payload("B"), Keep: 1}))
	if _, err := c.DescribeVersion(t.Context(), key, "2"); !problem.IsTransient(err) || errors.Is(err, store.ErrNotFound) {
		t.Errorf("describing: %v", err)
	}
	wantProblem(t, publish(t, c, store.Publication{Payload: payload("C"), Keep: 1}), problem.Transient, problem.StoreError)
	server.LagVersions(false)
	ok(t, publish(t, c, store.Publication{Payload: payload("C"), Keep: 1}))
	equal(t, "versions", values(server), "A ENABLED, B DISABLED, C ENABLED")
}

func TestRestartingManyPublicationsStaysWithinTheQuota(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes thousands of calls")
	}
	server, c := emulated(t)
	publishAll := func() {
		for i := range 500 {
			_, err := store.Publish(t.Context(), c, store.Publication{Key: fmt.Sprint("key-", i), Owner: "us", Payload: payload("A")})
			ok(t, err)
		}
	}
	publishAll()
	server.LimitMetadataReads(600)
	writes := server.Writes()
	publishAll()
	equal(t, "writes", server.Writes(), writes)
}

func TestMetadataServesWhereVersionsCannotBeAccessed(t *testing.T) {
	server, c := emulated(t)
	server.PutVersion(name, []byte("A"))
	server.DenyReads()
	state, err := c.Inspect(t.Context(), key)
	ok(t, err)
	equal(t, "current", state.Current, "1")
	_, err = c.DescribeVersion(t.Context(), key, "2")
	wantIs(t, err, store.ErrNotFound)
	ok(t, c.Delete(t.Context(), key, state))
}

func TestAKMSKeyCanBeChanged(t *testing.T) {
	const ring = "projects/shop/locations/global/keyRings/ring/cryptoKeys/"
	for kind, with := range map[string]func(keyName string) *Replication{
		"automatic": func(keyName string) *Replication { return &Replication{KMSKey: keyName} },
		"user-managed": func(keyName string) *Replication {
			return &Replication{Replicas: []Replica{{"us-east1", keyName}, {"europe-west1", keyName}}}
		},
	} {
		t.Run(kind, func(t *testing.T) {
			server, c := emulated(t)
			for _, keyName := range []string{"", ring + "first", ring + "second"} {
				got := settle(t, server, c, SecretSpec{Replication: with(keyName)}, 1)
				equal(t, "replication", replicationOf(got.Replication).String(), with(keyName).String())
			}
			_, err := c.EnsureSecret(t.Context(), key, SecretSpec{Replication: with("")})
			wantProblem(t, err, problem.Stalled, problem.Immutable)
			_, err = c.EnsureSecret(t.Context(), key, SecretSpec{Replication: &Replication{Replicas: []Replica{{Location: "asia-east1"}}}})
			wantProblem(t, err, problem.Stalled, problem.Immutable)
		})
	}
}

func TestSettingsOfALaterFormatAreLeftAlone(t *testing.T) {
	for annotation, text := range map[string]string{"keyward-format": "2", "keyward-managed": `{"format":2,"labels":{"a":1}}`} {
		server, c := emulated(t)
		annotate(server, key, annotation, text)
		_, err := c.EnsureSecret(t.Context(), key, SecretSpec{Labels: pairs{"tier": "gold"}})
		wantProblem(t, err, problem.Transient, problem.LaterFormat)
		state, err := c.Inspect(t.Context(), key)
		ok(t, err)
		wantProblem(t, c.Delete(t.Context(), key, state), problem.Transient, problem.LaterFormat)
		equal(t, "writes", server.Writes(), 0)
	}
}

func TestRefusalsAreCounted(t *testing.T) {
	for status, want := range map[string]string{failedPrecondition: "map[ok:1]", invalidArgument: "map[error:1]"} {
		server, c := emulated(t)
		server.Fail(gcptest.Failure{Code: http.StatusBadRequest, Status: status})
		equal(t, status, fmt.Sprint(storetest.CountedAs("gcp", func() { _ = c.Check(t.Context()) })), want)
	}
}
