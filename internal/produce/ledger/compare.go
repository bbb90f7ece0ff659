package ledger

import (
	"maps"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/value"
)

// IsSameValue leaves out a certificate's bundle, which follows its CA with no new version.
func IsSameValue(a, b Version) bool {
	withoutBundle := func(parts sensitive.Data) sensitive.Data {
		parts = maps.Clone(parts)
		delete(parts, value.PartBundle)
		return parts
	}
	return withoutBundle(a.Parts).Equal(withoutBundle(b.Parts))
}
