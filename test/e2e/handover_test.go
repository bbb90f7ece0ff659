package e2e

import (
	"testing"

	"keyward.dev/keyward/api/compat/secretgen"
)

func TestAWholeCopyDoesNotTakeOverOthersKeys(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop)
	h.Patch("secret", shopDB, `{stringData: {own: stays}}`)
	h.Object("secretexport", db, "spec: {toNamespace: ~shop}")
	h.Object("secretimport", shopDB, "spec: {fromNamespace: ~data}")
	h.Settle()

	h.Object(delivery, db, "spec: {source: {name: db}, to: [{namespaces: {names: [~nobody-*]}}]}")
	h.AwaitData(shopDB, data{"own": "stays"})
	h.AwaitTrue("secretimport", shopDB, secretgen.ReconcileFailed, "is not a copy made for")
	h.Delete("secret", shopDB)
	h.AwaitData(shopDB, first)
}

func TestAWholeCopyLeavesNothingToItsSuccessor(t *testing.T) {
	h := withShop(t)
	const values = "stringData: {password: the-first-value, admin: not-for-the-shop}"
	h.Object("secret", db, autoReflecting("reflection-auto-namespaces", "~shop")+values)
	h.AwaitSecret(shopDB, nil)
	h.Object(delivery, db, toShop+"  keys: {include: [password]}")
	h.AwaitNotReady(delivery, db, "Conflict")

	h.Object("secret", db, values)
	equal(t, "Reflector's annotation", h.AwaitData(shopDB, first).Annotations[reflector+"auto-reflects"], "")
	h.AwaitReady(delivery, db)
}

func TestACopyHandedOverToAPushTakesItsType(t *testing.T) {
	h := withShop(t)
	h.Object("secret", "~data/other", "type: example.test/other\n"+secondValue)
	delivered(h, "spec: {source: {name: other}, to: [{namespaces: {names: [~shop]}, name: db}]}")
	h.Object("secret", db, pushTo("~shop")+firstValue)
	h.AwaitEvent(db, "Conflict")

	h.Delete(delivery, db)
	equal(t, "type", h.AwaitData(shopDB, first).Type, "Opaque")
}
