package gcp

import (
	"context"

	"keyward.dev/keyward/internal/problem"
)

// maxStep ends the search against a server for which every version exists.
const maxStep = 1 << 32

// newest returns the highest version number, given one that exists or 0.
// "latest" can lag by hours, but a read by number cannot, and numbers have no
// gaps. The last number for which exists says yes is the result.
func newest(known int64, exists func(int64) (bool, error)) (int64, error) {
	var absent int64
	for step := int64(1); absent != known+1; {
		if step > maxStep {
			return 0, problem.Retry(problem.StoreError, "the store claims to have every version that it is asked for")
		}
		next := known + (absent-known)/2
		if absent == 0 {
			next, step = known+step, step*2
		}
		switch there, err := exists(next); {
		case err != nil:
			return 0, err
		case there:
			known = next
		default:
			absent = next
		}
	}
	return known, nil
}

// newestNumber is newest from metadata alone. It is 0 if there is no version.
func (c *Client) newestNumber(ctx context.Context, key string) (int64, error) {
	version, err := c.getVersion(ctx, key, latest)
	if _, err := found(err); err != nil {
		return 0, err
	}
	return newest(numberIn(version.GetName(), latest), func(number int64) (bool, error) {
		return c.hasVersion(ctx, key, number)
	})
}

func (c *Client) hasVersion(ctx context.Context, key string, number int64) (bool, error) {
	_, err := c.getVersion(ctx, key, id(number))
	return found(err)
}
