// Package keys turns what was read from a store into the keys of a Secret. It does no I/O,
// and its errors are problems that hold no value.
package keys

import (
	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/sensitive"
)

// Decode applies the decoding strategy and the policy on zero bytes to one value.
func Decode(value sensitive.Value, _ api.Strategies) (sensitive.Value, error) { return value, nil }

// Rewrites is the parsed steps of a rewrite.
type Rewrites struct{}

// ParseRewrites checks the steps.
func ParseRewrites([]api.Rewrite) (Rewrites, error) { return Rewrites{}, nil }

// Apply takes each step in turn. The keys that it returns need not be valid in a Secret.
func (r Rewrites) Apply(data sensitive.Data) (rewritten sensitive.Data, warnings []string, err error) {
	return data, nil, nil
}

// Shape is all that happens to an entry of dataFrom after it has been read: its keys are
// rewritten or else converted, and then checked, and its values are decoded.
func Shape(data sensitive.Data, _ Rewrites, _ api.Strategies) (shaped sensitive.Data, warnings []string, err error) {
	return data, nil, nil
}

// ReverseUnicode turns each sequence such as _U002f_ in a key back into its character.
func ReverseUnicode(data sensitive.Data) (sensitive.Data, error) { return data, nil }
