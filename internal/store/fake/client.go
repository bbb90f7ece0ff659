// Package fake is the store.Client whose secrets are written in the store's own spec. It is for trying things out.
package fake

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

// onlyID is the ID of every version. Readers compare the bytes.
const onlyID = "current"

// exactPrefix lets Read tell the version whose name is empty from the current one.
const exactPrefix = "="

// Entry is one version of a secret.
type Entry struct {
	Key, Version string
	Value        sensitive.Value
	// Members, unless nil, is given as the version's Fields.
	Members sensitive.Data
}

// Client makes no calls.
type Client struct {
	mu sync.Mutex
	// entries has the versions of each key, by name.
	entries map[string]map[string]Entry
	// sent has the size of each entry that Send has made.
	sent map[string]int
}

// New returns a client that holds only the entries. Of two for one version, the later counts.
func New(entries []Entry) *Client {
	c := &Client{entries: map[string]map[string]Entry{}, sent: map[string]int{}}
	for _, entry := range entries {
		c.add(entry)
	}
	return c
}

func (c *Client) add(entry Entry) {
	if c.entries[entry.Key] == nil {
		c.entries[entry.Key] = map[string]Entry{}
	}
	c.entries[entry.Key][entry.Version] = entry
}

// Exactly returns what Read takes for the version of that name, which may be empty.
func Exactly(version string) string { return exactPrefix + version }

// Check implements store.Client.
func (*Client) Check(context.Context) error { return nil }

// Accepts implements store.Client.
func (*Client) Accepts(string, *store.Payload) error { return nil }

// Read takes a version from Exactly. The current version is the one whose name sorts last.
func (c *Client) Read(_ context.Context, key, version string) (store.Version, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name, isExact := strings.CutPrefix(version, exactPrefix)
	if !isExact {
		for other := range c.entries[key] {
			name = max(name, other)
		}
	}
	entry, exists := c.entries[key][name]
	if !exists {
		return store.Version{}, fmt.Errorf("reading %q: %w", key, store.ErrNotFound)
	}
	v := store.Version{ID: onlyID, Payload: store.Payload{Bytes: entry.Value}}
	if entry.Members != nil {
		v.Fields = store.ObjectOf(entry.Members).Bytes
	}
	return v, nil
}

// List implements store.Lister. No secret has tags.
func (c *Client) List(_ context.Context, listing *store.Listing) error {
	c.mu.Lock()
	keys := slices.Collect(maps.Keys(c.entries))
	c.mu.Unlock()
	for _, key := range keys {
		if err := listing.Add(key, nil); err != nil {
			return err
		}
	}
	return nil
}
