package gcp

import (
	"context"

	"keyward.dev/keyward/internal/store"
)

// Describe implements store.Describer.
func (c *Client) Describe(ctx context.Context, key, _ string) (store.Description, error) {
	secret, err := c.getSecret(ctx, key)
	if err != nil {
		return store.Description{}, err
	}
	return store.Description{
		Tags:        secret.Labels,
		Annotations: store.Without(secret.Annotations, ownerAnnotation, versionsAnnotation, managedAnnotation, formatAnnotation),
		Created:     timeOf(secret.CreateTime), Expires: timeOf(secret.GetExpireTime()),
	}, nil
}
