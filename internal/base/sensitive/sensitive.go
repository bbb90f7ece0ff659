// Package sensitive holds secret bytes in a type that cannot print itself.
package sensitive

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"hash"
	"io"
	"log/slog"
	"maps"
	"sync"
)

// Redacted is what stands in for a value wherever one would be printed.
const Redacted = "[redacted]"

// Value is an immutable secret. Only Reveal gives its bytes: fmt, encoding/json
// and loggers all get Redacted. The zero Value is empty.
type Value struct {
	// A closure, because fmt and dumpers reach unexported fields by reflection,
	// bypassing the methods below, and cannot look inside one.
	open func() *contents
}

type contents struct {
	bytes  []byte
	once   sync.Once
	digest Digest
}

// New wraps b, which the caller must not change afterwards.
func New(b []byte) Value {
	c := &contents{bytes: b}
	return Value{func() *contents { return c }}
}

// FromString wraps s.
func FromString(s string) Value { return New([]byte(s)) }

// Reveal returns the bytes, which the caller must not change. It is never nil.
func (v Value) Reveal() []byte {
	if v.open == nil || v.open().bytes == nil {
		return []byte{}
	}
	return v.open().bytes
}

// Len is the size in bytes.
func (v Value) Len() int { return len(v.Reveal()) }

// Equal reports whether both hold the same bytes.
func (v Value) Equal(other Value) bool {
	return subtle.ConstantTimeCompare(v.Reveal(), other.Reveal()) == 1
}

// Digest returns a stand-in of fixed size for comparing. It is worked out once,
// however many copies are compared with the value.
func (v Value) Digest() Digest {
	if v.open == nil {
		return Digest{sha256.Sum256(nil)}
	}
	c := v.open()
	c.once.Do(func() { c.digest = Digest{sha256.Sum256(c.bytes)} })
	return c.digest
}

// Format implements fmt.Formatter.
func (Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, Redacted) }

// MarshalText implements encoding.TextMarshaler.
func (Value) MarshalText() ([]byte, error) { return []byte(Redacted), nil }

// LogValue implements slog.LogValuer.
func (Value) LogValue() slog.Value { return slog.StringValue(Redacted) }

// Digest stands for a Value in comparisons. It is not keyed, so it has no
// encoding and never leaves the process.
type Digest struct{ sum [sha256.Size]byte }

// Format implements fmt.Formatter.
func (Digest) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, Redacted) }

// Feed adds the digest to mac, which must be keyed.
func (d Digest) Feed(mac hash.Hash) { _, _ = mac.Write(d.sum[:]) }

// Succession says what a value is about to become. A nil item of Next means that the key will be removed.
type Succession struct {
	Now  Digest
	Next []*Digest
}

// Successors has the Succession of each key that is about to change.
type Successors map[string]Succession

// With adds the changes from before to after. s may be nil.
func (s Successors) With(before, after Data) Successors {
	for key, now := range before {
		value, stays := after[key]
		if stays && value.Equal(now) {
			continue
		}
		var next *Digest
		if stays {
			next = new(value.Digest())
		}
		if s == nil {
			s = Successors{}
		}
		s[key] = Succession{now.Digest(), append(s[key].Next, next)}
	}
	return s
}

// Data is the keys and values of a Secret.
type Data map[string]Value

// FromBytes wraps each value of data.
func FromBytes(data map[string][]byte) Data {
	wrapped := make(Data, len(data))
	for key, b := range data {
		wrapped[key] = New(b)
	}
	return wrapped
}

// Reveal unwraps each value.
func (d Data) Reveal() map[string][]byte {
	revealed := make(map[string][]byte, len(d))
	for key, v := range d {
		revealed[key] = v.Reveal()
	}
	return revealed
}

// Size is the total size of the values, as the API server counts it.
func (d Data) Size() int {
	size := 0
	for _, v := range d {
		size += v.Len()
	}
	return size
}

// Equal reports whether both hold the same keys and bytes.
func (d Data) Equal(other Data) bool { return maps.EqualFunc(d, other, Value.Equal) }

// Digests returns the digest of each value.
func (d Data) Digests() map[string]Digest {
	digests := make(map[string]Digest, len(d))
	for key, v := range d {
		digests[key] = v.Digest()
	}
	return digests
}
