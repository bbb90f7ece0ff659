package store_test

import (
	"testing"

	"keyward.dev/keyward/internal/store"
)

func TestOnlyAFormerOwnerMayRestoreASecret(t *testing.T) {
	shared := func(list string) store.Record { return store.Record{Owner: "properties.created", Versions: list} }
	for name, c := range map[string]struct {
		record, deleted store.Record
		want            bool
	}{
		"the sole owner":            {store.Record{Owner: "a"}, store.Record{Owner: "a", Versions: "1-3"}, true},
		"another owner":             {store.Record{Owner: "b"}, store.Record{Owner: "a"}, false},
		"no record":                 {store.Record{}, store.Record{}, false},
		"the owner of a property":   {shared("B.CCCCCC"), shared("A.AAAAAA_B.BBBBBB"), true},
		"a newcomer":                {shared("B.AAAAAA"), shared("A.AAAAAA"), false},
		"a secret that others made": {shared("A.AAAAAA"), store.Record{Owner: "properties", Versions: "A.AAAAAA"}, false},
	} {
		if got := c.record.MayRestore(c.deleted); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
