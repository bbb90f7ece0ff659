package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"

	"keyward.dev/keyward/internal/base/problem"
)

// Properties is some properties that a remote secret should have, beside those of others.
type Properties struct {
	Key string
	// Object has the properties, as ObjectOf gives them.
	Object Payload
	// Owner is made of results of Abbreviate, joined by colons.
	Owner string
	// Adopt, Predecessor, Hold and Last are as in Publication, but apply to each property.
	Adopt       bool
	Predecessor func(owner string) bool
	Hold        error
	Last        string
	// RemovesFormer removes the owner's properties that are no longer in Object. Otherwise they stay, as nobody's.
	RemovesFormer bool
}

// members is a JSON object whose values keep their spelling.
type members map[string]json.RawMessage

// sharedSecret is a secret whose properties have several owners, as it was last read.
type sharedSecret struct {
	key     string
	state   State
	exists  bool
	record  propertyRecord
	members members
}

// SetProperties gives a secret the properties, and keeps its others. It adds a version only if one differs.
func SetProperties(ctx context.Context, c Writer, p Properties) (published Published, err error) {
	if err := errors.Join(checkOwner(p.Owner), c.Accepts(p.Key, &p.Object)); err != nil {
		return Published{}, err
	}
	wanted, err := parseObject[json.RawMessage](p.Object.Bytes)
	if err != nil {
		return Published{}, err
	}
	hasAdded := false
	err = untilSteady(p.Key, func() (err error) {
		published, err = p.attempt(ctx, c, wanted)
		hasAdded = hasAdded || published.Added
		return err
	})
	if err != nil {
		return Published{}, err
	}
	return Published{Version: published.Version, Added: hasAdded}, nil
}

// attempt makes at most one change to the record or the value. After a change to the record it returns ErrChanged, to be called again.
func (p Properties) attempt(ctx context.Context, c Writer, wanted members) (Published, error) {
	secret, err := readShared(ctx, c, p.Key, p.Last)
	if err != nil {
		return Published{}, err
	}
	if secret.state.IsUnencrypted && !p.Adopt {
		return Published{}, problem.Retry(problem.Conflict, "%q is not encrypted, and would be with a property of ours; have its readers decrypt it, and then ask for adoption", p.Key)
	}
	claimed, err := p.claim(secret, wanted)
	if err != nil {
		return Published{}, err
	}
	change := func(object members) {
		if p.RemovesFormer {
			maps.DeleteFunc(object, func(name string, _ json.RawMessage) bool { return claimed.owners[idOf(name)] == p.Owner })
		}
		maps.Copy(object, wanted)
	}
	changed := secret.members.with(change)
	// A claim on what can never be written would stay behind.
	if err := c.Accepts(p.Key, new(changed.payload())); err != nil {
		return Published{}, err
	}

	// The record comes first, so that a crash leaves no value of ours that looks like someone else's.
	if record := claimed.encode(); record != secret.state.Record {
		creator, createsEmpty := c.(Creator)
		switch {
		case p.Hold != nil:
			return Published{}, p.Hold
		case secret.exists:
			return Published{}, lookAgain(c.SetRecord(ctx, p.Key, secret.state, record))
		case createsEmpty:
			return Published{}, lookAgain(creator.Create(ctx, p.Key, record))
		}
		secret.state.Record = record
	}

	published := Published{Version: secret.state.Current}
	if !changed.equal(secret.members) || secret.state.isBehind(p.Last) {
		published.Version, err = secret.append(ctx, c, change)
		if err != nil {
			return Published{}, err
		}
		published.Added = true
	} else if secret.state.Tidy != nil {
		secret.state.Tidy(ctx)
	}
	if record := p.withoutFormer(claimed, wanted).encode(); record != secret.state.Record {
		if published.Added {
			return published, ErrChanged
		}
		return published, c.SetRecord(ctx, p.Key, secret.state, record)
	}
	return published, nil
}

// claim returns the secret's record with each wanted property as the owner's, or why one cannot be.
func (p Properties) claim(secret sharedSecret, wanted members) (propertyRecord, error) {
	record := propertyRecord{isCreated: secret.record.isCreated || !secret.exists, owners: maps.Clone(secret.record.owners)}
	for id, owner := range record.owners {
		if owner != p.Owner && p.Predecessor != nil && p.Predecessor(owner) {
			record.owners[id] = p.Owner
		}
	}
	// Two clusters that change a record at once can lose an owner's claims. The values that it published are still its own then.
	claimsWereLost := p.Last != "" && !record.hasOwner(p.Owner)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		owner, isOwned := record.owners[idOf(name)]
		present, isPresent := secret.members[name]
		wasOurs := claimsWereLost && isPresent && sameProperty(present, wanted[name])
		switch {
		case isOwned && owner != p.Owner:
			return record, problem.Retry(problem.Conflict, "property %q of %q belongs to another Keyward object, destination or cluster; choose another, or if this cluster replaces that one, ask for adoption", name, p.Key)
		case !isOwned && isPresent && !p.Adopt && !wasOurs:
			return record, problem.Retry(problem.Conflict, "%q has a property %q that Keyward did not write; ask for adoption, or choose another", p.Key, name)
		}
		record.owners[idOf(name)] = p.Owner
	}
	if len(record.encode().Versions) > maxRecord {
		return record, problem.Retry(problem.TooLarge, "the record on %q has no room to note more properties or deliveries; spread them over several secrets", p.Key)
	}
	return record, nil
}

