package retention

import (
	"slices"
	"testing"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

func FuzzRecord(f *testing.F) {
	f.Add(`{"format":1,"owner":{"dialect":"native","kind":"SecretDelivery","namespace":"data","name":"db"},"since":"2026-01-02T03:04:05Z","retain":true,"members":["east"]}`)
	f.Add(`{"format":1,"owner":{"dialect":"native","kind":"SecretDelivery","namespace":"other","name":"db"}}`)
	f.Add(`{"format":2}`)
	owner := owned.API{Dialect: "native", Kind: "SecretDelivery"}.Owner("data", "db")
	read := func(text string) *record {
		return recordIn(&kube.Meta{Ref: refOf("keyward-system", owner), Annotations: map[string]string{annotation: text}})
	}
	f.Fuzz(func(t *testing.T, text string) {
		stored := read(text)
		if stored == nil {
			return
		}
		if stored.Owner.String() != owner.String() {
			t.Errorf("the record of %s counts for %s", stored.Owner, owner)
		}
		encoded, err := stored.encode()
		if err != nil {
			return // Its time is out of range in UTC.
		}
		if again := read(encoded); again == nil || again.Retain != stored.Retain || !slices.Equal(again.Members, stored.Members) {
			t.Errorf("%+v is read back as %+v", stored, again)
		}
	})
}
