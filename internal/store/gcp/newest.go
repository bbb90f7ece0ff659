package gcp

import (
	"context"
	"net/http"

	"keyward.dev/keyward/internal/base/problem"
)

// maxStep ends the search against a server for which every version exists.
const maxStep = 1 << 32

// newest returns the highest version number, given one that exists or 0.
// "latest" can lag by hours, but accessing a version by its number cannot, and numbers have no
// gaps. The last number for which exists says yes is the result.
func newest(known int64, exists func(int64) (bool, error)) (int64, error) {
	var absent int64
	for step := int64(1); absent != known+1; {
		if step > maxStep {
			return 0, problem.Retry(problem.StoreError, "the store claims to have every version that it is asked for")
		}
		next := known + (absent-known)/2
		if absent == 0 {
			next = known + step
			step *= 2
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

// newestNumber returns the highest version number, or 0 if there is no version.
func (c *Client) newestNumber(ctx context.Context, key string) (int64, error) {
	got := c.access(ctx, key, latest)
	exists := c.canAccess
	if isDenied(got.err) {
		version, err := c.getVersion(ctx, key, latest)
		got = reading{number: numberIn(version.GetName(), latest), err: err}
		exists = c.hasMetadata
	}
	if _, err := got.exists(); err != nil {
		return 0, err
	}
	return newest(got.number, func(number int64) (bool, error) { return exists(ctx, key, number) })
}

// hasVersion reports whether a version exists, readable or not. It asks for the
// payload, because only that call is consistent, and because it does not draw on
// the small quota for metadata. If the identity may not read payloads, the metadata decides.
func (c *Client) hasVersion(ctx context.Context, key string, number int64) (bool, error) {
	exists, err := c.canAccess(ctx, key, number)
	if isDenied(err) {
		return c.hasMetadata(ctx, key, number)
	}
	return exists, err
}

func (c *Client) canAccess(ctx context.Context, key string, number int64) (bool, error) {
	return c.access(ctx, key, id(number)).exists()
}

func (c *Client) hasMetadata(ctx context.Context, key string, number int64) (bool, error) {
	_, err := c.getVersion(ctx, key, id(number))
	return found(err)
}

func isDenied(err error) bool { return answer(err).code == http.StatusForbidden }
