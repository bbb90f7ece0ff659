package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
)

// The tags that hold our record.
const (
	ownerTag    = "keyward.dev/owner"
	versionsTag = "keyward.dev/versions"
	formatTag   = "keyward.dev/format"
)

// recoveryDays is the longest that AWS keeps a deleted secret.
const recoveryDays = 30

// description is what DescribeSecret says of a secret.
type description struct {
	store.State
	deleted bool
	tags    map[string]string
	// replicas are the regions that have one.
	replicas []string
	// labelledFirst is the version that has firstStage, if any.
	labelledFirst string
}

// Inspect reports a secret that awaits deletion as absent. Create then restores it, if it is ours.
func (c *client) Inspect(ctx context.Context, key string) (store.State, error) {
	secret, err := c.describeLive(ctx, key)
	// On the current version the label keeps nothing alive, and the next Append removes it.
	if secret.labelledFirst != "" && secret.labelledFirst != secret.Current {
		secret.Tidy = func(ctx context.Context) { c.removeFirstStage(ctx, key, secret.labelledFirst) }
	}
	return secret.State, err
}

func (c *client) describeLive(ctx context.Context, key string) (description, error) {
	secret, err := c.describeSecret(ctx, key)
	if secret.deleted {
		return description{}, fmt.Errorf("%q awaits deletion: %w", key, store.ErrNotFound)
	}
	return secret, err
}

func (c *client) describeSecret(ctx context.Context, key string) (description, error) {
	if err := c.Accepts(key, nil); err != nil {
		return description{}, err
	}
	what := fmt.Sprintf("describing %q", key)
	out, err := c.sdk.DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &key})
	if err != nil {
		return description{}, c.failed(what, err)
	}
	secret := description{deleted: out.DeletedDate != nil, tags: map[string]string{}}
	for _, replica := range out.ReplicationStatus {
		secret.replicas = append(secret.replicas, aws.ToString(replica.Region))
	}
	for version, stages := range out.VersionIdsToStages {
		if slices.Contains(stages, currentStage) {
			secret.Current = version
		}
		if slices.Contains(stages, firstStage) {
			secret.labelledFirst = version
		}
	}
	// The current version's ID is shown to users, so it must not be just any text.
	if out.ARN == nil || secret.Current != "" && !versionID().MatchString(secret.Current) {
		return description{}, amazon.Malformed(what)
	}
	for _, tag := range out.Tags {
		secret.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	secret.Record = recordIn(secret.tags)
	secret.Format = secret.tags[formatTag]
	return secret, nil
}

// Create restores a secret of the same owner that awaits deletion, and then fails with ErrChanged.
func (c *client) Create(ctx context.Context, key string, record store.Record) error {
	return c.create(ctx, key, record, &secretsmanager.CreateSecretInput{})
}

// create adds the name and the record to in.
func (c *client) create(ctx context.Context, key string, record store.Record, in *secretsmanager.CreateSecretInput) error {
	if err := c.checkWritable(key); err != nil {
		return err
	}
	what := fmt.Sprintf("creating %q", key)
	in.Name = &key
	in.Tags = append(in.Tags, tags(store.Record{}, record)...)
	_, refusal := c.sdk.CreateSecret(ctx, in)
	if code(refusal) != codeExists && code(refusal) != codeInvalidRequest {
		return c.failed(what, refusal)
	}
	secret, err := c.describeSecret(ctx, key)
	switch {
	case err != nil:
		return err
	case !secret.deleted && code(refusal) == codeExists:
		return store.Changed(what)
	case !secret.deleted:
		return c.failed(what, refusal)
	case !record.MayRestore(secret.Record):
		return problem.Retry(problem.Conflict, "%q awaits deletion in AWS and is not ours; restore it, wait until it is gone, or choose another key", key)
	}
	if err := store.CheckFormat(key, secret.Format); err != nil {
		return err
	}
	if _, err := c.sdk.RestoreSecret(ctx, &secretsmanager.RestoreSecretInput{SecretId: &key}); err != nil {
		return c.failed(fmt.Sprintf("restoring %q, which awaits deletion", key), err)
	}
	return store.Changed(what)
}

func (c *client) SetRecord(ctx context.Context, key string, seen store.State, record store.Record) error {
	what := fmt.Sprintf("tagging %q", key)
	if _, err := c.unchanged(ctx, what, key, seen); err != nil {
		return err
	}
	_, err := c.sdk.TagResource(ctx, &secretsmanager.TagResourceInput{SecretId: &key, Tags: tags(seen.Record, record)})
	return c.failed(what, err)
}

func (c *client) Delete(ctx context.Context, key string, seen store.State) error {
	return c.delete(ctx, key, seen, SecretSettings{})
}

func (c *client) delete(ctx context.Context, key string, seen store.State, settings SecretSettings) error {
	what := fmt.Sprintf("deleting %q", key)
	secret, err := c.unchanged(ctx, what, key, seen)
	if err != nil {
		return err
	}
	if len(settings.Replicas) > 0 {
		if err := c.removeReplicas(ctx, key, secret.replicas); err != nil {
			return err
		}
	}
	in := &secretsmanager.DeleteSecretInput{SecretId: &key, RecoveryWindowInDays: new(cmp.Or(settings.RecoveryDays, recoveryDays))}
	if settings.DeletesAtOnce {
		in = &secretsmanager.DeleteSecretInput{SecretId: &key, ForceDeleteWithoutRecovery: new(true)}
	}
	_, err = c.sdk.DeleteSecret(ctx, in)
	if len(secret.replicas) > 0 && isInvalid(err) {
		return problem.Retry(problem.StoreError, "%s: AWS answered %s%s", what, code(err), hintReplicated)
	}
	return c.failed(what, err)
}

// unchanged is the nearest thing to a precondition that AWS has for tags and deletion.
func (c *client) unchanged(ctx context.Context, what, key string, seen store.State) (description, error) {
	if err := c.checkWritable(key); err != nil {
		return description{}, err
	}
	secret, err := c.describeLive(ctx, key)
	if err == nil && secret.Record != seen.Record {
		return description{}, store.Changed(what)
	}
	return secret, err
}

func tags(old, record store.Record) []types.Tag {
	list := []types.Tag{{Key: new(ownerTag), Value: &record.Owner}}
	if record.Versions != old.Versions {
		list = append(list, types.Tag{Key: new(versionsTag), Value: &record.Versions})
	}
	return list
}
