package gcp

import "context"

// CanonicalName returns the name of a secret that exists, with its project's number.
func (c *Client) CanonicalName(ctx context.Context, key string) (string, error) {
	secret, err := c.getSecret(ctx, key)
	return secret.GetName(), err
}
