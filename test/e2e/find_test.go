package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
)

// refresh runs that command, which must succeed, and returns what it printed.
func refresh(h *harness.Harness, arguments string) string {
	h.T.Helper()
	output, err := h.Keyward(strings.Fields("refresh --timeout=1m " + arguments)...)
	if err != nil {
		h.T.Fatalf("keyward refresh %s: %v\n%s", arguments, err, output)
	}
	return output
}

func TestFindExample(t *testing.T) {
	const app, folder = "~webshop/app", "apps/~webshop/settings/"
	h := harness.Stopped(t)
	m, server := newVault(t, h)
	h.Start()
	m.put("apps/~webshop/config", `{"db":{"primary":{"password":"the-nested-password"}}}`, true)
	m.put(folder+"api-key", "the-first-value", false)
	m.put(folder+"smtp/password", "the-mail-password", false)
	m.put("apps/another/settings/theirs", "not-for-this-namespace", false)
	example := strings.NewReplacer("https://vault.example.test", m.URL, "replace-with-a-token", server.Token)
	h.Kubectl(example.Replace(h.Example("find.yaml", "webshop", "team-vault")), "apply", "-f", "-")
	want := data{"password": "the-nested-password", "api-key": "the-first-value", "smtp_password": "the-mail-password"}
	h.AwaitData(app, want)
	h.AwaitReady(managed, app)
	equal(t, "the versions", fmt.Sprint(harness.Get[v1alpha1.ManagedSecret](h, managed, app).Status.RemoteValues),
		"[{password 1 0 []} {settings  2 [{settings/api-key 1} {settings/smtp/password 1}]}]")

	// Vault goes on listing a secret that is soft-deleted.
	must(t, m.client.(store.Retirer).Retire(t.Context(), h.Name(folder+"api-key"), "1", false))
	m.put("apps/~webshop/config", `{"db":{"primary":{"password":"the-next-password"}}}`, true)
	if got := refresh(h, "app -n ~webshop"); !strings.HasPrefix(got, "managedsecret/app refreshed\n  password  version 2") || !strings.HasSuffix(got, "  settings  1 found\n") {
		t.Errorf("the report is:\n%s", got)
	}
	want = data{"password": "the-next-password", "smtp_password": "the-mail-password"}
	equal(t, "the Secret", harness.DataOf(h.Secret(app)), want)

	m.put("apps/~webshop/config", `{"db":{"primary":{"passwd":"the-misnamed-password"}}}`, true)
	refused(h, "refresh app -n ~webshop", `"db.primary" has "passwd"`)
	m.put("apps/~webshop/config", `{"db":{"primary":{"password":"the-next-password"}}}`, true)
	m.put(folder+"smtp_password", "a-rival-for-the-key", false)
	refused(h, "refresh app -n ~webshop", `would both have the key "smtp_password"`)
	equal(t, "the Secret", harness.DataOf(h.Secret(app)), want)

	h.Patch(managed, app, `{spec: {values: {settings: {store: {rename: [{from: /, to: .}]}}}}}`)
	h.AwaitSecret(app, has("smtp.password", "the-mail-password"))
	h.Object(delivery, app, "spec: {source: {name: app}, to: [{store: {kind: ClusterStore, name: ~team-vault, key: settings/all}}]}")
	h.AwaitNotReady(delivery, app, "Cycle")

	h.Object(managed, "~webshop/escape", "spec: {values: {all: {store: {kind: ClusterStore, name: ~team-vault, find: {prefix: ../another/}}}}}")
	h.AwaitNotReady(managed, "~webshop/escape", "")
	h.Absent("~webshop/escape")
	h.Delete(managed, "~webshop/escape")
}

func TestFindAtEachVendor(t *testing.T) {
	forEachVendor(t, func(t *testing.T, h *harness.Harness, m *manager) {
		m.put("shop-db-user", "dGhlLWZpcnN0LXZhbHVl", false)
		m.put("shop-mail", "not-chosen-by-the-pattern", false)
		m.put("bank-db-user", "not-under-the-prefix", false)
		got := produced(h, "spec: {values: {all: {store: {name: remote, find: {prefix: shop-, pattern: -db-}, decode: Base64}}}}")
		equal(t, "the Secret", got, data{"db-user": "the-first-value"})
	})
}

func TestARefreshIsAnsweredOnce(t *testing.T) {
	h, m := withVault(t)
	m.put("api", "the-first-value", false)
	produced(h, "spec: {values: {token: {store: {name: remote, key: api, refreshInterval: 300d}}}}")

	m.put("api", "the-second-value", false)
	h.WhileDown(func() { h.Patch(managed, db, `{metadata: {annotations: {keyward.dev/refresh: from-git}}}`) })
	h.AwaitData(db, data{"token": "the-second-value"})
	m.put("api", "the-third-value", false)
	reads := m.Count(storetest.Read)
	h.WhileDown(func() {})
	h.Settle()
	equal(t, "the reads after a restart", m.Count(storetest.Read)-reads, 0)
	equal(t, "the answers", harness.Get[v1alpha1.ManagedSecret](h, managed, db).Status.Refreshes, []v1alpha1.RefreshStatus{{Token: "from-git"}})

	var report struct {
		Result string
		Values []struct{ Name, Version, PreviousVersion string }
	}
	must(t, json.Unmarshal([]byte(refresh(h, "managedsecret/db -n ~data -o json")), &report))
	equal(t, "the report", fmt.Sprint(report), "{Refreshed [{token 3 2}]}")

	m.Inject(storetest.Always(http.StatusServiceUnavailable, storetest.Read))
	refused(h, "refresh db -n ~data", "503")
	// A value that was stale is read as soon as Keyward is back, and so is one whose credential has changed.
	h.Crash()
	m.Inject(nil)
	h.Start()
	h.AwaitReady(managed, db)
	h.WhileDown(func() {
		m.put("api", "the-fourth-value", false)
		h.Patch("secret", "~data/~login", `{stringData: {note: edited}}`)
	})
	h.AwaitData(db, data{"token": "the-fourth-value"})

	h.Object(managed, "~data/plain", onePassword)
	refused(h, "refresh plain -n ~data", "has no value with store or home")
}
