package backup

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/produce/ledger"
)

// openKey wraps a file's key in nothing. The fuzzer is after our format, and real keys would take all of its time.
type openKey struct{}

func (openKey) Wrap(key []byte) ([]*age.Stanza, error) {
	return []*age.Stanza{{Type: "open", Body: key}}, nil
}

func (openKey) Unwrap(stanzas []*age.Stanza) ([]byte, error) { return stanzas[0].Body, nil }

func FuzzRead(f *testing.F) {
	content := ledger.New()
	content.Put("pw", ledger.Version{Revision: 1, Parts: sensitive.Data{"value": sensitive.FromString("s3cr3t")}})
	data, err := content.Encode()
	if err != nil {
		f.Fatal(err)
	}
	for _, e := range []entry{
		{Kind: KindLedger, Namespace: "shop", Name: "db.managedsecret.ledger", Data: data.Reveal()},
		{Kind: KindPushRecord, Namespace: "shop", Name: "db", Data: map[string][]byte{"key": []byte("k"), "record.json": []byte(`{"format":1,"stores":{"s":{"entries":[{}]}}}`)}},
		{Kind: KindDigestKey, Data: map[string][]byte{DigestKeyField: make([]byte, minDigestKey)}},
		{Kind: KindOmitted, Namespace: "shop", Name: "db", Reason: "forbidden"},
		{Kind: "s3cr3t", Namespace: "shop", Name: "db"},
	} {
		line, err := json.Marshal(e)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(headerLine + "\n" + string(line) + "\n" + endOfOne)
	}
	f.Add(headerLine + "\n" + `{"data":{"a":s3cr3t}}`)
	f.Fuzz(func(t *testing.T, plain string) {
		var encrypted bytes.Buffer
		w, err := age.Encrypt(&encrypted, openKey{})
		must(t, err)
		_, err = io.WriteString(w, plain)
		must(t, errors.Join(err, w.Close()))
		file, err := Read(&encrypted, []age.Identity{openKey{}}, func(int) {})
		if err != nil {
			// An entry that is there twice is named, and a name is no secret.
			if strings.Contains(err.Error(), "s3cr") && !strings.HasSuffix(err.Error(), " twice") {
				t.Errorf("the error quotes the file: %v", err)
			}
			return
		}
		kept := len(file.Ledgers) + len(file.PushRecords) + len(file.Omitted) + min(file.DigestKey.Len(), 1)
		if lines := len(slices.Collect(strings.Lines(plain))); kept != lines-2 {
			t.Errorf("%d entries were kept of a file of %d lines", kept, lines)
		}
		for _, saved := range file.Ledgers {
			if !dialect.IsNamespaceName(saved.Ref.Namespace) || !strings.HasSuffix(saved.Ref.Name, ".ledger") {
				t.Errorf("a restore would write %s", saved.Ref)
			}
		}
	})
}
