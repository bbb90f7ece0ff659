package gcp

import (
	"context"
	"errors"
	"strconv"
	"time"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// SecretInfo is a secret as Google has it.
type SecretInfo struct {
	// Name has the project's number.
	Name           string
	VersionAliases map[string]string
}

// ensureAttempts limits the retries while another writer keeps changing the secret.
const ensureAttempts = 3

// EnsureSecret creates a secret or takes it over, and writes only what differs.
// If an alias names a version that is not there yet, all else is done, and the
// SecretInfo comes with a transient InputMissing problem.
func (c *Client) EnsureSecret(ctx context.Context, key string, spec SecretSpec) (info SecretInfo, err error) {
	if err := spec.validate(); err != nil {
		return info, err
	}
	if c.regional && spec.Replication != nil {
		return info, invalidSpec("a regional secret has no replication; remove it")
	}
	for range ensureAttempts {
		if info, err = c.ensure(ctx, key, spec); !errors.Is(err, store.ErrChanged) {
			break
		}
	}
	if answer(err).status == invalidArgument {
		err = invalidSpec("%v; check the locations, keys and topics, that rotation has a topic and starts at least 5 minutes ahead, and the limits on labels and annotations", err)
	}
	return info, err
}

func (c *Client) ensure(ctx context.Context, key string, spec SecretSpec) (SecretInfo, error) {
	secret, err := c.getSecret(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		// Google refuses aliases at creation.
		fresh, _ := plan(&pb.Secret{}, spec, nil, time.Now())
		fresh.Replication = spec.Replication.proto()
		secret, err = c.createSecret(ctx, key, fresh)
	}
	if err != nil {
		return SecretInfo{}, err
	}
	if err := store.CheckFormat(key, formatOf(secret)); err != nil {
		return SecretInfo{}, err
	}
	has := replicationOf(secret.Replication).withoutKeys()
	if spec.Replication != nil && has.String() != spec.Replication.withoutKeys().String() {
		return SecretInfo{}, problem.Stall(problem.Immutable,
			"the replication of %q is %s, and cannot be changed to %s; restore it in the spec, or use a new secret", key, has, spec.Replication.withoutKeys())
	}
	if current := replicationOf(secret.Replication); spec.Replication != nil && current.losesKeyTo(spec.Replication) {
		return SecretInfo{}, problem.Stall(problem.Immutable,
			"the replication of %q is %s, and Keyward does not take a KMS key away; name the key in the spec, or remove it at Google", key, current)
	}
	aliases, pending, err := c.settableAliases(ctx, key, spec, secret)
	if err != nil {
		return SecretInfo{}, err
	}
	if update, paths := plan(secret, spec, aliases, time.Now()); len(paths) > 0 {
		if secret, err = c.updateSecret(ctx, key, update, paths...); err != nil {
			return SecretInfo{}, err
		}
	}

	info := SecretInfo{Name: secret.Name}
	if len(secret.VersionAliases) > 0 {
		info.VersionAliases = map[string]string{}
	}
	for alias, number := range secret.VersionAliases {
		info.VersionAliases[alias] = id(number)
	}
	if len(pending) > 0 {
		return info, problem.Retry(problem.InputMissing,
			"alias %q names version %s of %q, which does not exist yet; it is set once that version is added", pending[0], spec.VersionAliases[pending[0]], key)
	}
	return info, nil
}

// settableAliases splits the spec's aliases by whether their version exists.
// One that has to wait keeps pointing where it does, since it may be in use.
func (c *Client) settableAliases(ctx context.Context, key string, spec SecretSpec, secret *pb.Secret) (aliases map[string]int64, pending []string, err error) {
	aliases = map[string]int64{}
	for _, alias := range sortedKeys(spec.VersionAliases) {
		number, _ := strconv.ParseInt(spec.VersionAliases[alias], 10, 64)
		held := secret.VersionAliases[alias]
		exists := held == number
		if !exists {
			if exists, err = c.hasVersion(ctx, key, number); err != nil {
				return nil, nil, err
			}
		}
		if !exists {
			number = held
			pending = append(pending, alias)
		}
		if number != 0 {
			aliases[alias] = number
		}
	}
	return aliases, pending, nil
}
