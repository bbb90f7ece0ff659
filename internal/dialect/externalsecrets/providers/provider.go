// Package providers knows how External Secrets Operator treats each secret manager:
// how it logs in, how it spells keys, and what it makes of a reply.
package providers

import (
	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// Reader translates an ExternalSecret's entries for one provider. Its methods do no I/O, and their
// errors are problems that hold no value. One that wraps store.ErrNotFound counts as a missing remote secret.
type Reader interface {
	// Locate says what to ask the store's client for. Entries with the same Location share one read.
	Locate(api.RemoteRef) (Location, error)
	// Value is what an entry of data gets from the answer, before any decoding.
	Value(api.RemoteRef, store.Version) (sensitive.Value, error)
	// Members is what dataFrom.extract gets from it.
	Members(api.RemoteRef, store.Version) (sensitive.Data, error)

	// Search says how to list the secrets of dataFrom.find.
	Search(api.Find) (Search, error)
	// Found is what that entry gets from the matches, of which there may be none.
	Found(api.Find, []pool.Match) (sensitive.Data, error)
}

// Location is one thing that can be read from a store.
type Location struct {
	Key, Version string
	// Metadata reads the secret's tags in place of its value.
	Metadata bool
	// IsRequiredByData says that a missing secret fails an entry of data, whatever the deletionPolicy. It does not concern dataFrom.
	IsRequiredByData bool
	// QuotesBytes says that an entry of data gets JSON that Keyward has made of any bytes. See HasLostBytes.
	QuotesBytes bool
}

// Search is a listing of the secrets whose keys begin with Key.
type Search struct {
	Key string
	pool.Search
	// QuotesBytes is as in Location, for each match.
	QuotesBytes bool
}
