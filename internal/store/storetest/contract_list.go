package storetest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// severalPages is more than the pages of most services hold.
const severalPages = 30

func listing(t *trial) {
	prefix := t.key + "-"
	var keys []string
	for i := range severalPages {
		t.key = fmt.Sprintf("%s%02d", prefix, i)
		t.foreign("theirs")
		keys = append(keys, t.key)
	}
	// Some services match a filter anywhere in a name.
	t.key = "not-" + prefix + "00"
	t.foreign("theirs")

	t.silently(func() {
		t.wantListed(store.Query{Prefix: prefix}, keys...)
		t.wantListed(store.Query{Prefix: prefix + "1"}, keys[10:20]...)
		t.wantListed(store.Query{Prefix: prefix + "none"})
		t.wantListed(store.Query{Prefix: prefix, MatchesKey: func(key string) bool { return strings.HasSuffix(key, "7") }}, keys[7], keys[17], keys[27])
	})

	if t.SetTags != nil {
		t.SetTags(t.T, keys[1], map[string]string{"team": "shop", "stage": "live"})
		t.SetTags(t.T, keys[2], map[string]string{"team": "shop"})
		t.SetTags(t.T, keys[3], map[string]string{"team": "shopping", "stage": "shop"})
		t.wantListed(store.Query{Prefix: prefix, Tags: map[string]string{"team": "shop"}}, keys[1], keys[2])
		t.wantListed(store.Query{Prefix: prefix, Tags: map[string]string{"team": "shop", "stage": "live"}}, keys[1])
	}

	// What Keyward keeps beside a secret of its own is no secret to be found.
	t.key = prefix + "ours"
	t.publish(t.publication("A"), true)
	t.wantListed(store.Query{Prefix: t.key}, t.key)
	t.must(Withdraw(t.Context(), t.client, t.key, owner))
	t.wantListed(store.Query{Prefix: t.key})

	t.proxy.Inject(Always(http.StatusForbidden, Read, Inspect))
	t.wantProblem(errorOf(store.List(t.Context(), t.client, store.Query{Prefix: prefix})), problem.StoreDenied)
}

func (t *trial) wantListed(query store.Query, want ...string) {
	t.Helper()
	got, err := store.List(t.Context(), t.client, query)
	t.must(err)
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}
