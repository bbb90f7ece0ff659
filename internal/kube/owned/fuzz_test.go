package owned_test

import (
	"testing"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

func FuzzMark(f *testing.F) {
	f.Add(`{"format":1,"on":"shop/db","owner":{"dialect":"native","kind":"SecretDelivery","namespace":"data","name":"db"},"since":"2026-01-02T03:04:05Z","keys":["a"],"changed":{"*":5},"retain":true}`)
	f.Add(`{"format":1,"on":"shop/db","whole":true,"sources":[{"kind":"Secret","namespace":"data","name":"db"}],"ledger":"L","edition":3}`)
	f.Add(`{"format":1,"on":"other/db"}`)
	f.Add(`{"format":2,"on":"shop/db","keys":7}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, text string) {
		ref := kube.SecretRef("shop", "db")
		meta := &kube.Meta{Ref: ref, Annotations: map[string]string{string(owned.Delivered): text}}
		mark, later := owned.Delivered.Read(meta), owned.CheckFormat(meta)
		if mark == nil {
			return
		}
		if later != nil {
			t.Errorf("a mark was read although %v", later)
		}
		if owned.Parse(kube.SecretRef("other", "db"), text) != nil {
			t.Error("the mark counts on another object too")
		}
		encoded, err := mark.Encode(ref)
		if err != nil {
			return // It is too large, or its time is out of range in UTC.
		}
		again := owned.Parse(ref, encoded)
		if again == nil {
			t.Fatalf("%s cannot be read back", encoded)
		}
		if twice, _ := again.Encode(ref); twice != encoded || again.Owner != mark.Owner || !again.Since.Equal(mark.Since) {
			t.Errorf("%s is read back as %s", encoded, twice)
		}
	})
}
