package store

import "time"

// maxClockSkew is how far a store's clock may be ahead of ours.
const maxClockSkew = 5 * time.Minute

// TrustedTime returns a time that a store gave for something that has happened,
// or the zero time if it lies in the future. Every later version would otherwise
// seem older than the one that a wrong clock has dated.
func TrustedTime(t, now time.Time) time.Time {
	if t.After(now.Add(maxClockSkew)) {
		return time.Time{}
	}
	return t
}
