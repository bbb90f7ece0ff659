package value

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"

	"github.com/google/uuid"

	"keyward.dev/keyward/internal/base/sensitive"
)

// MaxBytes is the most random bytes that a value may have.
const MaxBytes = 65536

var encodings = map[string]func([]byte) string{
	"hex":       hex.EncodeToString,
	"base64":    base64.StdEncoding.EncodeToString,
	"base64url": base64.RawURLEncoding.EncodeToString,
	"raw":       func(b []byte) string { return string(b) },
}

type randomBytes struct {
	length   int
	encoding string
}

// NewBytes returns a generator of random bytes, in hex, base64, base64url or raw.
func NewBytes(length int, encoding string) (Generator, error) {
	if length < 1 || length > MaxBytes {
		return nil, fmt.Errorf("length is %d; it must be from 1 to %d", length, MaxBytes)
	}
	if encodings[encoding] == nil {
		return nil, fmt.Errorf("there is no encoding %q", encoding)
	}
	return randomBytes{length, encoding}, nil
}

func (randomBytes) Parts() []string { return []string{Whole} }

func (b randomBytes) Parameters() string { return fmt.Sprintf("bytes %d %s", b.length, b.encoding) }

func (b randomBytes) Generate(Env) (sensitive.Data, error) {
	raw := make([]byte, b.length)
	_, _ = rand.Read(raw) // never fails
	return Of(sensitive.FromString(encodings[b.encoding](raw))), nil
}

// UUID generates random (version 4) UUIDs.
type UUID struct{}

func (UUID) Parts() []string { return []string{Whole} }

func (UUID) Parameters() string { return "uuid" }

func (UUID) Generate(Env) (sensitive.Data, error) {
	return Of(sensitive.FromString(uuid.NewString())), nil
}
