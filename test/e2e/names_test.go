package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/compat/secretgen"
	"keyward.dev/keyward/test/harness"
)

// pushers has the annotations by which a tenant copies an object to a namespace that has not agreed.
var pushers = map[string]func(namespace string) string{
	"replicator": func(namespace string) string { return pushTo(namespace) },
	"reflector": func(namespace string) string {
		return autoReflecting("reflection-auto-namespaces", namespace)
	},
}

func forEachPusher(t *testing.T, test func(t *testing.T, h *harness.Harness, to func(string) string)) {
	t.Parallel()
	for name, to := range pushers {
		t.Run(name, func(t *testing.T) { test(t, withNamespaces(t, "~tenant"), to) })
	}
}

func TestAPushCannotTakeTheNameOfAGeneratedSecret(t *testing.T) {
	forEachPusher(t, func(t *testing.T, h *harness.Harness, to func(string) string) {
		h.Namespace("~shop", "~data")
		produced(h, onePassword)
		delivered(h, toShop)
		generated(h, "password", "~data/plain", "")
		h.Object("configmap", "~data/settings", "data: {host: db.example.test}")
		// This one has no ledger.
		h.Object(managed, "~data/host", `spec: {values: {password: {configMapKeyRef: {name: settings, key: host}}}}`)

		values := map[string]data{}
		for _, name := range []string{"db", "plain", "host"} {
			values["~data/"+name] = harness.DataOf(h.AwaitSecret("~data/"+name, nil))
			h.Object("secret", "~tenant/"+name, to("~data")+tenantValue)
		}
		deleteAll := func() {
			for path := range values {
				h.Delete("secret", path)
			}
		}
		h.Settle()
		deleteAll()
		for path, want := range values {
			h.AwaitData(path, want)
		}
		h.WhileDown(deleteAll)
		values[shopDB] = values[db]
		for path, want := range values {
			h.AwaitData(path, want)
			equal(t, "values that "+path+" has held", len(valuesHeld(h, path, "password")), 1)
		}

		// The name is free again when its owner has gone.
		h.Delete(managed, "~data/host")
		h.Delete("secret", "~data/host")
		h.AwaitData("~data/host", tenantData)
	})
}

func TestAPushCannotTakeANameThatKeywardNeeds(t *testing.T) {
	forEachPusher(t, func(_ *testing.T, h *harness.Harness, to func(string) string) {
		value := produced(h, onePassword)
		reserved := []string{"db.managedsecret.ledger", "later.password.ledger", "keyward-spare-0123456789abcdef0123"}
		for _, name := range append(reserved, "general.ledger") {
			h.Object("secret", "~tenant/"+name, to("~data")+tenantValue)
		}
		h.AwaitData("~data/general.ledger", tenantData)
		for _, name := range reserved[1:] {
			h.AwaitEvent("~tenant/"+name, "Conflict", "choose another name")
			h.Absent("~data/" + name)
		}

		h.Kubectl("", "delete", "secrets", "--all", "-n", "~data", "--wait=false")
		h.AwaitSecret(dbLedger, ofType("keyward.dev/ledger"))
		h.AwaitData(db, value)
		h.WhileDown(func() { h.Delete("secret", db) })
		h.AwaitData(db, value)
		h.Object("password", "~data/later", "")
		h.AwaitTrue("password", "~data/later", secretgen.ReconcileSucceeded)
	})
}

func TestAPushCannotStandInForKeywardsOwnObjects(t *testing.T) {
	h := harness.Alone(t, "--compat=all")
	h.Namespace("~tenant")
	h.Object("clusterstore", "vault", `spec: {vault: {address: "http://127.0.0.1:1", auth: {token: {name: vault-login, key: password}}}}`)
	h.Object(membercluster, "one", `spec: {kubeconfig: {name: one-login}}`)
	for _, name := range []string{"keyward-digest-key", "vault-login", "one-login", "registry"} {
		h.Object("secret", "~tenant/"+name, pushTo("keyward-system")+tenantValue)
	}
	h.Object("configmap", "~tenant/keyward-settings", pushTo("keyward-system")+"data: {compat: ''}")
	h.Start()
	h.AwaitData("keyward-system/registry", tenantData)
	h.Absent("keyward-system/vault-login", "keyward-system/one-login")
	h.AwaitEvent("~tenant/one-login", "Conflict", "accept-from")
	h.AwaitEvent("~tenant/keyward-digest-key", "Conflict")
	equal(t, "the settings", harness.Get[corev1.ConfigMap](h, "configmap", "keyward-system/keyward-settings").Data["compat"], "all")

	// An administrator may still have a credential delivered.
	h.Patch("namespace", "keyward-system", `{metadata: {annotations: {keyward.dev/accept-from: ~tenant}}}`)
	h.AwaitData("keyward-system/one-login", tenantData)
	h.Delete("secret", "~tenant/one-login")
	h.AwaitGone("secret", "keyward-system/one-login")
}

