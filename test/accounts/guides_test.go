package accounts

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

var exampleAddress = regexp.MustCompile(`\w+\.example\.test:\d+`)

// followGuides applies the manifest with which each database's guide begins, and logs in with the result.
// It is a part of another test, because the servers are slow to start.
func followGuides(h *harness.Harness, databases []*testbed.Database) {
	h.T.Helper()
	guides := map[testbed.DatabaseKind]string{testbed.PostgreSQL: "postgres", testbed.MySQL: "mysql", testbed.MariaDB: "mysql", testbed.Valkey: "redis"}
	for _, db := range databases {
		guide, namespace := guides[db.Kind()], "~"+string(db.Kind())
		page, err := os.ReadFile(harness.Path("docs/guides/databases/" + guide + ".md"))
		must(h.T, err)
		manifest := strings.TrimPrefix(strings.Split(string(page), "```")[1], "yaml")
		manifest = strings.ReplaceAll(manifest, "namespace: shop", "namespace: "+namespace)

		must(h.T, db.CreateAccount(h.T.Context(), "orders", ""))
		h.Namespace(namespace)
		h.Object("secret", namespace+"/"+guide+"-admin",
			fmt.Sprintf("stringData: {username: %s, password: %s, ca.crt: %q}", testbed.DatabaseAdmin, db.AdminPassword, db.CA))
		h.Apply(exampleAddress.ReplaceAllString(manifest, db.Address))
		h.AwaitReady(managed, namespace+"/orders-"+guide)
		must(h.T, publishedLogin(h, namespace+"/orders-"+guide).logIn(db))
	}
}
