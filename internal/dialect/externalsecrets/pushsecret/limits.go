package pushsecret

import (
	"time"

	"keyward.dev/keyward/internal/base/problem"
)

// The limits of one PushSecret.
const (
	maxStores  = 32
	maxSources = 100
	// maxEntries counts each entry once for each store and source.
	maxEntries = 1000
	// maxEntryBytes is for the entries as status and the record list them, and maxSnapshotBytes for the stores in the record.
	maxEntryBytes    = 256 << 10
	maxSnapshotBytes = 256 << 10
	// maxSaltedBytes is for the results of random functions, which the record holds too.
	maxSaltedBytes = 128 << 10
	// maxBytes is for all that is read, again for all that is rendered, and again for all that is pushed.
	maxBytes        = 8 << 20
	maxPatternSteps = 50_000_000

	// minInterval is the precision of status.refreshTime.
	minInterval = time.Second
)

// How long things are waited for.
const (
	// storeGrace is how long a deleted store can still be used to delete what was pushed through it.
	storeGrace = 2 * time.Minute
	// finalizerPatience is how long a failing store holds up a PushSecret that has the operator's finalizer.
	finalizerPatience = 2 * time.Minute
	// deletionPatience is how long a deletion is tried.
	deletionPatience = time.Hour
)

func tooLarge(format string, args ...any) *problem.Problem {
	return problem.Stall(problem.TooLarge, format+"; split it into several PushSecrets", args...)
}

func invalid(format string, args ...any) *problem.Problem {
	return problem.Stall(problem.InvalidSpec, format, args...)
}
