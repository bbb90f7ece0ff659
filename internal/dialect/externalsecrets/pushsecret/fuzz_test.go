package pushsecret

import (
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
)

func FuzzRecord(f *testing.F) {
	f.Add(`{"format":1,"uid":"u","created":"2026-01-02T03:04:05Z","deletes":true,"stores":{"SecretStore/a":{"entries":[{"match":{"remoteRef":{"remoteKey":"k"}},"inherited":true}]}}}`)
	f.Add(`{"format":1,"created":"2026-01-02T03:04:05+24:00","stores":{"a":{"entries":[{}]}}}`)
	f.Add(`{"format":1,"stores":{"a":null,"b":{"entries":[null]}}}`)
	f.Add(`{"format":2}`)
	f.Fuzz(func(t *testing.T, index string) {
		saved, err := DecodeRecord("shop", "db", sensitive.Data{indexKey: sensitive.FromString(index), digestKey: sensitive.FromString("k")})
		if err != nil {
			return
		}
		restored, err := DecodeRecord("shop", "db", sensitive.FromBytes(saved.Detached().Secret("keyward-system").Data))
		if err != nil {
			t.Fatalf("a restore writes a record that cannot be read: %v", err)
		}
		if restored.content.Deletes || len(restored.content.entries()) != len(saved.content.entries()) {
			t.Errorf("%+v is restored as %+v", saved.content, restored.content)
		}
	})
}
