package vault

import (
	"context"
	"net/http"
	"time"

	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
)

// Describe implements store.Describer. KV version 1 has no metadata, so its client does not.
func (c *client) Describe(ctx context.Context, key, _ string) (store.Description, error) {
	r, err := c.call(ctx, key, hashicorp.Request{What: "reading the metadata of", Method: http.MethodGet, Path: "metadata"})
	if err != nil {
		return store.Description{}, err
	}
	var answer struct {
		Data struct {
			metadata
			Created            time.Time `json:"created_time"`
			Updated            time.Time `json:"updated_time"`
			DeleteVersionAfter string    `json:"delete_version_after"`
		}
	}
	if err := r.decode(&answer); err != nil {
		return store.Description{}, err
	}
	found := answer.Data
	lifetime, err := time.ParseDuration(found.DeleteVersionAfter)
	if err != nil || found.Current == nil {
		return store.Description{}, r.Malformed()
	}
	return store.Description{
		Tags:    store.Without(found.Custom, ownerKey, versionsKey, formatKey),
		Created: found.Created, Updated: found.Updated,
		CurrentVersion: int64(*found.Current), DeleteVersionAfter: lifetime,
	}, nil
}
