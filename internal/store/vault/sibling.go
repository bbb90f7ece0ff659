package vault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
)

// KV version 1 has no metadata, so a secret's record is a second secret beside it, and
// the two cannot be written at once. While a secret is being created or deleted, its record is
// therefore marked as unconfirmed. If that work is cut short, a value at the key may be ours, or one
// that someone else has put there since. It counts as ours only if it is the value that this
// client was handling, or the one that is being published. Any other is left alone.

const recordSuffix = ".keyward-record"

// siblingRecord is what is stored at a key with recordSuffix.
type siblingRecord struct {
	Owner       string `json:"keyward.dev/owner"`
	Versions    string `json:"keyward.dev/versions,omitempty"`
	Format      string `json:"keyward.dev/format,omitempty"`
	Unconfirmed bool   `json:"keyward.dev/unconfirmed,omitempty"`
}

func siblingOf(record store.Record) siblingRecord {
	return siblingRecord{Owner: record.Owner, Versions: record.Versions}
}

func (s siblingRecord) record() store.Record {
	return store.Record{Owner: s.Owner, Versions: s.Versions}
}

// pair is what Vault has of one secret. Either half can be missing.
type pair struct {
	hasValue, hasRecord bool
	digest              sensitive.Digest
	sibling             siblingRecord
}

func (c *unversioned) readPair(ctx context.Context, key string) (found pair, err error) {
	value, err := c.Read(ctx, key, "")
	switch {
	case err == nil:
		found.hasValue = true
		found.digest = digestOf(value.Payload)
	case !errors.Is(err, store.ErrNotFound):
		return pair{}, err
	}
	r, err := c.callEngine(ctx, hashicorp.Request{What: fmt.Sprintf("reading %q", key+recordSuffix), Method: http.MethodGet, Path: key + recordSuffix})
	if err != nil || r.Absent() {
		return found, err
	}
	if err := r.err(); err != nil {
		return pair{}, err
	}
	var answer struct{ Data siblingRecord }
	isRecord := r.Parse(&answer) && answer.Data.Owner != ""
	if !isRecord && answer.Data.Format == "" {
		return pair{}, problem.Retry(problem.Conflict, "%q is where Keyward keeps its record of %q, and holds something else; choose another key", key+recordSuffix, key)
	}
	found.hasRecord = true
	found.sibling = answer.Data
	return found, nil
}

// readPairToChange also checks the mount again, because it may have been upgraded to version 2.
func (c *unversioned) readPairToChange(ctx context.Context, key string) (pair, error) {
	if err := c.Check(ctx); err != nil {
		return pair{}, err
	}
	return c.readPair(ctx, key)
}

// Inspect reports a record that has no value as a secret with no version, so that its owner can remove it.
func (c *unversioned) Inspect(ctx context.Context, key string) (store.State, error) {
	found, err := c.readPair(ctx, key)
	if err != nil {
		return store.State{}, err
	}
	if !found.hasValue && !found.hasRecord {
		return store.State{}, fmt.Errorf("reading %q: %w", key, store.ErrNotFound)
	}
	state := store.State{Record: found.sibling.record(), Format: found.sibling.Format}
	if found.hasValue {
		state.Current = onlyVersion
	}
	if found.hasValue && found.sibling.Unconfirmed {
		// The owner calls this only if the value is the one that it publishes.
		state.Tidy = func(ctx context.Context) { c.confirmIfUnchanged(ctx, key, found) }
	}
	return state, nil
}

// confirmIfUnchanged ignores a failure, since the next Inspect offers it again.
func (c *unversioned) confirmIfUnchanged(ctx context.Context, key string, seen pair) {
	c.unconfirmed.remember(key, seen.digest)
	if found, err := c.readPairToChange(ctx, key); err == nil && found == seen {
		_ = c.confirm(ctx, key, found.sibling.record())
	}
}

func (c *unversioned) SetRecord(ctx context.Context, key string, seen store.State, record store.Record) error {
	found, err := c.readPairToChange(ctx, key)
	if err != nil {
		return err
	}
	if found.sibling.record() != seen.Record {
		return store.Changed(fmt.Sprintf("changing %q", key))
	}
	// Only a new owner's adoption settles whose the value is.
	staysInDoubt := c.mayBeForeign(key, found) && record.Owner == seen.Record.Owner
	switch {
	case record.Owner == "":
		return c.remove(ctx, key+recordSuffix)
	case !found.hasValue, staysInDoubt:
		return c.markUnconfirmed(ctx, key, found, record)
	}
	return c.confirm(ctx, key, record)
}

