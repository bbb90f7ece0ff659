package azure

import (
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/store"
)

// Describe implements store.Describer. Each version has metadata of its own, which Key Vault gives only together with the value.
func (c *client) Describe(ctx context.Context, key, version string) (store.Description, error) {
	if object, isObject := c.objectAt(key); isObject {
		found, err := c.getObject(ctx, object, version)
		return descriptionOf(found.Tags, found.Attributes), err
	}
	secret, _, err := c.get(ctx, key, version)
	if err != nil {
		return store.Description{}, err
	}
	return descriptionOf(secret.Tags, secret.Attributes), nil
}

func descriptionOf(all tags, attributes *azsecrets.SecretAttributes) store.Description {
	found := store.Description{Tags: store.Without(all.plain(), recordTags...)}
	if attributes != nil {
		found.Created = ptr.Deref(attributes.Created, time.Time{})
		found.Updated = ptr.Deref(attributes.Updated, time.Time{})
		found.NotBefore = ptr.Deref(attributes.NotBefore, time.Time{})
		found.Expires = ptr.Deref(attributes.Expires, time.Time{})
	}
	return found
}
