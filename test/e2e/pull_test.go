package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
)

func TestAPulledValueFollowsItsStore(t *testing.T) {
	h, m := withVault(t)
	spec := func(interval string) string {
		return onePassword + "    token: {store: {name: remote, key: api, property: token, refreshInterval: " + interval + "}}"
	}
	h.Object(managed, db, spec("1s"))
	h.AwaitNotReady(managed, db, "InputMissing", "api in Store ~data/remote")
	pinned := m.put("api", `{"token":"the-first-value","value":7}`, true)
	password := string(h.AwaitSecret(db, has("token", "the-first-value")).Data["password"])
	h.Object(managed, "~data/pinned", `
spec:
  values: {api: {store: {name: remote, key: api, allProperties: true, version: "`+pinned+`"}}}
  template: {data: {both: "{{ .api.token }} {{ .api.value }}"}}`)

	m.put("api", `{"token":"the-second-value"}`, true)
	good := data{"password": password, "token": "the-second-value"}
	h.AwaitData(db, good)
	h.AwaitData("~data/pinned", data{"both": "the-first-value 7"})
	h.Delete(managed, "~data/pinned")

	// An outage keeps the Secret whole, through a restart and a deletion.
	m.Inject(storetest.Always(http.StatusServiceUnavailable, storetest.Read))
	h.AwaitNotReady(managed, db, "Stale", "value token", "503")
	h.Object(managed, db, spec("1h"))
	h.AwaitNotReady(managed, db, "Stale")
	h.WhileDown(func() { h.Delete("secret", db) })
	h.AwaitData(db, good)
	rotate(h, "rotate db -n ~data")
	equal(t, "the pulled value after a rotation", awaitChange(h, db, "password", good)["token"], "the-second-value")
	m.Inject(nil)
	h.AwaitReady(managed, db)
}

func TestUsersOfOneKeyShareItsReads(t *testing.T) {
	h, m := withVault(t)
	m.put("api", "the-first-value", false)
	before := m.Count(storetest.Read)
	for i := range 10 {
		path := fmt.Sprint("~data/user", i)
		h.Object(managed, path, "spec: {values: {token: {store: {name: remote, key: api, refreshInterval: 300d}}}}")
		h.AwaitData(path, data{"token": "the-first-value"})
	}
	equal(t, "reads", m.Count(storetest.Read)-before, 1)

	m.put("api", "the-second-value", false)
	h.Skip(301 * day)
	h.AwaitData("~data/user9", data{"token": "the-second-value"})
}

const homed = `
spec:
  values:
    password: {password: {}, home: {name: remote, key: password, refreshInterval: %s}}
    key: {sshKey: {}, home: {name: remote, key: key}}`

func TestClustersAgreeOnAHomedValue(t *testing.T) {
	forEachVendor(t, func(t *testing.T, h *harness.Harness, m *manager) {
		if !m.client.SettlesRaces() {
			h.Object(managed, db, fmt.Sprintf(homed, "1h"))
			h.AwaitNotReady(managed, db, "InvalidSpec", "choose another store")
			h.Absent(db)
			return
		}
		// Each namespace has a Store, and so a client and a reader, of its own, as a cluster would.
		namespaces := []string{"~data", "~second", "~third"}
		for _, namespace := range namespaces[1:] {
			h.Namespace(namespace)
			h.Object("secret", namespace+"/~login", m.credential)
			h.Object("store", namespace+"/remote", "spec:\n"+m.spec)
		}
		h.WhileDown(func() {
			for _, namespace := range namespaces {
				h.Object(managed, namespace+"/db", fmt.Sprintf(homed, "1h"))
			}
		})
		agreed := harness.DataOf(h.AwaitSecret(db, nil))
		for _, namespace := range namespaces {
			h.AwaitData(namespace+"/db", agreed)
			equal(t, "values ever published", len(valuesHeld(h, namespace+"/db", "password")), 1)
		}
		m.await("password", agreed["password"])

		h.WhileDown(func() {
			h.Delete("secret", db)
			h.Delete("secret", dbLedger)
		})
		h.AwaitData(db, agreed)
	}, withoutVersions)
}

func TestAHomedValueChangesAtItsHome(t *testing.T) {
	h, m := withVault(t)
	value := produced(h, fmt.Sprintf(homed, "1s"))

	state, err := m.client.Inspect(t.Context(), "password")
	must(t, err)
	must(t, m.client.Delete(t.Context(), "password", state))
	m.await("password", value["password"])

	m.put("password", "chosen-at-its-home", false)
	equal(t, "the value beside it", awaitChange(h, db, "password", value)["key.key"], value["key.key"])
	produced(h, fmt.Sprintf(homed, "1h"))
}

func TestStoresExample(t *testing.T) {
	h := harness.Stopped(t)
	m, server := newVault(t, h)
	h.Start()
	m.put("apps/~payments/provider", `{"apiKey":"the-providers-key"}`, true)
	example := strings.Replace(h.Example("stores.yaml", "payments", "shared-vault"), "https://vault.example.test", m.URL, 1)
	h.Kubectl(example, "apply", "-f", "-")
	h.AwaitNotReady("clusterstore", "~shared-vault", "StoreDenied")
	h.AwaitNotReady(managed, "~payments/app", "StoreDenied")

	h.Kubectl(strings.Replace(example, "replace-with-a-token", server.Token, 1), "apply", "-f", "-")
	h.AwaitReady("clusterstore", "~shared-vault")
	secret := harness.DataOf(h.AwaitSecret("~payments/app", has("providerKey", "the-providers-key")))
	m.await("apps/~payments/signing", secret["signingKey"])
	m.await("apps/~payments/app", fmt.Sprintf(`{"password":%q}`, secret["password"]))
	h.AwaitReady(delivery, "~payments/app")

	// Another namespace needs to be let in, and then has only its own prefix.
	h.Namespace("~data")
	pull := func(key string) {
		h.Object(managed, db, "spec: {values: {a: {store: {kind: ClusterStore, name: ~shared-vault, key: "+key+"}}}}")
	}
	pull("provider")
	h.AwaitNotReady(managed, db, "NoConsent", "allowedNamespaces")
	h.Patch("clusterstore", "~shared-vault", `{spec: {allowedNamespaces: {selector: {matchLabels: {vault: ~on}}}}}`)
	h.Settle()
	h.Patch("namespace", "~data", `{metadata: {labels: {vault: ~on}}}`)
	h.AwaitNotReady(managed, db, "InputMissing", "apps/~data/provider")
	pull("../~payments/provider")
	h.AwaitNotReady(managed, db, "InvalidSpec")
	h.Absent(db)
	h.Delete(managed, db)
}
