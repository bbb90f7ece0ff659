package aws

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
)

// Describe implements store.Describer. A secret that awaits deletion is absent.
func (c *client) Describe(ctx context.Context, key, _ string) (store.Description, error) {
	if err := c.checkReadable(key); err != nil {
		return store.Description{}, err
	}
	what := fmt.Sprintf("describing %q", key)
	out, err := c.sdk.DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &key})
	switch {
	case err != nil:
		return store.Description{}, c.failed(what, err)
	case out.ARN == nil:
		return store.Description{}, amazon.Malformed(what)
	case out.DeletedDate != nil:
		return store.Description{}, fmt.Errorf("%q awaits deletion: %w", key, store.ErrNotFound)
	}
	all := make(map[string]string, len(out.Tags))
	for _, tag := range out.Tags {
		all[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return store.Description{
		Tags:    store.Without(all, ownerTag, versionsTag, formatTag),
		Created: aws.ToTime(out.CreatedDate), Updated: aws.ToTime(out.LastChangedDate),
	}, nil
}

// Describe implements store.Describer. It gives only tags, because the call for the rest needs a right on every parameter.
func (p *parameters) Describe(ctx context.Context, key, _ string) (store.Description, error) {
	name, err := p.nameToRead(key)
	if err != nil {
		return store.Description{}, err
	}
	all, err := p.tagsOf(ctx, name)
	if err != nil {
		return store.Description{}, err
	}
	return store.Description{Tags: store.Without(all, ownerTag, versionsTag, formatTag)}, nil
}
