package gcp

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
)

func TestListingPages(t *testing.T) {
	server, c := emulated(t)
	for i := range 600 {
		server.PutSecret(gcptest.Name(project, fmt.Sprint("small-", i)), func(*pb.Secret) {})
	}
	server.PutSecret(gcptest.Name(project, "SMALL-0"), func(*pb.Secret) {})
	for i := range 30 {
		annotate(server, fmt.Sprint("large-", i), "notes", strings.Repeat("a", 16_000))
	}
	for prefix, want := range map[string]int{"small-": 600, "large-": 30, "SMALL": 1} {
		keys, err := store.List(t.Context(), c, store.Query{Prefix: prefix})
		ok(t, err)
		equal(t, prefix, len(keys), want)
	}
}

func TestAQueryStaysTextInTheFilter(t *testing.T) {
	equal(t, "the filter", filterFor(store.Query{Prefix: "-a", Tags: map[string]string{"a": "b OR name:c", "b": "NOT", "team": "shop"}}), "labels.team=shop")
	_, c := emulated(t)
	_, err := store.List(t.Context(), c, store.Query{Prefix: "apps/"})
	wantProblem(t, err, problem.Stalled, problem.InvalidSpec)
}

func TestListingsThatAreNotGoogles(t *testing.T) {
	for body, want := range map[string]problem.Reason{
		`{"nextPageToken":"more"}`: problem.TooLarge,
		`{"secrets":[{}]}`:         problem.StoreError,
		`<html>`:                   problem.StoreError,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
		if _, err := store.List(t.Context(), connect(t, server.URL), store.Query{}); !problem.Is(err, want) {
			t.Errorf("%s: %v", body, err)
		}
		server.Close()
	}
}
