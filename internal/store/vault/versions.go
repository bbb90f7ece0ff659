package vault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/retry"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
)

// Read refuses an answer that lacks a version that we have just written.
func (c *client) Read(ctx context.Context, key, version string) (store.Version, error) {
	query := url.Values{}
	if version != "" {
		if _, err := parseVersion(key, version); err != nil {
			return store.Version{}, err
		}
		query.Set("version", version)
	}
	for range retry.Attempts(ctx, hashicorp.StandbyBackoff) {
		written, _ := c.recent.version(key, c.now())
		v, err := c.readVersion(ctx, key, query)
		concerned := written > 0 && (version == "" || version == strconv.Itoa(written))
		outdated := errors.Is(err, store.ErrNotFound) || err == nil && v.Number < int64(written)
		if !concerned || !outdated {
			return v, err
		}
	}
	return store.Version{}, hashicorp.Lagging(fmt.Sprintf("reading %q", key))
}

func (c *client) readVersion(ctx context.Context, key string, query url.Values) (store.Version, error) {
	r, err := c.call(ctx, key, hashicorp.Request{What: "reading", Method: http.MethodGet, Path: "data", Query: query})
	if err != nil {
		return store.Version{}, err
	}
	var answer struct {
		Data struct {
			Data     json.RawMessage
			Metadata struct {
				Version int
				Created string `json:"created_time"`
			}
		}
	}
	if r.deletedVersion() {
		return store.Version{}, fmt.Errorf("%s: %w", r.What, store.ErrUnreadable)
	}
	if err := r.decode(&answer); err != nil {
		return store.Version{}, err
	}
	if answer.Data.Metadata.Version < 1 {
		return store.Version{}, r.Malformed()
	}
	v, err := r.version(strconv.Itoa(answer.Data.Metadata.Version), sensitive.New(answer.Data.Data))
	if err != nil {
		return store.Version{}, err
	}
	v.Number = int64(answer.Data.Metadata.Version)
	// A time that cannot be parsed stays zero, which says that it is unknown.
	created, _ := time.Parse(time.RFC3339Nano, answer.Data.Metadata.Created)
	v.Created = store.TrustedTime(created, c.now())
	return v, nil
}

func (c *client) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (string, error) {
	if err := c.Accepts(key, &payload); err != nil {
		return "", err
	}
	object, err := payload.AsObject()
	if err != nil {
		return "", err
	}
	var body struct {
		Options struct {
			CAS int `json:"cas"`
		} `json:"options"`
		Data json.RawMessage `json:"data"`
	}
	body.Data = object.Reveal()
	if seen.Current != "" {
		if body.Options.CAS, err = parseVersion(key, seen.Current); err != nil {
			return "", err
		}
	}
	r, err := c.call(ctx, key, hashicorp.Request{What: "writing", Method: http.MethodPost, Path: "data", Body: body})
	if err != nil {
		return "", err
	}
	var answer struct{ Data struct{ Version int } }
	if err := r.decode(&answer); err != nil {
		return "", err
	}
	if answer.Data.Version < 1 {
		return "", r.Malformed()
	}
	c.recent.note(key, answer.Data.Version, c.now())
	return strconv.Itoa(answer.Data.Version), nil
}

func (c *client) Retire(ctx context.Context, key, version string, destroy bool) error {
	n, err := parseVersion(key, version)
	if err != nil {
		return err
	}
	r := hashicorp.Request{What: "deleting a version of", Method: http.MethodPost, Path: "delete", Body: map[string][]int{"versions": {n}}}
	if destroy {
		r.What = "destroying a version of"
		r.Path = "destroy"
	}
	return c.do(ctx, key, r)
}

// parseVersion refuses 0, which Vault would take for the current version.
func parseVersion(key, version string) (int, error) {
	n, err := strconv.Atoi(version)
	if err != nil || n < 1 || strconv.Itoa(n) != version {
		return 0, problem.Stall(problem.InvalidSpec, "%q is not a version of %q: Vault numbers them from 1", version, key)
	}
	return n, nil
}

// SettlesRaces is true because every write is a check-and-set.
func (c *client) SettlesRaces() bool { return true }
