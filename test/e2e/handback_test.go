package e2e

import "testing"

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
