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
	// Doubt says that Intend has been called since Recorded was recorded, so a
	// later version may be ours.
	Doubt bool
	// Taken reports whether another tracker has recorded a version.
	Taken func(version string) (bool, error)
	// Intend makes Doubt last until the outcome is recorded. Nothing is added if it fails.
	Intend func() error
}

// Track returns our version with the payload, adding one only if there is none.
// It creates no secret: a missing one is ErrNotFound.
func Track(ctx context.Context, c Client, t Tracking) (Published, error) {
	if err := c.Accepts(t.Key, &t.Payload); err != nil {
		return Published{}, err
	}
	// In doubt, a match proves nothing: readers may be getting a later value of ours.
	trusted := t.Recorded != "" && !t.Doubt
	if trusted {
		if same, err := t.heldBy(ctx, c, t.Recorded); err != nil {
			return Published{}, err
		} else if same {
			return Published{Version: t.Recorded}, nil
		}
	}
	state, err := c.Inspect(ctx, t.Key)
	if err != nil {
		return Published{}, err
	}
	if !trusted {
		if ours, err := t.mayTake(ctx, c, state.Current); err != nil {
			return Published{}, err
		} else if ours {
			return Published{Version: state.Current}, nil
		}
	}
	if err := t.Intend(); err != nil {
		return Published{}, err
	}
	version, err := c.Append(ctx, t.Key, state, t.Payload)
	return Published{Version: version, Added: err == nil}, err
}

// mayTake reads even if there is no version, so that a denial shows before any is added.
func (t Tracking) mayTake(ctx context.Context, c Client, newest string) (bool, error) {
	if same, err := t.heldBy(ctx, c, newest); err != nil || !same || newest == "" {
		return false, err
	}
	if newest == t.Recorded {
		return true, nil
	}
	taken, err := t.Taken(newest)
	return !taken, err
}

func (t Tracking) heldBy(ctx context.Context, c Client, version string) (bool, error) {
	v, err := c.Read(ctx, t.Key, version)
	switch {
	case errors.Is(err, ErrNotFound), errors.Is(err, ErrUnreadable):
		return false, nil
	case err != nil:
		return false, err
	}
	return v.holds(t.Payload) || version == t.Recorded && slices.ContainsFunc(t.Equivalent, v.holds), nil
}
