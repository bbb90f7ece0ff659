package backup

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"
)

func TestAKeyThatHasAPassphraseIsNotReplaced(t *testing.T) {
	passphrase, err := age.NewScryptRecipient("a passphrase")
	if err != nil {
		t.Fatal(err)
	}
	passphrase.SetWorkFactor(1)
	var key bytes.Buffer
	if _, err := age.Encrypt(&key, passphrase); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "key.age")
	if err := os.WriteFile(path, key.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	if WriteFile(path, func(io.Writer, bool) error { return nil }) == nil {
		t.Error("a backup has replaced the key")
	}
}
