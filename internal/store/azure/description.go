package azure

import (
	"context"
	"time"

	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/store"
)

// Describe implements store.Describer. Each version has metadata of its own, which Key Vault gives only together with the value.
func (c *client) Describe(ctx context.Context, key, version string) (store.Description, error) {
	secret, _, err := c.get(ctx, key, version)
	if err != nil {
		return store.Description{}, err
	}
	found := store.Description{Tags: store.Without(tags(secret.Tags).plain(), recordTags...)}
	if attributes := secret.Attributes; attributes != nil {
		found.Created = ptr.Deref(attributes.Created, time.Time{})
		found.Updated = ptr.Deref(attributes.Updated, time.Time{})
		found.NotBefore = ptr.Deref(attributes.NotBefore, time.Time{})
		found.Expires = ptr.Deref(attributes.Expires, time.Time{})
	}
	return found, nil
}
