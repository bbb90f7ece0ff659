package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"

	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/store"
)

// The keys of our record in a secret's custom metadata.
const (
	ownerKey    = "keyward.dev/owner"
	versionsKey = "keyward.dev/versions"
)

func (c *client) Inspect(ctx context.Context, key string) (store.State, error) {
	r, err := c.call(ctx, key, request{what: "reading the metadata of", method: http.MethodGet, path: "metadata"})
	if err != nil {
		return store.State{}, err
	}
	var answer struct {
		Data struct {
			Current *int              `json:"current_version"`
			Custom  map[string]string `json:"custom_metadata"`
		}
	}
	if err := r.decode(&answer); err != nil {
		return store.State{}, err
	}
	metadata := answer.Data
	if metadata.Current == nil {
		return store.State{}, r.malformed()
	}
	state := store.State{Record: store.Record{Owner: metadata.Custom[ownerKey], Versions: metadata.Custom[versionsKey]}}
	if *metadata.Current > 0 {
		state.Current = strconv.Itoa(*metadata.Current)
	}
	return state, nil
}

func (c *client) Create(ctx context.Context, key string, record store.Record) error {
	// Vault would update a secret that exists.
	if err := c.vacant(ctx, key); err != nil {
		return err
	}
	custom := customMetadata(record)
	maps.DeleteFunc(custom, func(_ string, value *string) bool { return value == nil })
	err := c.do(ctx, key, request{what: "creating", method: http.MethodPost, path: "metadata", body: metadataBody{custom}})
	// A policy that grants create and not update refuses the loser of a race.
	if problem.Is(err, problem.StoreDenied) {
		return cmp.Or(c.vacant(ctx, key), err)
	}
	return err
}

func (c *client) vacant(ctx context.Context, key string) error {
	switch _, err := c.Inspect(ctx, key); {
	case err == nil:
		return fmt.Errorf("creating %q: %w", key, store.ErrChanged)
	case !errors.Is(err, store.ErrNotFound):
		return err
	}
	return nil
}

func (c *client) SetRecord(ctx context.Context, key string, seen store.State, record store.Record) error {
	if err := c.unchanged(ctx, key, seen); err != nil {
		return err
	}
	return c.do(ctx, key, request{what: "updating the metadata of", method: http.MethodPatch, path: "metadata", body: metadataBody{customMetadata(record)}})
}

func (c *client) Delete(ctx context.Context, key string, seen store.State) error {
	if err := c.unchanged(ctx, key, seen); err != nil {
		return err
	}
	return c.do(ctx, key, request{what: "deleting", method: http.MethodDelete, path: "metadata"})
}

// unchanged is the nearest thing to a precondition that Vault has for metadata.
func (c *client) unchanged(ctx context.Context, key string, seen store.State) error {
	state, err := c.Inspect(ctx, key)
	if err == nil && state.Record != seen.Record {
		return fmt.Errorf("changing %q: %w", key, store.ErrChanged)
	}
	return err
}

type metadataBody struct {
	Custom map[string]*string `json:"custom_metadata"`
}

// customMetadata has null for what is empty: Vault refuses empty values, and a patch removes those.
func customMetadata(record store.Record) map[string]*string {
	custom := map[string]*string{ownerKey: &record.Owner, versionsKey: &record.Versions}
	for key, value := range custom {
		if *value == "" {
			custom[key] = nil
		}
	}
	return custom
}
