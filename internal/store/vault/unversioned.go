package vault

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
)

// onlyVersion is the ID of every value in KV version 1. Readers and publishers compare the
// bytes, so they need no other. One made from the value would let a weak value be guessed from status.
const onlyVersion = "current"

// versionedRoots are the paths at which KV version 2 answers a read with something of its own.
var versionedRoots = []string{"config", "data", "metadata", "subkeys"}

// unversioned is the client of KV version 1, which keeps one object at each path and nothing else.
type unversioned struct {
	*engine
	unconfirmed unconfirmedValues
}

func (c *unversioned) Accepts(key string, payload *store.Payload) error {
	if err := checkSecret(key, payload); err != nil {
		return err
	}
	if strings.HasSuffix(key, recordSuffix) {
		return problem.Stall(problem.InvalidSpec, "%q ends in %s, as the records do that Keyward keeps in KV version 1; choose another key", key, recordSuffix)
	}
	if payload == nil {
		return nil
	}
	object, err := payload.AsObject()
	if err == nil && string(object.Reveal()) == "{}" {
		return problem.Stall(problem.InvalidSpec, "the payload for %q has no keys, and KV version 1 needs at least one", key)
	}
	return err
}

func (c *unversioned) Read(ctx context.Context, key, version string) (store.Version, error) {
	if err := c.Accepts(key, nil); err != nil {
		return store.Version{}, err
	}
	if version != "" && version != onlyVersion {
		return store.Version{}, problem.Stall(problem.InvalidSpec, "KV version 1 keeps no versions, so %q has no version %q; leave the version out", key, version)
	}
	// If the engine has been upgraded, nothing in the answer for such a key would show it.
	if root, _, _ := strings.Cut(key, "/"); slices.Contains(versionedRoots, root) {
		if err := c.Check(ctx); err != nil {
			return store.Version{}, err
		}
	}
	r, err := c.callEngine(ctx, hashicorp.Request{What: fmt.Sprintf("reading %q", key), Method: http.MethodGet, Path: key})
	if err != nil {
		return store.Version{}, err
	}
	var answer struct{ Data json.RawMessage }
	if err := r.decode(&answer); err != nil {
		return store.Version{}, err
	}
	return r.version(onlyVersion, sensitive.New(answer.Data))
}

// List implements store.Lister.
func (c *unversioned) List(ctx context.Context, listing *store.Listing) error {
	if len(listing.Tags) > 0 {
		return problem.Stall(problem.InvalidSpec, "KV version 1 has no metadata, so its secrets cannot be found by tags; use a prefix or a name pattern")
	}
	if err := c.Check(ctx); err != nil {
		return err
	}
	return c.walk(ctx, listing, "", func(key string) error {
		if strings.HasSuffix(key, recordSuffix) {
			return nil
		}
		return listing.Add(key, nil)
	})
}

// SettlesRaces is false because every write replaces whatever is there.
func (*unversioned) SettlesRaces() bool { return false }

func (c *unversioned) put(ctx context.Context, path string, object any) error {
	return c.change(ctx, hashicorp.Request{What: fmt.Sprintf("writing %q", path), Method: http.MethodPost, Path: path, Body: object})
}

func (c *unversioned) remove(ctx context.Context, path string) error {
	return c.change(ctx, hashicorp.Request{What: fmt.Sprintf("deleting %q", path), Method: http.MethodDelete, Path: path})
}

func (c *unversioned) change(ctx context.Context, request hashicorp.Request) error {
	r, err := c.callEngine(ctx, request)
	if err != nil {
		return err
	}
	return r.Err()
}
