package templates

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"testing"
)

func FuzzPKCS12(f *testing.F) {
	key := der([]any{0, pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{1, 3, 101, 112}}, der(make([]byte, 32))})
	visible := plainSafe(keyBags(1, key))
	for _, safes := range [][]asn1.RawValue{{visible}, {lockedSafe(1, nil), visible}, {visible, lockedSafe(1, keyBags(endless, key))}} {
		f.Add(der(pfx{3, contentInfo{oidData, explicit(der(safes))}, macData{}}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := inspectPKCS12(data)
		// A file that admits to much work is charged for it. One that hides some makes this hang.
		if err != nil || file.iterations > 1000 {
			return
		}
		if key, certificates, err := file.open(""); err == nil && (key == nil || certificates[0] == nil) {
			t.Error("the file was opened, and lacks its key or its certificate")
		}
	})
}
