package ledger

import (
	"maps"
	"time"
)

// Read is the first read of a store that gave a value's present versions. Later ones that find the same are not recorded.
type Read struct {
	At time.Time `json:"at"`
	// StoreSpec identifies the settings of the store, and StoreInputs those with its credentials.
	StoreSpec   string `json:"storeSpec,omitempty"`
	StoreInputs string `json:"storeInputs,omitempty"`
	// Version is empty for a search.
	Version string `json:"version,omitempty"`
	// Matches has the secrets that a search found, by name. It is replaced as a whole, and never changed.
	Matches map[string]Match `json:"matches,omitempty"`
}

// Match is the version of one secret that a search found. Number and Created are as in RemoteVersion.
type Match struct {
	Version string    `json:"version,omitempty"`
	Number  int64     `json:"number,omitempty"`
	Created time.Time `json:"created,omitzero"`
}

// Repeats reports whether r differs from an earlier read only in its time.
func (r Read) Repeats(earlier Read) bool {
	isSameMatch := func(a, b Match) bool { return a.Version == b.Version && !a.Created.After(b.Created) }
	return r.StoreInputs == earlier.StoreInputs && r.Version == earlier.Version && maps.EqualFunc(r.Matches, earlier.Matches, isSameMatch)
}
