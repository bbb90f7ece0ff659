package e2e

import (
	"fmt"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
)

func TestVaultKV1Example(t *testing.T) {
	h := harness.Stopped(t)
	m, server := newVaultKV1(t, h)
	h.Start()
	administer(t, server, "sys/auth/userpass", map[string]any{"type": "userpass"})
	administer(t, server, "sys/policies/acl/apps", map[string]any{"policy": `path "kv/apps/*" { capabilities = ["read", "create", "update", "delete"] }`})
	administer(t, server, "auth/userpass/users/keyward", map[string]any{"password": "replace-with-a-password", "token_policies": "apps"})
	m.put("apps/db", `{"password":"the-first-password"}`, true)

	example := strings.NewReplacer("https://vault.example.test", m.URL, "property: password", "property: password, refreshInterval: 1s")
	h.Kubectl(example.Replace(h.Example("vault-kv1.yaml", "billing")), "apply", "-f", "-")
	secret := harness.DataOf(h.AwaitSecret("~billing/app", has("dbPassword", "the-first-password")))
	m.await("apps/token", fmt.Sprintf(`{"token":%q}`, secret["token"]))

	// The version's ID stays the same, so only the bytes show this change.
	m.put("apps/db", `{"password":"the-second-password"}`, true)
	h.AwaitSecret("~billing/app", has("dbPassword", "the-second-password"))

	h.Delete(delivery, "~billing/app")
	h.AwaitGone(delivery, "~billing/app")
	equal(t, "whether it outlives its delivery", m.has("apps/token"), false)
	h.Delete(managed, "~billing/app")
}

func TestParameterStoreExample(t *testing.T) {
	h := harness.Stopped(t)
	m := newParameterStore(t, h)
	h.Start()
	endpoints := fmt.Sprintf("region: eu-west-1\n    endpoint: %[1]s\n    stsEndpoint: %[1]s", m.URL)
	h.Kubectl(strings.Replace(h.Example("parameter-store.yaml", "billing"), "region: eu-west-1", endpoints, 1), "apply", "-f", "-")
	h.AwaitData("~billing/pulled", harness.DataOf(h.AwaitSecret("~billing/db", nil)))
	h.AwaitReady(delivery, "~billing/db")
	equal(t, "whether the access key's own account has it", m.has("/apps/db/password"), false)

	// A key cannot complete a prefix to an ARN.
	h.Object("secret", "keyward-system/~login", m.credential)
	h.Object("clusterstore", "~confined", "spec:\n  allowedNamespaces: {names: [~billing]}\n  keyPrefix: a\n"+m.spec)
	h.AwaitReady("clusterstore", "~confined")
	reads := m.Count(storetest.Read)
	h.Object(managed, "~billing/outside", `spec: {values: {a: {store: {kind: ClusterStore, name: ~confined, key: "rn:aws:ssm:eu-west-1:123456789012:parameter/db"}}}}`)
	h.AwaitNotReady(managed, "~billing/outside", "InvalidSpec", "keyPrefix")
	equal(t, "reads", m.Count(storetest.Read), reads)
	h.Delete(managed, "~billing/outside")
}

func TestTwoSpellingsOfAKeyAreOneSecret(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start         func(*testing.T, *harness.Harness) *manager
		first, second string
	}{
		"parameter-store": {newParameterStore, "/apps/db", "apps/db"},
		"azure":           {func(t *testing.T, h *harness.Harness) *manager { m, _, _ := newAzure(t, h); return m }, "DB", "db"},
	} {
		t.Run(name, func(t *testing.T) {
			h := harness.Stopped(t)
			m := c.start(t, h).serve()
			deliver := func(source string, keys ...string) {
				var to []string
				for _, key := range keys {
					to = append(to, fmt.Sprintf("{store: {name: remote, key: %s, raw: password, deletionPolicy: Delete}}", key))
				}
				h.Object(delivery, "~data/db", fmt.Sprintf("spec: {source: {name: %s}, to: [%s]}", source, strings.Join(to, ", ")))
			}
			h.Object("secret", "~data/db", "stringData: {password: the-first-password}")
			deliver("db", c.first)
			h.AwaitReady(delivery, "~data/db")
			writes := m.Count(storetest.Write)
			deliver("db", c.second)
			h.AwaitReady(delivery, "~data/db")
			h.Settle()
			equal(t, "the writes for another spelling", m.Count(storetest.Write)-writes, 0)

			deliver("db", c.first, c.second)
			h.AwaitNotReady(delivery, "~data/db", "InvalidSpec", "same store and key")

			h.Object(managed, "~data/pulled", fmt.Sprintf("spec: {values: {password: {store: {name: remote, key: %s}}}}", c.first))
			h.AwaitReady(managed, "~data/pulled")
			deliver("pulled", c.second)
			h.AwaitNotReady(delivery, "~data/db", "Cycle")
			h.Delete(managed, "~data/pulled")
			h.Delete(delivery, "~data/db")
			h.AwaitGone(delivery, "~data/db")
			equal(t, "whether it outlives its delivery", m.has(c.first), false)
		})
	}
}
