package store

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/retry"
)

const firstVersion = "1"

// claimBackoff has the pauses while another caller writes the first version: about 13 s in all.
var claimBackoff = wait.Backoff{Duration: 25 * time.Millisecond, Factor: 2, Steps: 10}

// GetOrCreate returns the current value, or makes candidate the first one.
// Callers that race on an empty key, whatever their owner, get the same bytes.
func GetOrCreate(ctx context.Context, c Writer, key, owner string, candidate Payload) (Version, error) {
	if !c.SettlesRaces() {
		return Version{}, problem.Stall(problem.InvalidSpec, "this store cannot tell which of two clusters wrote %q first; put a value there yourself, or choose another store", key)
	}
	if err := errors.Join(checkOwner(owner), c.Accepts(key, &candidate)); err != nil {
		return Version{}, err
	}
	v, err := c.Read(ctx, key, "")
	if errors.Is(err, ErrNotFound) {
		v, err = awaitFirst(ctx, key, func() (Version, error) { return createFirst(ctx, c, key, owner, candidate) })
	}
	if errors.Is(err, ErrUnreadable) {
		return Version{}, unreadable{problem.Retry(problem.StoreError, "%v; restore it or add a version, as Keyward will not replace it", err)}
	}
	return v, err
}

// unreadable is both a problem and ErrUnreadable.
type unreadable struct{ *problem.Problem }

func (u unreadable) Unwrap() []error { return []error{u.Problem, ErrUnreadable} }

// awaitFirst repeats attempt while another caller has the claim.
func awaitFirst(ctx context.Context, key string, attempt func() (Version, error)) (v Version, err error) {
	for range retry.Attempts(ctx, claimBackoff) {
		err = untilSteady(key, func() (err error) {
			v, err = attempt()
			return err
		})
		if !errors.Is(err, errClaimed) {
			return v, err
		}
	}
	return Version{}, problem.Retry(problem.StoreError, "%q has no value yet, and another Keyward has begun to write one", key)
}

func createFirst(ctx context.Context, c Writer, key, owner string, candidate Payload) (Version, error) {
	state, err := inspectOrCreate(ctx, c, key, owner, nil)
	if err != nil {
		return Version{}, err
	}
	if state.Current != "" {
		return c.Read(ctx, key, state.Current)
	}
	if err := state.checkReadable(key); err != nil {
		return Version{}, err
	}
	// A service with ETags has compare-and-set for its metadata, but may lack it for values. The claim makes up for that.
	claimed := state.ETag != ""
	if claimed {
		// Current may lag, and a read by number does not.
		if v, err := c.Read(ctx, key, firstVersion); !errors.Is(err, ErrNotFound) {
			return v, err
		}
		if state, err = claim(ctx, c, key, state); err != nil {
			return Version{}, err
		}
	}
	version, err := appendInTime(ctx, c, key, state, candidate)
	if err != nil {
		if claimed {
			release(ctx, c, key, state)
		}
		return Version{}, err
	}
	if number(version) > 1 {
		return deferToFirst(ctx, c, key, version)
	}
	// The value is read back, so that this caller gets it in the same form as every other.
	return c.Read(ctx, key, version)
}

// deferToFirst makes the first version's bytes current again after ours came later. It
// outlives ctx, since giving up would leave a value that no one else has.
func deferToFirst(ctx context.Context, c Writer, key, ours string) (winner Version, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Timeout)
	defer cancel()
	for range maxAttempts {
		if winner, err = restoreFirst(ctx, c, key, ours); err == nil || errors.Is(err, ErrUnreadable) {
			break
		}
	}
	return winner, err
}

func restoreFirst(ctx context.Context, c Writer, key, ours string) (Version, error) {
	winner, err := c.Read(ctx, key, firstVersion)
	if err != nil {
		return Version{}, err
	}
	state, err := c.Inspect(ctx, key)
	if err != nil {
		return Version{}, err
	}
	var same bool
	state.Current, same, err = Publication{Key: key, Payload: winner.Payload}.compare(ctx, c, state.Current, number(ours))
	winner.ID = state.Current
	if err == nil && !same {
		winner.ID, err = c.Append(ctx, key, state, winner.Payload)
	}
	if err != nil {
		return Version{}, err
	}
	// The bytes are the first version's, but its number and time are not.
	winner.Number = int64(number(winner.ID))
	winner.Created = time.Time{}
	return winner, nil
}
