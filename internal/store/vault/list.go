package vault

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
)

// List implements store.Lister. Like Vault's own list, it includes a secret whose current version is deleted.
func (c *client) List(ctx context.Context, listing *store.Listing) error {
	return c.walk(ctx, listing, "metadata/", func(key string) error {
		if len(listing.Tags) == 0 || !listing.WantsKey(key) {
			return listing.Add(key, nil)
		}
		if err := listing.CountCall(); err != nil {
			return err
		}
		m, err := c.readMetadata(ctx, key)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		// A secret that has gone since it was listed has no tags, and so does not match.
		return listing.Add(key, m.Custom)
	})
}

// walk visits the keys in every folder that can hold one with the listing's prefix. It begins at the deepest
// folder that the prefix names, because a policy may allow nothing above. root is where the engine lists its keys.
func (e *engine) walk(ctx context.Context, listing *store.Listing, root string, visit func(key string) error) error {
	top := listing.Prefix[:strings.LastIndex(listing.Prefix, "/")+1]
	if top != "" {
		if err := checkKey(strings.TrimSuffix(top, "/")); err != nil {
			return err
		}
	}
	if err := listing.CountCall(); err != nil {
		return err
	}
	for pending := []string{top}; len(pending) > 0; pending = pending[1:] {
		folder := pending[0]
		names, err := e.listFolder(ctx, root, folder)
		if problem.Is(err, problem.StoreDenied) && len(folder) < len(listing.Prefix) {
			return fmt.Errorf("%w; if the prefix is a folder, end it with a slash, so that the folder above need not be listed", err)
		}
		if err != nil {
			return err
		}
		for _, name := range names {
			path := folder + name
			switch {
			case !strings.HasSuffix(name, "/"):
				err = visit(path)
			case !strings.HasPrefix(path, listing.Prefix):
			case len(path) > maxKey:
				err = problem.Stall(problem.TooLarge, "the listing has a folder whose path is longer than %d bytes", maxKey)
			default:
				// The call is counted now, so that the folders that wait are limited too.
				err = listing.CountCall()
				pending = append(pending, path)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// listFolder returns the names in a folder. Those of folders end in a slash, as folder does unless it is the top.
func (e *engine) listFolder(ctx context.Context, root, folder string) ([]string, error) {
	r, err := e.callEngine(ctx, hashicorp.Request{
		What: fmt.Sprintf("listing %q", e.mount+"/"+folder), Method: http.MethodGet, Path: root + folder, Query: url.Values{"list": {"true"}},
	})
	// Vault has no empty folders, and calls one absent.
	if err != nil || r.Absent() {
		return nil, err
	}
	var answer struct{ Data struct{ Keys []string } }
	if err := r.decode(&answer); err != nil {
		return nil, err
	}
	if answer.Data.Keys == nil {
		return nil, r.Malformed()
	}
	for _, name := range answer.Data.Keys {
		if !isSegment(strings.TrimSuffix(name, "/")) {
			return nil, r.Malformed()
		}
	}
	return answer.Data.Keys, nil
}

// isSegment reports whether a name leads to something inside its folder.
func isSegment(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.Contains(name, "/")
}
