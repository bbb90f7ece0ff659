package ledger

import (
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
)

// The checksum is made to fit, as anyone who can edit a ledger could, so that
// the fuzzer gets past it.
func FuzzDecode(f *testing.F) {
	f.Add(`{"format":1,"keys":["key","r1.value.a"],"entries":{"a":{"current":{"revision":1}}}}`, "r1.value.a")
	f.Add(`{"format":1,"keys":["key","verbatim.0"],"verbatim":{},"verbatimKeys":["k"]}`, "verbatim.0")
	f.Add(`{"format":1,"keys":["key","salted.a"],"entries":{"a":null}}`, "salted.a")
	f.Fuzz(func(t *testing.T, index, key string) {
		data := sensitive.Data{key: sensitive.FromString("content"), keyKey: sensitive.FromString("k")}
		data[indexKey] = sensitive.FromString(index)
		data[checksumKey] = checksum(data)
		l, err := Decode(data)
		if err != nil {
			return
		}
		encoded, err := l.Clone().Encode()
		if err != nil {
			return // a time out of range
		}
		if _, err := Decode(encoded); err != nil {
			t.Errorf("what was read cannot be written and read again: %v", err)
		}
	})
}
