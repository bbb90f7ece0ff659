package gcp

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

func checksum(data []byte) int64 {
	return int64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

// Read implements store.Client. It needs only the right to access versions.
func (c *Client) Read(ctx context.Context, key, version string) (store.Version, error) {
	var got reading
	switch version {
	case "", latest:
		got = c.accessNewest(ctx, key)
	case NewestEnabled:
		got = c.accessNewestEnabled(ctx, key)
	default:
		got = c.access(ctx, key, version)
	}
	if answer(got.err).status == failedPrecondition {
		return store.Version{}, c.whyUnreadable(ctx, key, got)
	}
	if got.err != nil {
		return store.Version{}, got.err
	}
	return store.Version{ID: id(got.number), Number: got.number, Payload: store.Payload{Bytes: got.data}}, nil
}

// reading is the outcome of asking for one version's payload.
type reading struct {
	asked  string
	number int64
	data   sensitive.Value
	err    error
}

func (c *Client) access(ctx context.Context, key, version string) reading {
	got := reading{asked: version}
	name, err := c.versionName(key, version)
	if err != nil {
		return reading{err: err}
	}
	what := fmt.Sprintf("read %q", key)
	reply, err := call(ctx, c, what, c.sdk.AccessSecretVersion, &pb.AccessSecretVersionRequest{Name: name})
	number, payload := numberIn(reply.GetName(), version), reply.GetPayload()
	switch {
	case err != nil:
		got.err = err
	case number == 0 || len(payload.GetData()) == 0:
		got.err = garbled(what)
	case payload.DataCrc32C != nil && *payload.DataCrc32C != checksum(payload.Data):
		got.err = problem.Retry(problem.StoreError, "%s: the value does not match its checksum", what)
	default:
		got.number = number
		got.data = sensitive.New(payload.Data)
	}
	return got
}

// exists tells a version that is there, readable or not, from one that is not.
func (r reading) exists() (bool, error) {
	if answer(r.err).status == failedPrecondition || errors.Is(r.err, ErrUnforeseeable) {
		return true, nil
	}
	return found(r.err)
}

func found(err error) (bool, error) {
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (c *Client) accessNewest(ctx context.Context, key string) reading {
	// An unreadable "latest" does not give its number, so the search starts from 0.
	best := c.access(ctx, key, latest)
	if _, err := best.exists(); err != nil {
		return best
	}
	_, err := newest(best.number, func(number int64) (bool, error) {
		got := c.access(ctx, key, id(number))
		exists, err := got.exists()
		if exists {
			best = got
		}
		return exists, err
	})
	if err != nil {
		return reading{err: err}
	}
	return best
}

// whyUnreadable tells a disabled version from one whose KMS key is unusable, if we may read
// its metadata. Google refuses both alike, and adding a version helps only in the first case.
func (c *Client) whyUnreadable(ctx context.Context, key string, got reading) error {
	version, err := c.confirmedVersion(ctx, key, got.asked)
	switch {
	case err != nil && !isDenied(err):
		return err
	case version.GetState() == pb.SecretVersion_ENABLED:
		return got.err
	}
	return fmt.Errorf("read version %s of %q: %w", got.asked, key, store.ErrUnreadable)
}
