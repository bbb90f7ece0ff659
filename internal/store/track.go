package store

import (
	"context"
	"errors"
	"slices"
)

// Tracking is a payload that should have a version of its own, in a secret to
// which others may add theirs.
type Tracking struct {
	Key     string
	Payload Payload
	// Recorded is the version last known to be ours, or empty. If it cannot be
	// read it is replaced, so the caller enables it first.
	Recorded string
	// Equivalent is what Recorded may hold in place of Payload.
	Equivalent []Payload
	// Unrecorded says that the caller may have added a version since Recorded, and failed to record it.
	Unrecorded bool
	// Taken reports whether someone else has recorded a version as theirs.
	Taken func(version string) (bool, error)
}

// Tracked is where a secret has a payload.
type Tracked struct {
	// Version is empty if no version will do. The caller then gives Seen to Append.
	Version string
	Seen    State
}

// Track looks for a version with the payload that the caller may call its own. It only
// reads. A missing secret is ErrNotFound.
func Track(ctx context.Context, c Writer, t Tracking) (Tracked, error) {
	if err := c.Accepts(t.Key, &t.Payload); err != nil {
		return Tracked{}, err
	}
	// After an unrecorded write, a match with Recorded proves nothing: readers may be getting a later value of ours.
	trusted := t.Recorded != "" && !t.Unrecorded
	if trusted {
		same, err := t.heldBy(ctx, c, t.Recorded)
		if err != nil {
			return Tracked{}, err
		}
		if same {
			return Tracked{Version: t.Recorded}, nil
		}
	}
	state, err := c.Inspect(ctx, t.Key)
	if err != nil || trusted {
		return Tracked{Seen: state}, err
	}
	usable, err := t.mayTake(ctx, c, state.Current)
	if err != nil || !usable {
		return Tracked{Seen: state}, err
	}
	return Tracked{Version: state.Current, Seen: state}, nil
}

// mayTake reports whether the newest version has the payload and is nobody else's. It reads
// even if there is no version, so that a denial shows before any is added.
func (t Tracking) mayTake(ctx context.Context, c Writer, newest string) (bool, error) {
	if same, err := t.heldBy(ctx, c, newest); err != nil || !same || newest == "" {
		return false, err
	}
	if newest == t.Recorded {
		return true, nil
	}
	taken, err := t.Taken(newest)
	return !taken, err
}

func (t Tracking) heldBy(ctx context.Context, c Writer, version string) (bool, error) {
	v, err := c.Read(ctx, t.Key, version)
	switch {
	case errors.Is(err, ErrNotFound), errors.Is(err, ErrUnreadable):
		return false, nil
	case err != nil:
		return false, err
	}
	isEquivalent := version == t.Recorded && slices.ContainsFunc(t.Equivalent, v.holds)
	return v.holds(t.Payload) || isEquivalent, nil
}
