package azure

import (
	"testing"
	"unicode/utf8"

	"keyward.dev/keyward/internal/base/sensitive"
)

func FuzzValue(f *testing.F) {
	for _, seed := range []string{"text", "\xff", binaryPrefix, binaryPrefix + "YQ==", binaryPrefix + "/w==", binaryPrefix + "/w\n=="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		stored := encodeValue(sensitive.FromString(text))
		if !utf8.ValidString(stored) || string(decodeValue(stored).Reveal()) != text {
			t.Errorf("%q is stored as %q", text, stored)
		}
		if read := decodeValue(text); string(read.Reveal()) != text && encodeValue(read) != text {
			t.Errorf("another writer's %q is read as %q", text, read.Reveal())
		}
	})
}
