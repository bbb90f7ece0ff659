package gcp

import (
	"context"
	"fmt"
)

// CanonicalName returns the name of a secret that exists, with its project's number.
func (c *Client) CanonicalName(ctx context.Context, key string) (string, error) {
	if simulated, ok := c.sdk.(*overlay); ok && simulated.creates(c.parent+"/secrets/"+key) {
		return "", fmt.Errorf("%w: Google gives the project's number only once %q exists", ErrUnforeseeable, key)
	}
	secret, err := c.getSecret(ctx, key)
	return secret.GetName(), err
}
