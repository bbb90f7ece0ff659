package azure

import (
	"bytes"
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"keyward.dev/keyward/internal/base/sensitive"
)

// binaryPrefix marks bytes that Key Vault, which holds only text, would corrupt. It is stored, so it must not change.
//
// The mark is in the value because that is all of a version that cannot be edited. If a tag or the
// content type held it, an edit there would silently change what every reader gets.
const binaryPrefix = "keyward-base64:"

// encodeValue also encodes text that begins with the mark, so that no two payloads are stored alike.
func encodeValue(payload sensitive.Value) string {
	b := payload.Reveal()
	if utf8.Valid(b) && !bytes.HasPrefix(b, []byte(binaryPrefix)) {
		return string(b)
	}
	return binaryPrefix + base64.StdEncoding.EncodeToString(b)
}

// decodeValue is the inverse of encodeValue. It leaves alone any text that encodeValue cannot have given.
func decodeValue(stored string) sensitive.Value {
	if encoded, isMarked := strings.CutPrefix(stored, binaryPrefix); isMarked {
		b, err := base64.StdEncoding.DecodeString(encoded)
		if decoded := sensitive.New(b); err == nil && encodeValue(decoded) == stored {
			return decoded
		}
	}
	return sensitive.FromString(stored)
}
