package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// Append implements store.Writer. Google has no compare-and-set, so another writer's
// version is noticed only if it is there just before ours is sent.
func (c *Client) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (string, error) {
	name, err := c.secretName(key)
	if err := cmp.Or(err, c.Accepts(key, &payload)); err != nil {
		return "", err
	}
	what := fmt.Sprintf("add a version to %q", key)
	if err := c.stillCurrent(ctx, what, key, seen); err != nil {
		return "", err
	}
	data := payload.Bytes.Reveal()
	added, err := call(ctx, c, what, c.sdk.AddSecretVersion, &pb.AddSecretVersionRequest{
		Parent: name, Payload: &pb.SecretPayload{Data: data, DataCrc32C: new(checksum(data))},
	})
	if err != nil {
		return "", err
	}
	number := numberIn(added.Name, latest)
	if number == 0 {
		return "", garbled(what)
	}
	return id(number), nil
}

func (c *Client) stillCurrent(ctx context.Context, what, key string, seen store.State) error {
	current, _ := strconv.ParseInt(seen.Current, 10, 64) // Empty is 0.
	overtaken, err := c.hasVersion(ctx, key, current+1)
	if overtaken {
		return store.Changed(what)
	}
	return err
}

// Retire implements store.Retirer.
func (c *Client) Retire(ctx context.Context, key, version string, destroy bool) error {
	name, now, err := c.versionToChange(ctx, key, version)
	switch {
	case err != nil:
	case now.State == pb.SecretVersion_DESTROYED || now.ScheduledDestroyTime != nil:
	case destroy:
		_, err = call(ctx, c, fmt.Sprintf("destroy version %s of %q", version, key),
			c.sdk.DestroySecretVersion, &pb.DestroySecretVersionRequest{Name: name, Etag: now.Etag})
	case now.State != pb.SecretVersion_DISABLED:
		_, err = call(ctx, c, fmt.Sprintf("disable version %s of %q", version, key),
			c.sdk.DisableSecretVersion, &pb.DisableSecretVersionRequest{Name: name, Etag: now.Etag})
	}
	return err
}

// SetEnabled enables or disables a version, unless it is so already. Enabling
// calls off a scheduled destruction, and is ErrUnreadable after a real one.
func (c *Client) SetEnabled(ctx context.Context, key, version string, enabled bool) error {
	if !enabled {
		return c.Retire(ctx, key, version, false)
	}
	what := fmt.Sprintf("enable version %s of %q", version, key)
	name, now, err := c.versionToChange(ctx, key, version)
	switch {
	case err != nil:
	case now.State == pb.SecretVersion_DESTROYED:
		err = fmt.Errorf("%s: %w", what, store.ErrUnreadable)
	case now.State != pb.SecretVersion_ENABLED:
		_, err = call(ctx, c, what, c.sdk.EnableSecretVersion, &pb.EnableSecretVersionRequest{Name: name, Etag: now.Etag})
	}
	return err
}

// versionToChange takes no alias, which could stand for another version than was meant.
func (c *Client) versionToChange(ctx context.Context, key, version string) (name string, now *pb.SecretVersion, err error) {
	if !numberPattern.MatchString(version) {
		return "", nil, invalidSpec("version %q of %q is not a number from 1", version, key)
	}
	if name, err = c.versionName(key, version); err == nil {
		now, err = c.confirmedVersion(ctx, key, version)
	}
	return name, now, err
}

// confirmedVersion is getVersion for a caller that acts on absence. Metadata can
// lag, so a version is absent only if its payload is too.
func (c *Client) confirmedVersion(ctx context.Context, key, version string) (*pb.SecretVersion, error) {
	got, err := c.getVersion(ctx, key, version)
	if !errors.Is(err, store.ErrNotFound) {
		return got, err
	}
	switch exists, accessErr := c.access(ctx, key, version).exists(); {
	case exists:
		return nil, problem.Retry(problem.StoreError, "version %s of %q exists, but Google does not show its metadata yet", version, key)
	case accessErr != nil && !isDenied(accessErr):
		return nil, accessErr
	}
	return nil, err
}

func (c *Client) getVersion(ctx context.Context, key, version string) (*pb.SecretVersion, error) {
	name, err := c.versionName(key, version)
	if err != nil {
		return nil, err
	}
	what := fmt.Sprintf("inspect the versions of %q", key)
	got, err := call(ctx, c, what, c.sdk.GetSecretVersion, &pb.GetSecretVersionRequest{Name: name})
	if err == nil && numberIn(got.Name, version) == 0 {
		return nil, garbled(what)
	}
	return got, err
}

// SettlesRaces implements store.Writer. A secret's etag lets one caller claim the first version.
func (c *Client) SettlesRaces() bool { return true }
