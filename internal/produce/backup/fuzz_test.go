package backup

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/reserved"
	"keyward.dev/keyward/internal/base/sensitive"
)

// The checksum is made to fit, as anyone who can write to the store could, so that the fuzzer gets past it.
func FuzzRecord(f *testing.F) {
	f.Add("1", `{"cluster":"east","owner":"native/ManagedSecret/shop/db","writer":"w","digest":"d","slot":"a","parts":["1","2"]}`)
	f.Add("1", `{"ledger":"czNjcjN0","needsErasing":true}`)
	f.Add("2", `s3cr3t`)
	f.Add("1", `{"ledger":s3cr3t}`)
	f.Fuzz(func(t *testing.T, number, body string) {
		text := fmt.Sprintf("%s %s %s %s", reserved.RecordMarker, number, digestOf([]byte(body)), body)
		var read, again head
		if err := decodeRecord(sensitive.FromString(text), &read); err != nil {
			if strings.Contains(err.Error(), "s3cr") {
				t.Errorf("the error quotes the record: %v", err)
			}
			return
		}
		if decodeRecord(sensitive.FromString(text+" "), &again) == nil {
			t.Error("a record that does not match its checksum was read")
		}
		written := must(encodeRecord(read))
		if err := decodeRecord(written, &again); err != nil || !must(encodeRecord(again)).Equal(written) {
			t.Errorf("%+v is read back as %+v, %v", read, again, err)
		}
	})
}

// FuzzDamagedParts puts other bytes in the place of some of a stored ledger's, as a part that is stale, cut short or out of order would.
func FuzzDamagedParts(f *testing.F) {
	f.Add(uint16(0), uint16(0), []byte{})
	f.Add(uint16(4), uint16(4), []byte("time"))
	f.Add(uint16(100), uint16(9999), []byte{})
	f.Add(uint16(9999), uint16(0), []byte("more"))
	content := ledgerOf(200)
	stored := must(pack(content))
	f.Fuzz(func(t *testing.T, at, length uint16, other []byte) {
		intact := stored.compressed.Reveal()
		from, to := min(int(at), len(intact)), min(int(at)+int(length), len(intact))
		damaged := slices.Concat(intact[:from], other, intact[to:])
		read, err := unpack(damaged, stored.digest)
		if err == nil && !isSameLedger(read, content) {
			t.Error("another ledger was read than was stored")
		}
		if err != nil && bytes.Equal(damaged, intact) {
			t.Errorf("the intact ledger is refused: %v", err)
		}
	})
}
