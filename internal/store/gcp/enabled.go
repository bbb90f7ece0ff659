package gcp

import (
	"context"
	"errors"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// NewestEnabled is the version by which Read takes the newest that is neither disabled nor destroyed. No alias has a space.
const NewestEnabled = "newest enabled"

// maxSkipped limits the calls of one read.
const maxSkipped = 100

// accessNewestEnabled goes back one version at a time. Unlike a listing, that needs no right beyond access.
func (c *Client) accessNewestEnabled(ctx context.Context, key string) reading {
	got := c.accessNewest(ctx, key)
	if answer(got.err).status != failedPrecondition {
		return got
	}
	newest, err := c.newestNumber(ctx, key)
	if err != nil {
		return reading{err: err}
	}
	for number := newest; number > 0; number-- {
		if newest-number >= maxSkipped {
			return reading{err: problem.Retry(problem.InputMissing, "the newest %d versions of %q are disabled or destroyed; add one", maxSkipped, key)}
		}
		got = c.access(ctx, key, id(number))
		if answer(got.err).status != failedPrecondition {
			return got
		}
		// A version whose KMS key is out of use is still the one that is meant.
		if err := c.whyUnreadable(ctx, key, got); !errors.Is(err, store.ErrUnreadable) {
			return reading{err: err}
		}
	}
	return got
}
