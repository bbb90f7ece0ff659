package ledger

import "time"

// HomeVersion says which version of its home a value's version is. The home's journal names purges in those terms.
type HomeVersion struct {
	// Of identifies the home, as the keys of Ledger.Reads do.
	Of string `json:"of"`
	ID string `json:"id"`
	// Created is by the store's clock, and zero if the store does not say.
	Created time.Time `json:"created,omitzero"`
	// RotatedAt, unless zero, is when it was made by the clock of another cluster, which is ahead of ours.
	RotatedAt time.Time `json:"rotatedAt,omitzero"`
}
