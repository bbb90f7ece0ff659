package store

import (
	"context"
	"errors"

	"keyward.dev/keyward/internal/base/problem"
)

const maxAttempts = 6

// untilSteady repeats attempt while the secret changes or vanishes under it.
func untilSteady(key string, attempt func() error) error {
	for range maxAttempts {
		if err := attempt(); !errors.Is(err, ErrChanged) && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return problem.Retry(problem.StoreError, "%q keeps changing in the store: something else writes to it, or the store has yet to catch up", key)
}

// lookAgain turns the success of a write into ErrChanged, so that untilSteady inspects the secret again.
func lookAgain(err error) error {
	if err == nil {
		return ErrChanged
	}
	return err
}

// Prepare returns the state that Append needs, and creates a missing secret for owner where the service needs that first.
func Prepare(ctx context.Context, c Writer, key, owner string) (state State, err error) {
	err = untilSteady(key, func() error {
		state, err = inspectOrCreate(ctx, c, key, owner, nil)
		return err
	})
	return state, err
}

// inspectOrCreate creates a missing secret, or returns the state with which Append will.
// If hold is not nil, it returns that error instead.
func inspectOrCreate(ctx context.Context, c Writer, key, owner string, hold error) (State, error) {
	state, err := c.Inspect(ctx, key)
	switch {
	case !errors.Is(err, ErrNotFound):
		return state, err
	case hold != nil:
		return state, hold
	}
	if creator, createsEmpty := c.(Creator); createsEmpty {
		return state, lookAgain(creator.Create(ctx, key, Record{Owner: owner}))
	}
	return State{Record: Record{Owner: owner}}, nil
}