// The first release let a push take these names, so an upgrade can find them taken.
func TestAnOwnerTakesItsNamesBackFromCopies(t *testing.T) {
	h := withNamespaces(t, "~tenant")
	values := map[string]data{}
	for _, name := range []string{"db", "other"} {
		h.Object(managed, "~data/"+name, onePassword)
		values[name] = harness.DataOf(h.AwaitSecret("~data/"+name, nil))
	}
	h.WhileDown(func() {
		for _, name := range []string{"db", "other.managedsecret.ledger"} {
			mark := fmt.Sprintf(`{"format":1,"on":"~data/%s","owner":{"dialect":"replicator","kind":"Secret","namespace":"~tenant","name":%[1]q},`+
				`"sources":[{"kind":"Secret","namespace":"~tenant","name":%[1]q}],"keys":["password"]}`, name)
			h.Delete("secret", "~data/"+name)
			h.Object("secret", "~tenant/"+name, pushTo("~data")+tenantValue)
			h.Object("secret", "~data/"+name, annotations("keyward.dev/", "delivered", mark)+tenantValue)
		}
	})
	for name, want := range values {
		h.AwaitData("~data/"+name, want)
		h.AwaitSecret("~data/"+name+".managedsecret.ledger", ofType("keyward.dev/ledger"))
		h.AwaitReady(managed, "~data/"+name)
	}
}

func TestACopyGoesWithItsSourceThoughADialectLacksItsCRDs(t *testing.T) {
	h := harness.Alone(t, "--compat=replicator")
	h.Start("--compat=replicator,secretgen")
	h.Namespace("~data")
	h.Namespace("~shop")
	h.Object("secret", db, pushTo("~shop")+firstValue)
	h.AwaitData(shopDB, first)
	h.Delete("secret", db)
	h.AwaitGone("secret", shopDB)
}

func TestAPushDoesNotReplaceACopyThatWasAgreedTo(t *testing.T) {
	forEachPusher(t, func(t *testing.T, h *harness.Harness, to func(string) string) {
		// The tenant's Secret is the older rival, as one of the same second would be by its name.
		h.Object("secret", "~tenant/db", tenantValue)
		h.Namespace("~shop", "~data")
		setSource(h, first)
		delivered(h, toShop)
		h.Object("secret", "~tenant/db", to("~shop")+tenantValue)
		h.AwaitEvent("~tenant/db", "Conflict")

		h.Delete("secret", shopDB)
		h.AwaitData(shopDB, first)
		h.WhileDown(func() { h.Delete("secret", shopDB) })
		h.AwaitData(shopDB, first)
		equal(t, "values that the copy has held", len(valuesHeld(h, shopDB, "password")), 1)
	})
}

func TestTheLastCopyOfAValueIsNotDeletedForItsName(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop+"  deletionPolicy: Retain")
	h.Delete(delivery, db)
	h.Delete("secret", db)
	h.Settle()

	// It has been restored from a backup that lacked its Secrets.
	h.Object(managed, shopDB, annotations("keyward.dev/", "published", "~shop/db: password")+strings.TrimPrefix(onePassword, "\n")+"  adopt: true")
	h.AwaitReady(managed, shopDB)
	equal(t, "data", harness.DataOf(h.Secret(shopDB)), first)
}

func TestARetainedLedgerKeepsItsNameFromAPush(t *testing.T) {
	h := withNamespaces(t, "~tenant")
	value := produced(h, onePassword)
	h.Object("secret", "~tenant/db", pushTo("~data")+tenantValue)
	h.Delete(managed, db)
	h.Settle()
	h.Delete("secret", db)
	h.AwaitEvent("~tenant/db", "Conflict", "ledger")
	equal(t, "data", produced(h, onePassword), value)
	// The sender hears of the new cause at its next attempt, which must come before the closing checks.
	h.AwaitEvent("~tenant/db", "Conflict", "generates it")
}
