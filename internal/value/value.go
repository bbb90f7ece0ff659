// Package value generates secret values. It reads nothing but crypto/rand.
package value

import "keyward.dev/keyward/internal/sensitive"

// Whole is the name of the only part of a value that has just one.
const Whole = "value"

// Of returns content as a value of one part.
func Of(content sensitive.Value) sensitive.Data { return sensitive.Data{Whole: content} }

// Generator makes one kind of value.
type Generator interface {
	// Parts names what Generate returns, such as a private and a public key.
	Parts() []string

	// Parameters describes what would be made. It differs whenever that would,
	// holds nothing secret, and stays the same from release to release.
	Parameters() string

	// Generate makes a new value.
	Generate() (sensitive.Data, error)
}