func (p Properties) withoutFormer(record propertyRecord, wanted members) propertyRecord {
	record = record.without(p.Owner)
	for name := range wanted {
		record.owners[idOf(name)] = p.Owner
	}
	return record
}

// WithdrawProperties removes the properties that are owner's, and says whether there were any. It
// deletes the secret only if Keyward made it and nothing else is in it.
func WithdrawProperties(ctx context.Context, c Writer, key, owner string) (found bool, err error) {
	if err := errors.Join(checkOwner(owner), c.Accepts(key, nil)); err != nil {
		return false, err
	}
	err = untilSteady(key, func() error {
		state, err := c.Inspect(ctx, key)
		if err != nil || !state.Record.isSharedByProperty() {
			return unlessNotFound(err)
		}
		record, err := parsePropertyRecord(key, state)
		if err != nil || !record.hasOwner(owner) {
			return err
		}
		found = true
		secret := sharedSecret{key: key, state: state, exists: true, record: record}
		secret.members, err = readMembers(ctx, c, key, state.Current)
		if err != nil {
			return err
		}
		return secret.withdraw(ctx, c, owner)
	})
	return found, err
}

func (s sharedSecret) withdraw(ctx context.Context, c Writer, owner string) error {
	change := func(object members) {
		maps.DeleteFunc(object, func(name string, _ json.RawMessage) bool { return s.record.owners[idOf(name)] == owner })
	}
	remaining := s.members.with(change)
	record := s.record.without(owner)
	isUnused := len(remaining) == 0 && len(record.owners) == 0 && record.isCreated
	cannotBeEmpty := len(remaining) == 0 && c.Accepts(s.key, new(remaining.payload())) != nil
	switch {
	case isUnused || cannotBeEmpty:
		return unlessNotFound(c.Delete(ctx, s.key, s.state))
	case !remaining.equal(s.members):
		_, err := s.append(ctx, c, change)
		return lookAgain(err)
	}
	return c.SetRecord(ctx, s.key, s.state, record.encode())
}

// HasProperties is Holds for some properties of a secret.
func HasProperties(ctx context.Context, c Client, key string, object Payload, ifNot error) (Published, error) {
	wanted, err := parseObject[json.RawMessage](object.Bytes)
	if err != nil {
		return Published{}, err
	}
	version, err := c.Read(ctx, key, "")
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrUnreadable) {
		return Published{}, ifNot
	}
	if err != nil {
		return Published{}, err
	}
	present, err := membersOf(key, version)
	if err != nil {
		return Published{}, err
	}
	if !present.with(func(object members) { maps.Copy(object, wanted) }).equal(present) {
		return Published{}, ifNot
	}
	return Published{Version: version.ID}, nil
}

// readShared reads a secret's record and current value. last is a version that is known to have existed.
func readShared(ctx context.Context, c Writer, key, last string) (sharedSecret, error) {
	state, err := c.Inspect(ctx, key)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return sharedSecret{}, err
	}
	secret := sharedSecret{key: key, state: state, exists: err == nil}
	secret.record, err = parsePropertyRecord(key, state)
	if err != nil {
		return sharedSecret{}, err
	}
	if secret.exists && number(last) > number(state.Current) {
		// The store's word on what is current may lag. If that version is not there, the secret was made anew.
		secret.members, err = readMembers(ctx, c, key, last)
		if !errors.Is(err, ErrNotFound) {
			secret.state.Current = last
			return secret, err
		}
	}
	secret.members, err = readMembers(ctx, c, key, state.Current)
	return secret, err
}

// readMembers reads the version that is taken to be current. A secret with none has no members.
func readMembers(ctx context.Context, c Client, key, current string) (members, error) {
	if current == "" {
		return members{}, nil
	}
	version, err := readCurrent(ctx, c, key, current)
	if errors.Is(err, ErrUnreadable) {
		return nil, problem.Retry(problem.StoreError, "the current version of %q is disabled or destroyed, so its other properties cannot be kept; restore it, or add a version", key)
	}
	if err != nil {
		return nil, err
	}
	return membersOf(key, version)
}

func membersOf(key string, version Version) (members, error) {
	object, err := parseObject[json.RawMessage](version.object())
	if problem.Is(err, problem.InvalidSource) {
		return nil, problem.Retry(problem.Conflict, "%q is not a JSON object, so no property can be set in it; choose another key", key)
	}
	return object, err
}

// append adds a version that is the current one, changed. Where the service has no compare-and-set but numbers
// its versions, a gap shows that another writer came between. The change is then made again, on that writer's version.
func (s sharedSecret) append(ctx context.Context, c Writer, change func(members)) (string, error) {
	for range maxAttempts {
		version, err := c.Append(ctx, s.key, s.state, s.members.with(change).payload())
		if err != nil || number(version) <= number(s.state.Current)+1 {
			return version, err
		}
		s.state.Current = version
		s.members, err = readMembers(ctx, c, s.key, strconv.Itoa(number(version)-1))
		if err != nil {
			return "", err
		}
	}
	return "", ErrChanged
}

// with returns a changed copy.
func (m members) with(change func(members)) members {
	changed := maps.Clone(m)
	change(changed)
	return changed
}

func (m members) equal(other members) bool { return maps.EqualFunc(m, other, sameProperty) }

// sameProperty compares what a reader gets, so the number 5 is the same as the text "5".
func sameProperty(a, b json.RawMessage) bool { return bytes.Equal(property(a), property(b)) }

func (m members) payload() Payload { return Payload{Bytes: encode(m), Object: true} }
