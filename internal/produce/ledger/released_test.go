package ledger_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/test/released"
)

func TestReleasedLedgersOpenWhole(t *testing.T) {
	released.Each(t, func(t *testing.T, release released.Release) {
		for _, secret := range release.Stored(t).Hub.Ledgers(t) {
			name, written := released.NameOf(secret), released.DataOf(t, secret)
			opened, err := ledger.Decode(sensitive.FromBytes(written))
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			encoded, err := opened.Encode()
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			rewritten := encoded.Reveal()
			released.CheckWhole(t, name, withoutKeyList(t, written["index.json"]), rewritten["index.json"])
			for key, content := range written {
				if key != "index.json" && key != "checksum" && !bytes.Equal(rewritten[key], content) {
					t.Errorf("%s: the key %s is lost or changed", name, key)
				}
			}
		}
	})
}

// withoutKeyList leaves out the sorted list of the ledger's keys, in which a new key would shift the others.
func withoutKeyList(t *testing.T, index []byte) []byte {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(index, &fields); err != nil {
		t.Fatal(err)
	}
	delete(fields, "keys")
	rest, err := json.Marshal(fields)
	if err != nil {
		t.Fatal(err)
	}
	return rest
}

func TestReleasedLedgersAreFoundByTheirOwners(t *testing.T) {
	released.Each(t, func(t *testing.T, release released.Release) {
		hub := release.Stored(t).Hub
		for _, secret := range hub.Ledgers(t) {
			found := false
			for _, object := range hub {
				ref := ledger.Ref(owned.API{Kind: object.GetKind()}.Owner(object.GetNamespace(), object.GetName()))
				found = found || ref.Namespace == secret.GetNamespace() && ref.Name == secret.GetName()
			}
			if !found {
				t.Errorf("no owner looks for its ledger in %s", released.NameOf(secret))
			}
		}
	})
}
