package aws

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/store"
)

// The tags that hold our record.
const (
	ownerTag    = "keyward.dev/owner"
	versionsTag = "keyward.dev/versions"
)

// recoveryDays is the longest that AWS keeps a deleted secret.
const recoveryDays = 30

// Inspect calls a secret that awaits deletion absent. Create then deals with it.
func (c *client) Inspect(ctx context.Context, key string) (store.State, error) {
	state, deleted, err := c.inspect(ctx, key)
	if deleted {
		return store.State{}, fmt.Errorf("%q awaits deletion: %w", key, store.ErrNotFound)
	}
	return state, err
}

func (c *client) inspect(ctx context.Context, key string) (state store.State, deleted bool, err error) {
	if err := c.Accepts(key, nil); err != nil {
		return state, false, err
	}
	what := fmt.Sprintf("describing %q", key)
	out, err := c.sdk.DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &key})
	if err != nil {
		return state, false, c.failed(what, err)
	}
	if out.ARN == nil {
		return state, false, malformed(what)
	}
	for version, stages := range out.VersionIdsToStages {
		if slices.Contains(stages, currentStage) {
			state.Current = version
		}
	}
	for _, tag := range out.Tags {
		switch aws.ToString(tag.Key) {
		case ownerTag:
			state.Record.Owner = aws.ToString(tag.Value)
		case versionsTag:
			state.Record.Versions = aws.ToString(tag.Value)
		}
	}
	return state, out.DeletedDate != nil, nil
}

// Create restores a secret of the same owner that awaits deletion, and then fails with ErrChanged.
func (c *client) Create(ctx context.Context, key string, record store.Record) error {
	if err := c.Accepts(key, nil); err != nil {
		return err
	}
	what := fmt.Sprintf("creating %q", key)
	_, refusal := c.sdk.CreateSecret(ctx, &secretsmanager.CreateSecretInput{Name: &key, Tags: tags(store.Record{}, record)})
	if code(refusal) != codeExists && code(refusal) != codeInvalidRequest {
		return c.failed(what, refusal)
	}
	state, deleted, err := c.inspect(ctx, key)
	switch {
	case err != nil:
		return err
	case !deleted && code(refusal) == codeExists:
		return store.Changed(what)
	case !deleted:
		return c.failed(what, refusal)
	case state.Record.Owner == "" || state.Record.Owner != record.Owner:
		return problem.Retry(problem.Conflict, "%q awaits deletion in AWS and is not ours; restore it, wait until it is gone, or choose another key", key)
	}
	if _, err := c.sdk.RestoreSecret(ctx, &secretsmanager.RestoreSecretInput{SecretId: &key}); err != nil {
		return c.failed(fmt.Sprintf("restoring %q, which awaits deletion", key), err)
	}
	return store.Changed(what)
}

func (c *client) SetRecord(ctx context.Context, key string, seen store.State, record store.Record) error {
	what := fmt.Sprintf("tagging %q", key)
	if err := c.unchanged(ctx, what, key, seen); err != nil {
		return err
	}
	_, err := c.sdk.TagResource(ctx, &secretsmanager.TagResourceInput{SecretId: &key, Tags: tags(seen.Record, record)})
	return c.failed(what, err)
}

func (c *client) Delete(ctx context.Context, key string, seen store.State) error {
	what := fmt.Sprintf("deleting %q", key)
	if err := c.unchanged(ctx, what, key, seen); err != nil {
		return err
	}
	_, err := c.sdk.DeleteSecret(ctx, &secretsmanager.DeleteSecretInput{SecretId: &key, RecoveryWindowInDays: aws.Int64(recoveryDays)})
	return c.failed(what, err)
}

// unchanged is the nearest thing to a precondition that AWS has for tags and deletion.
func (c *client) unchanged(ctx context.Context, what, key string, seen store.State) error {
	state, err := c.Inspect(ctx, key)
	if err == nil && state.Record != seen.Record {
		return store.Changed(what)
	}
	return err
}

func tags(old, record store.Record) []types.Tag {
	list := []types.Tag{{Key: new(ownerTag), Value: &record.Owner}}
	if record.Versions != old.Versions {
		list = append(list, types.Tag{Key: new(versionsTag), Value: &record.Versions})
	}
	return list
}
