// Package keys turns what was read from a store into the keys of a Secret. It does no I/O,
// and its errors are problems that hold no value.
package keys

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// Shape is all that happens to an entry of dataFrom after it has been read: its keys are
// rewritten or else converted, and then checked, and its values are decoded.
func Shape(data sensitive.Data, rewrites Rewrites, strategies api.Strategies) (shaped sensitive.Data, warnings []string, err error) {
	if len(rewrites.steps) > 0 {
		data, warnings, err = rewrites.Apply(data)
	} else {
		data, err = Convert(data, strategies.ConversionStrategy)
	}
	if err != nil {
		return nil, nil, err
	}

	shaped = make(sensitive.Data, len(data))
	for _, key := range sorted(data) {
		if key == "" {
			warnings = append(warnings, "a value whose key is empty is left out")
			continue
		}
		if len(validation.IsConfigMapKey(key)) > 0 {
			return nil, nil, problem.Stall(problem.InvalidSource,
				"%.80q cannot be a key of a Secret, which has at most 253 of a-z, A-Z, 0-9, -, _ and .; add a rewrite that replaces the other characters", key)
		}
		shaped[key], err = Decode(data[key], strategies)
		if err != nil {
			return nil, nil, fmt.Errorf("key %s: %w", key, err)
		}
	}
	return shaped, warnings, nil
}

// Convert replaces the characters that a key cannot have.
func Convert(data sensitive.Data, strategy api.ConversionStrategy) (sensitive.Data, error) {
	return renameAll(data, func(key string) string {
		var converted strings.Builder
		for _, r := range key {
			switch {
			case unicode.IsLetter(r), unicode.IsNumber(r), strings.ContainsRune("-._", r):
				converted.WriteRune(r)
			case strategy == api.ConvertUnicode:
				fmt.Fprintf(&converted, "_U%04x_", r)
			default:
				converted.WriteByte('_')
			}
		}
		return converted.String()
	})
}

var unicodeSequence = regexp.MustCompile(`_U[0-9a-fA-F]{4}_`)

// ReverseUnicode turns each sequence such as _U002f_ in a key back into its character.
func ReverseUnicode(data sensitive.Data) (sensitive.Data, error) {
	return renameAll(data, func(key string) string {
		return unicodeSequence.ReplaceAllStringFunc(key, func(sequence string) string {
			code, _ := strconv.ParseUint(strings.Trim(sequence, "_U"), 16, 16) // The expression has checked the digits.
			return string(rune(code))
		})
	})
}

// renameAll fails if two keys get the same name.
func renameAll(data sensitive.Data, rename func(key string) string) (sensitive.Data, error) {
	renamed := make(sensitive.Data, len(data))
	origins := make(map[string]string, len(data))
	for _, key := range sorted(data) {
		name := rename(key)
		if earlier, taken := origins[name]; taken {
			return nil, problem.Stall(problem.KeyConflict,
				"%.80q and %.80q would both become the key %.80q; rename one, or choose another conversionStrategy", earlier, key, name)
		}
		origins[name] = key
		renamed[name] = data[key]
	}
	return renamed, nil
}

func sorted(data sensitive.Data) []string { return slices.Sorted(maps.Keys(data)) }
