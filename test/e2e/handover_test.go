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

func TestAWholeCopyLeavesNothingToAnInvitedSuccessor(t *testing.T) {
	h := withShop(t)
	h.Object("secret", db, "stringData: {password: the-first-value, admin: not-for-the-shop}")
	h.Object("secretexport", db, "spec: {toNamespace: ~shop}")
	h.Object("secretimport", shopDB, "spec: {fromNamespace: ~data}")
	h.AwaitSecret(shopDB, nil)
	h.Patch("secret", shopDB, `{metadata: {annotations: {keyward.dev/fill-from: ~data/db}}}`)
	h.Object(delivery, db, toShop+"  keys: {include: [password]}")
	h.AwaitNotReady(delivery, db, "Conflict")

	h.Delete("secretexport", db)
	h.AwaitData(shopDB, first)
}

func TestACopyWithOnlyOurKeysPassesToAnImportInPlace(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop)
	h.Object("secretexport", db, "spec: {toNamespace: ~shop}")
	h.Object("secretimport", shopDB, "spec: {fromNamespace: ~data}")
	h.AwaitTrue("secretimport", shopDB, secretgen.ReconcileFailed)
	before := h.Secret(shopDB)

	h.Delete(delivery, db)
	h.AwaitTrue("secretimport", shopDB, secretgen.ReconcileSucceeded)
	equal(t, "UID", h.Secret(shopDB).UID, before.UID)
}

func TestAPushLeavesAloneASecretThatWasTakenBack(t *testing.T) {
	h := withShop(t)
	h.Object("secret", shopDB, annotations("keyward.dev/", "fill-from", "~data/db"))
	h.Object("secret", db, pushTo("~shop")+firstValue)
	h.AwaitData(shopDB, first)

	h.Patch("secret", shopDB, `{metadata: {annotations: {keyward.dev/fill-from: null}}}`)
	h.Settle()
	own := h.Secret(shopDB)
	h.Object("secret", db, pushTo("~shop")+secondValue)
	h.Untouched(own)
	h.Object("secret", db, secondValue)
	h.Untouched(own)
}

func TestAKeyThatWasTakenBackIsNotTheNextPushsToRemove(t *testing.T) {
	h := withShop(t)
	h.Namespace("~other")
	h.Object("secret", shopDB, annotations("keyward.dev/", "fill-from", "~data/db"))
	h.Object("secret", db, pushTo("~shop")+firstValue)
	h.AwaitData(shopDB, first)
	h.Patch("secret", shopDB, `{metadata: {annotations: {keyward.dev/fill-from: null}}, stringData: {password: my-own-value}}`)
	h.Settle()

	h.Object("secret", "~other/db", pushTo("~shop")+"stringData: {token: the-others-token}")
	h.Patch("secret", shopDB, `{metadata: {annotations: {keyward.dev/fill-from: ~other/db}}}`)
	h.AwaitData(shopDB, data{"password": "my-own-value", "token": "the-others-token"})
}