func (c *unversioned) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (string, error) {
	if err := c.Accepts(key, &payload); err != nil {
		return "", err
	}
	object, err := payload.AsObject()
	if err != nil {
		return "", err
	}
	found, err := c.readPairToChange(ctx, key)
	if err != nil {
		return "", err
	}
	if !found.isAsSeen(seen) {
		return "", store.Changed(fmt.Sprintf("writing %q", key))
	}
	if found.hasValue {
		err = c.replace(ctx, key, found, object)
	} else {
		c.unconfirmed.remember(key, digestOf(payload))
		err = c.create(ctx, key, found, seen.Record, object)
	}
	if err != nil {
		return "", err
	}
	return onlyVersion, nil
}

// isAsSeen allows for a secret that is yet to be made, for which seen has the record that it is to get.
func (p pair) isAsSeen(seen store.State) bool {
	if !p.hasValue && !p.hasRecord {
		return seen.Current == ""
	}
	return p.hasValue == (seen.Current != "") && p.sibling.record() == seen.Record
}

func (c *unversioned) create(ctx context.Context, key string, found pair, record store.Record, object sensitive.Value) error {
	if err := c.markUnconfirmed(ctx, key, found, record); err != nil {
		return err
	}
	if err := c.put(ctx, key, json.RawMessage(object.Reveal())); err != nil {
		return err
	}
	return c.confirm(ctx, key, record)
}

func (c *unversioned) replace(ctx context.Context, key string, found pair, object sensitive.Value) error {
	if c.mayBeForeign(key, found) {
		// Without the record, the secret is one that Keyward did not create, and the usual rules for those apply.
		if err := c.remove(ctx, key+recordSuffix); err != nil {
			return err
		}
		return store.Changed(fmt.Sprintf("writing %q", key))
	}
	if found.sibling.Unconfirmed {
		if err := c.confirm(ctx, key, found.sibling.record()); err != nil {
			return err
		}
	}
	return c.put(ctx, key, json.RawMessage(object.Reveal()))
}

func (c *unversioned) Delete(ctx context.Context, key string, seen store.State) error {
	found, err := c.readPairToChange(ctx, key)
	switch {
	case err != nil:
		return err
	case found.sibling.record() != seen.Record:
		return store.Changed(fmt.Sprintf("deleting %q", key))
	case c.mayBeForeign(key, found):
		return problem.Retry(problem.Conflict, "Keyward was interrupted while it created or deleted %q, and cannot tell whose value is there now; "+
			"delete that secret yourself, or keep it by deleting %q", key, key+recordSuffix)
	}
	if found.hasValue {
		c.unconfirmed.remember(key, found.digest)
		if err := c.markUnconfirmed(ctx, key, found, seen.Record); err != nil {
			return err
		}
		if err := c.remove(ctx, key); err != nil {
			return err
		}
	}
	c.unconfirmed.forget(key)
	return c.remove(ctx, key+recordSuffix)
}

func (c *unversioned) mayBeForeign(key string, found pair) bool {
	return found.hasValue && found.sibling.Unconfirmed && !c.unconfirmed.has(key, found.digest)
}

// markUnconfirmed writes nothing for a secret that has no owner.
func (c *unversioned) markUnconfirmed(ctx context.Context, key string, found pair, record store.Record) error {
	sibling := siblingOf(record)
	sibling.Unconfirmed = true
	if record.Owner == "" || sibling == found.sibling {
		return nil
	}
	return c.put(ctx, key+recordSuffix, sibling)
}

func (c *unversioned) confirm(ctx context.Context, key string, record store.Record) error {
	if record.Owner != "" {
		if err := c.put(ctx, key+recordSuffix, siblingOf(record)); err != nil {
			return err
		}
	}
	c.unconfirmed.forget(key)
	return nil
}

// digestOf is the same for a payload that is written and for what is read back.
func digestOf(payload store.Payload) sensitive.Digest {
	object, _ := payload.AsObject() // Accepts or Read has parsed it.
	return object.Digest()
}

// maxUnconfirmed bounds the memory that writes take which keep failing.
const maxUnconfirmed = 4096

// unconfirmedValues has the digest of each value that a client has begun to create or delete.
// It is kept in memory only, because a stored digest must be keyed, and a store's client has no key for that.
type unconfirmedValues struct {
	mu    sync.Mutex
	byKey map[string]sensitive.Digest
}

func (u *unconfirmedValues) remember(key string, digest sensitive.Digest) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byKey == nil || len(u.byKey) >= maxUnconfirmed {
		u.byKey = map[string]sensitive.Digest{}
	}
	u.byKey[key] = digest
}

func (u *unconfirmedValues) has(key string, digest sensitive.Digest) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	remembered, isKnown := u.byKey[key]
	return isKnown && remembered == digest
}

func (u *unconfirmedValues) forget(key string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.byKey, key)
}
