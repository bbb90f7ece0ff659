// Package moment compares times of which some may be unset.
package moment

import "time"

// Earlier returns the earlier of two times. A zero time stands for never, so it gives way to any other.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
