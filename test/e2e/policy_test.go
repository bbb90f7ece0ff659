package e2e

import "testing"

func TestAChangeToDeleteCountsWhileTheSourceIsMissing(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop+"  deletionPolicy: Retain")
	h.Delete("secret", db)
	h.AwaitNotReady(delivery, db, "SourceMissing")
	h.Object(delivery, db, toShop+"  deletionPolicy: Delete")
	h.AwaitNotReady(delivery, db, "SourceMissing")

	h.Delete(delivery, db)
	h.Absent(shopDB)
}
