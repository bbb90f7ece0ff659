package vault_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

// tokenWith returns a token that has these rights and no others.
func (s server) tokenWith(t *testing.T, policy string) string {
	name := storetest.NewKey()
	s.admin(t, "sys/policies/acl/"+name, object{"policy": policy})
	return s.admin(t, "auth/token/create", object{"policies": []string{name}, "no_default_policy": true}).Auth["client_token"].(string)
}

func wantListed(t *testing.T, c store.Client, query store.Query, keys string) {
	t.Helper()
	got, err := store.List(t.Context(), c, query)
	if err != nil || strings.Join(got, ",") != keys {
		t.Errorf("under %q: got %q and %v, want %s", query.Prefix, got, err, keys)
	}
}

func TestListingFolders(t *testing.T) {
	s := start(t)
	for _, key := range []string{"top", "apps/shop", "apps/shop/db", "apps/shop/eu/db", "apps/shopping/db", "apps/web/db", "odd/a%20b%3F/db"} {
		s.admin(t, "secret/data/"+key, object{"data": object{"a": "b"}})
	}
	root := connect(t, config(s.Address, s.Token))
	for prefix, keys := range map[string]string{
		"":           "apps/shop,apps/shop/db,apps/shop/eu/db,apps/shopping/db,apps/web/db,odd/a b?/db,top",
		"apps/shop":  "apps/shop,apps/shop/db,apps/shop/eu/db,apps/shopping/db",
		"apps/shop/": "apps/shop/db,apps/shop/eu/db",
		"none/":      "",
	} {
		wantListed(t, root, store.Query{Prefix: prefix}, keys)
	}
	s.admin(t, "secret/data/my%20team/api%20key", object{"data": object{"a": "b"}})
	wantListed(t, root, store.Query{Prefix: "my team/"}, "my team/api key")
	if _, err := root.Read(t.Context(), "my team/api key", ""); err != nil {
		t.Errorf("a name with spaces: %v", err)
	}
	for _, prefix := range []string{"/", "apps/../", "apps//"} {
		_, err := store.List(t.Context(), root, store.Query{Prefix: prefix})
		want(t, err, problem.InvalidSpec)
	}

	narrow := connect(t, config(s.Address, s.tokenWith(t, `path "secret/metadata/apps/shop/*" { capabilities = ["list"] }`)))
	wantListed(t, narrow, store.Query{Prefix: "apps/shop/"}, "apps/shop/db,apps/shop/eu/db")
	wantListed(t, narrow, store.Query{Prefix: "apps/shop/e"}, "apps/shop/eu/db")
	_, err := store.List(t.Context(), narrow, store.Query{Prefix: "apps/shop"})
	wantText(t, err, "end it with a slash")
	_, err = store.List(t.Context(), narrow, store.Query{Prefix: "apps/shop/", Tags: map[string]string{"a": "b"}})
	want(t, err, problem.StoreDenied)

	// One folder that is denied fails the whole listing.
	shallow := connect(t, config(s.Address, s.tokenWith(t, `path "secret/metadata/apps/shop/" { capabilities = ["list"] }`)))
	_, err = store.List(t.Context(), shallow, store.Query{Prefix: "apps/shop/"})
	wantText(t, err, "apps/shop/eu/")
}

func TestListingsThatAreNotVaults(t *testing.T) {
	keys := func(list string) string { return fmt.Sprintf(`{"data":{"keys":[%s]}}`, list) }
	for body, reason := range map[string]problem.Reason{
		keys(`"deeper/"`):  problem.TooLarge,
		keys(`"a/", "b/"`): problem.TooLarge,
		keys(`"../"`):      problem.StoreError,
		keys(`"a/b"`):      problem.StoreError,
		`{}`:               problem.StoreError,
	} {
		client := answering(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
		if _, err := store.List(t.Context(), client, store.Query{}); !problem.Is(err, reason) {
			t.Errorf("%s: %v", body, err)
		}
	}
}
