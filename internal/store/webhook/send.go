package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

var _ store.Sender = (*Client)(nil)

// Settings are the store.Settings of a webhook.
type Settings struct {
	// SecretKey, unless empty, is .remoteRef.secretKey.
	SecretKey string
}

// Configure implements store.Settings.
func (s Settings) Configure(c store.Client) (store.Client, error) {
	client, isWebhook := c.(*Client)
	if !isWebhook {
		return nil, problem.Stall(problem.InvalidStore, "the store is not a webhook, and cannot take the settings of one")
	}
	configured := *client
	configured.settings = s
	return &configured, nil
}

// referenceToPush is the same for a push, for the look before it and for its deletion, so that all three reach one address.
func (c *Client) referenceToPush(key string) reference {
	about := reference{"remoteKey": key, "namespace": c.config.Namespace}
	if c.settings.SecretKey != "" {
		about["secretKey"] = c.settings.SecretKey
	}
	return about
}

// Send gives the templates the value under the key's own name in .remoteRef. Without a template, the value is the body.
func (c *Client) Send(ctx context.Context, key string, payload store.Payload) error {
	if key == "namespace" && c.config.MayUseNamespace() {
		return problem.Stall(problem.InvalidSpec, "the value of the key %q would pass for .remoteRef.namespace in the store's templates; choose another key", key)
	}
	about := c.referenceToPush(key)
	about[key] = string(payload.Bytes.Reveal())

	what, body := fmt.Sprintf("sending %q", key), payload.Bytes
	if c.config.Body != "" {
		var err error
		if body, err = c.render(ctx, "the body", c.config.Body, about); err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
	}
	_, err := c.call(ctx, what, cmp.Or(c.config.Method, http.MethodPost), about, body)
	if errors.Is(err, store.ErrNotFound) {
		return problem.Retry(problem.StoreError, "%s: the webhook answered HTTP 404; check the URL", what)
	}
	return err
}

// Has asks with GET and no body whatever the store's method is, because that method may be the one that writes.
func (c *Client) Has(ctx context.Context, key string) (bool, error) {
	about := c.referenceToRead(key, "", "")
	maps.Copy(about, c.referenceToPush(key))
	_, err := c.call(ctx, fmt.Sprintf("looking for %q", key), http.MethodGet, about, sensitive.Value{})
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Recall implements store.Sender.
func (c *Client) Recall(ctx context.Context, key string) error {
	_, err := c.call(ctx, fmt.Sprintf("deleting %q", key), http.MethodDelete, c.referenceToPush(key), sensitive.Value{})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
