package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/retry"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
)

// The keys of our record in a secret's custom metadata.
const (
	ownerKey    = "keyward.dev/owner"
	versionsKey = "keyward.dev/versions"
	formatKey   = "keyward.dev/format"
)

// metadata is a secret's, as far as we use it.
type metadata struct {
	Current *int              `json:"current_version"`
	Custom  map[string]string `json:"custom_metadata"`
	// Revision counts the changes to the metadata itself. Only OpenBao has it.
	Revision *int `json:"current_metadata_version"`
}

func (m metadata) record() store.Record {
	return store.Record{Owner: m.Custom[ownerKey], Versions: m.Custom[versionsKey]}
}

func (c *client) Inspect(ctx context.Context, key string) (store.State, error) {
	m, err := c.freshMetadata(ctx, key)
	if err != nil {
		return store.State{}, err
	}
	return m.state(), nil
}

func (m metadata) state() store.State {
	state := store.State{Record: m.record(), Format: m.Custom[formatKey], MayLag: true}
	if *m.Current > 0 {
		state.Current = strconv.Itoa(*m.Current)
	}
	return state
}

// freshMetadata refuses an answer that lacks what we have just written.
func (c *client) freshMetadata(ctx context.Context, key string) (metadata, error) {
	for range retry.Attempts(ctx, hashicorp.StandbyBackoff) {
		written, recent := c.recent.version(key, c.now())
		m, err := c.readMetadata(ctx, key)
		outdated := errors.Is(err, store.ErrNotFound) || err == nil && *m.Current < written
		if !recent || !outdated {
			return m, err
		}
	}
	return metadata{}, hashicorp.Lagging(fmt.Sprintf("reading the metadata of %q", key))
}

func (c *client) readMetadata(ctx context.Context, key string) (metadata, error) {
	r, err := c.call(ctx, key, hashicorp.Request{What: "reading the metadata of", Method: http.MethodGet, Path: "metadata"})
	if err != nil {
		return metadata{}, err
	}
	var answer struct{ Data metadata }
	if err := r.decode(&answer); err != nil {
		return metadata{}, err
	}
	if answer.Data.Current == nil {
		return metadata{}, r.Malformed()
	}
	return answer.Data, nil
}

func (c *client) Create(ctx context.Context, key string, record store.Record) error {
	return c.create(ctx, key, withRecord(nil, record))
}

func (c *client) create(ctx context.Context, key string, custom map[string]*string) error {
	// The mount may have been replaced by one of version 1, where every secret seems absent and this write would be stored as one.
	if err := c.Check(ctx); err != nil {
		return err
	}
	// Vault would update a secret that exists.
	if err := c.checkAbsent(ctx, key); err != nil {
		return err
	}
	err := c.do(ctx, key, hashicorp.Request{What: "creating", Method: http.MethodPost, Path: "metadata", Body: metadataBody{Custom: custom, CAS: new(0)}})
	if err == nil {
		c.recent.note(key, 0, c.now())
	}
	// A policy that grants create and not update refuses the loser of a race.
	if problem.Is(err, problem.StoreDenied) {
		return cmp.Or(c.checkAbsent(ctx, key), err)
	}
	return err
}

func (c *client) checkAbsent(ctx context.Context, key string) error {
	switch _, err := c.Inspect(ctx, key); {
	case err == nil:
		return fmt.Errorf("creating %q: %w", key, store.ErrChanged)
	case !errors.Is(err, store.ErrNotFound):
		return err
	}
	return nil
}

func (c *client) SetRecord(ctx context.Context, key string, seen store.State, record store.Record) error {
	m, err := c.unchanged(ctx, key, seen)
	if err != nil {
		return err
	}
	body := metadataBody{Custom: customMetadata(record), CAS: m.Revision}
	return c.do(ctx, key, hashicorp.Request{What: "updating the metadata of", Method: http.MethodPatch, Path: "metadata", Body: body})
}

func (c *client) Delete(ctx context.Context, key string, seen store.State) error {
	if _, err := c.unchanged(ctx, key, seen); err != nil {
		return err
	}
	// Even if the reply is lost, our earlier writes may be gone from now on.
	c.recent.forget(key)
	if err := c.do(ctx, key, hashicorp.Request{What: "deleting", Method: http.MethodDelete, Path: "metadata"}); err != nil {
		return err
	}
	return c.awaitDeletion(ctx, key, seen)
}

// awaitDeletion is needed because a standby that has yet to learn of a secret reports success and deletes nothing.
func (c *client) awaitDeletion(ctx context.Context, key string, seen store.State) error {
	for range retry.Attempts(ctx, hashicorp.StandbyBackoff) {
		m, err := c.readMetadata(ctx, key)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return nil
		case err != nil:
			return err
		case m.record() != seen.Record:
			// Someone else has made a secret of that name since.
			return nil
		}
	}
	return store.Changed(fmt.Sprintf("deleting %q", key))
}

// unchanged is the nearest thing to a precondition that Vault has for metadata, and that OpenBao has for deletion.
func (c *client) unchanged(ctx context.Context, key string, seen store.State) (metadata, error) {
	m, err := c.freshMetadata(ctx, key)
	if err == nil && m.record() != seen.Record {
		return metadata{}, store.Changed(fmt.Sprintf("changing %q", key))
	}
	return m, err
}

type metadataBody struct {
	Custom map[string]*string `json:"custom_metadata"`
	// CAS is OpenBao's precondition: the metadata's revision, or 0 to create. Vault ignores it.
	CAS *int `json:"metadata_cas,omitempty"`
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

// withRecord returns the whole custom metadata of a secret that has those entries, and that record in place of any other.
func withRecord(entries map[string]string, record store.Record) map[string]*string {
	custom := map[string]*string{}
	for key, value := range entries {
		custom[key] = &value
	}
	maps.Copy(custom, customMetadata(record))
	maps.DeleteFunc(custom, func(_ string, value *string) bool { return value == nil })
	return custom
}
