package store

import (
	"cmp"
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
	// Adopt, CannotAdopt, Predecessor, Hold, Last and IfAbsent are as in Publication, but apply to each property.
	Adopt       bool
	CannotAdopt bool
	Predecessor func(owner string) bool
	Hold        error
	Last        string
	IfAbsent    bool
	// RemovesFormer removes the owner's properties that are no longer in Object. Otherwise they stay, as nobody's.
	RemovesFormer bool

	Naming
	// Overflows sets the properties that the record has no room for too, as nobody's. Otherwise they are refused.
	Overflows bool
}

// Naming says how an owner's properties are found in a secret.
type Naming struct {
	// ArePaths takes a name such as db.password as a path into nested objects.
	ArePaths bool
	// Names has the properties that the owner sets or has set, in the order in which they are added.
	// It is needed for paths, since a record holds no names.
	Names []string
	// Inherited is those that are the owner's although the record may not say so, unless it names another owner.
	Inherited []string
}

// wanted returns the members of Object, in order.
func (p Properties) wanted() ([]member, error) {
	object, err := parseObject[json.RawMessage](p.Object.Bytes)
	if err != nil {
		return nil, err
	}
	var wanted []member
	for _, name := range slices.Concat(p.Names, members(object).names()) {
		if value, isWanted := object[name]; isWanted {
			wanted = append(wanted, member{name, value})
			delete(object, name)
		}
	}
	return wanted, nil
}

// ownedIn returns the properties of a document that are owner's.
func (n Naming) ownedIn(present document, record propertyRecord, owner string) (names []string) {
	// The document's own names count for paths too, since a restored secret can have properties that the owner no longer lists.
	candidates := present.names()
	if n.ArePaths {
		candidates = slices.Concat(candidates, n.Names, n.Inherited)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(candidates))) {
		recorded, isRecorded := record.owners[idOf(name)]
		_, isPresent := present.property(name)
		if isPresent && (recorded == owner || !isRecorded && slices.Contains(n.Inherited, name)) {
			names = append(names, name)
		}
	}
	return names
}

// sharedSecret is a secret whose properties have several owners, as it was last read.
type sharedSecret struct {
	key      string
	arePaths bool
	state    State
	exists   bool
	record   propertyRecord
	document document
}

// change returns a document as it should be, and whether that differs.
type change func(present document) (changed document, differs bool, err error)

// SetProperties gives a secret the properties, and keeps its others. It adds a version only if one differs.
func SetProperties(ctx context.Context, c Writer, p Properties) (published Published, err error) {
	if err := errors.Join(checkOwner(p.Owner), c.Accepts(p.Key, &p.Object)); err != nil {
		return Published{}, err
	}
	wanted, err := p.wanted()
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
	published.Added = hasAdded
	return published, nil
}

// attempt makes at most one change to the record or the value. After a change to the record it returns ErrChanged, to be called again.
func (p Properties) attempt(ctx context.Context, c Writer, wanted []member) (Published, error) {
	secret, err := p.read(ctx, c)
	if p.IfAbsent && secret.document != nil && secret.isOthersWithAll(wanted) {
		return Published{Version: secret.state.Current}, nil
	}
	if err != nil {
		return Published{}, err
	}
	if secret.state.IsUnencrypted && !p.Adopt {
		return Published{}, problem.Retry(problem.Conflict, "%q is not encrypted, and would be with a property of ours; have its readers decrypt it, and then ask for adoption", p.Key)
	}
	claimed, unnoted, err := p.claim(secret, wanted)
	if err != nil {
		return Published{}, err
	}
	change := p.changeOf(claimed, wanted)
	changed, differs, err := change(secret.document)
	if err != nil {
		return Published{}, err
	}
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
	if differs || !p.IfAbsent {
		if err := secret.state.adjust(ctx); err != nil {
			return Published{}, err
		}
	}

	published := Published{Version: secret.state.Current, Unnoted: unnoted}
	if differs || secret.state.isBehind(p.Last) {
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

// isOthersWithAll reports whether a secret that is not shared by property has a value for each wanted one.
func (s sharedSecret) isOthersWithAll(wanted []member) bool {
	isOthers := s.state.Mark.isMissing() || s.state.Record.hasSoleOwner()
	return isOthers && !slices.ContainsFunc(wanted, func(one member) bool {
		_, isPresent := s.document.property(one.name)
		return !isPresent
	})
}

func (p Properties) changeOf(claimed propertyRecord, wanted []member) change {
	return func(present document) (document, bool, error) {
		var former []string
		if p.RemovesFormer {
			former = slices.DeleteFunc(p.ownedIn(present, claimed, p.Owner), func(name string) bool { return isAmong(wanted, name) })
		}
		toSet := slices.DeleteFunc(slices.Clone(wanted), func(one member) bool {
			_, isPresent := present.property(one.name)
			return p.IfAbsent && isPresent
		})
		differs := len(former) > 0 || slices.ContainsFunc(toSet, func(one member) bool { return !holds(present, one) })
		changed, err := present.edited(former, toSet)
		return changed, differs, err
	}
}

func isAmong(wanted []member, name string) bool {
	return slices.ContainsFunc(wanted, func(one member) bool { return one.name == name })
}

// claim returns the secret's record with each wanted property as the owner's, or why one cannot be.
// unnoted counts those for which it has no room.
func (p Properties) claim(secret sharedSecret, wanted []member) (record propertyRecord, unnoted int, err error) {
	record = propertyRecord{isCreated: secret.record.isCreated || !secret.exists || p.inheritsAllOf(secret), owners: maps.Clone(secret.record.owners)}
	for id, owner := range record.owners {
		if owner != p.Owner && p.Predecessor != nil && p.Predecessor(owner) {
			record.owners[id] = p.Owner
		}
	}
	// Two clusters that change a record at once can lose an owner's claims. The values that it published are still its own then.
	claimsWereLost := p.Last != "" && !record.hasOwner(p.Owner)
	for _, one := range wanted {
		name := one.name
		owner, isOwned := record.owners[idOf(name)]
		_, isPresent := secret.document.property(name)
		isInherited := slices.Contains(p.Inherited, name)
		mayTake := p.Adopt || isInherited || secret.state.Mark.isPresent || claimsWereLost && holds(secret.document, one)
		switch {
		case owner == p.Owner, p.IfAbsent && isPresent && (isOwned || !isInherited):
			continue
		case isOwned || p.overlapsAnother(secret.document, record, name):
			return record, 0, problem.Retry(problem.Conflict, "property %q of %q belongs to another Keyward object, destination or cluster; choose another, or %s", name, p.Key, howToSucceed(p.CannotAdopt))
		case isPresent && !mayTake:
			return record, 0, problem.Retry(problem.Conflict, "%q has a property %q that Keyward did not write; %s, or choose another", p.Key, name, howToTake(p.CannotAdopt))
		}
		record.owners[idOf(name)] = p.Owner
		if p.Overflows && len(record.encode().Versions) > maxRecord {
			delete(record.owners, idOf(name))
			unnoted++
		}
	}
	if len(record.encode().Versions) > maxRecord {
		return record, 0, problem.Retry(problem.TooLarge, "the record on %q has no room to note more properties or deliveries; spread them over several secrets", p.Key)
	}
	return record, unnoted, nil
}

// inheritsAllOf reports whether a secret without a record has properties, and only the owner's. It is then taken to have been made for those.
func (n Naming) inheritsAllOf(secret sharedSecret) bool {
	names := secret.document.names()
	hasOthers := slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(n.Inherited, name) })
	return secret.state.Record == (Record{}) && len(names) > 0 && !hasOthers
}

// overlapsAnother reports whether a path leads into another owner's property, or to an object that may hold one.
func (p Properties) overlapsAnother(present document, record propertyRecord, name string) bool {
	others := record.without(p.Owner).owners
	if !p.ArePaths || len(others) == 0 {
		return false
	}
	value, isPresent := present.property(name)
	hasMembers := isPresent && (value[0] == '{' || value[0] == '[')
	return hasMembers || slices.ContainsFunc(parentsOf(name), func(parent string) bool { return others[idOf(parent)] != "" })
}

func (p Properties) withoutFormer(claimed propertyRecord, wanted []member) propertyRecord {
	record := claimed.without(p.Owner)
	for _, one := range wanted {
		if claimed.owners[idOf(one.name)] == p.Owner {
			record.owners[idOf(one.name)] = p.Owner
		}
	}
	return record
}

// WithdrawProperties removes the properties that are owner's, and says whether there were any. It
// deletes the secret only if Keyward made it and nothing else is in it.
func WithdrawProperties(ctx context.Context, c Writer, key, owner string) (found bool, err error) {
	return WithdrawNamed(ctx, c, key, owner, Naming{})
}

// WithdrawNamed is WithdrawProperties for an owner that has a Naming. A secret that has its Mark counts as one that Keyward made.
func WithdrawNamed(ctx context.Context, c Writer, key, owner string, naming Naming) (found bool, err error) {
	if err := errors.Join(checkOwner(owner), c.Accepts(key, nil)); err != nil {
		return false, err
	}
	err = untilSteady(key, func() error {
		state, err := c.Inspect(ctx, key)
		if err != nil || state.Mark.isMissing() || state.Record.hasSoleOwner() {
			return unlessNotFound(err)
		}
		if state.Record.Owner == "" && len(naming.Inherited) == 0 {
			return nil
		}
		record, err := parsePropertyRecord(key, state)
		if err != nil || !record.hasOwner(owner) && len(naming.Inherited) == 0 {
			return err
		}
		secret := sharedSecret{key: key, arePaths: naming.ArePaths, state: state, exists: true, record: record}
		secret.document, err = secret.readVersion(ctx, c, state.Current)
		if err != nil || !record.hasOwner(owner) && len(naming.ownedIn(secret.document, record, owner)) == 0 {
			return err
		}
		found = true
		return secret.withdraw(ctx, c, owner, naming)
	})
	return found, err
}

func (s sharedSecret) withdraw(ctx context.Context, c Writer, owner string, naming Naming) error {
	change := func(present document) (document, bool, error) {
		ours := naming.ownedIn(present, s.record, owner)
		changed, err := present.edited(ours, nil)
		return changed, len(ours) > 0, err
	}
	remaining, differs, err := change(s.document)
	if err != nil {
		return err
	}
	record := s.record.without(owner)
	isEmpty := len(remaining.names()) == 0
	isUnused := isEmpty && len(record.owners) == 0 && (record.isCreated || s.state.Mark.isPresent)
	cannotBeEmpty := isEmpty && c.Accepts(s.key, new(remaining.payload())) != nil
	switch {
	case isUnused || cannotBeEmpty:
		return unlessNotFound(c.Delete(ctx, s.key, s.state))
	case differs:
		_, err := s.append(ctx, c, change)
		return lookAgain(err)
	}
	return c.SetRecord(ctx, s.key, s.state, record.encode())
}

// HasProperties is Holds for some properties of a secret.
func HasProperties(ctx context.Context, c Client, key string, object Payload, ifNot error) (Published, error) {
	wanted, err := Properties{Object: object}.wanted()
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
	present, err := sharedSecret{key: key}.documentOf(version)
	if err != nil {
		return Published{}, err
	}
	if slices.ContainsFunc(wanted, func(one member) bool { return !holds(present, one) }) {
		return Published{}, ifNot
	}
	return Published{Version: version.ID}, nil
}

// read reads a secret's record and current value. With IfAbsent, the value comes even beside a refusal to share the secret.
func (p Properties) read(ctx context.Context, c Writer) (sharedSecret, error) {
	state, err := c.Inspect(ctx, p.Key)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return sharedSecret{}, err
	}
	secret := sharedSecret{key: p.Key, arePaths: p.ArePaths, state: state, exists: err == nil}
	secret.record, err = parsePropertyRecord(p.Key, state)
	refusal := cmp.Or(state.checkMark(p.Key), err)
	if refusal != nil && !p.IfAbsent {
		return sharedSecret{}, refusal
	}
	if secret.exists && number(p.Last) > number(state.Current) {
		// The store's word on what is current may lag. If that version is not there, the secret was made anew.
		secret.document, err = secret.readVersion(ctx, c, p.Last)
		if !errors.Is(err, ErrNotFound) {
			secret.state.Current = p.Last
			return secret, cmp.Or(refusal, err)
		}
	}
	secret.document, err = secret.readVersion(ctx, c, state.Current)
	return secret, cmp.Or(refusal, err)
}

// readVersion reads the version that is taken to be current. A secret with none has no properties.
func (s sharedSecret) readVersion(ctx context.Context, c Client, current string) (document, error) {
	if current == "" {
		return emptyDocument(s.arePaths), nil
	}
	version, err := readCurrent(ctx, c, s.key, current)
	switch {
	case errors.Is(err, ErrUnreadable) && s.state.Mark.isPresent:
		// All of such a secret comes from publishers, and each of them restores its own part.
		return emptyDocument(s.arePaths), nil
	case errors.Is(err, ErrUnreadable):
		return nil, problem.Retry(problem.StoreError, "the current version of %q is disabled or destroyed, so its other properties cannot be kept; restore it, or add a version", s.key)
	case err != nil:
		return nil, err
	}
	return s.documentOf(version)
}

func (s sharedSecret) documentOf(version Version) (document, error) {
	parsed, err := parseDocument(version.object(), s.arePaths)
	if problem.Is(err, problem.InvalidSource) {
		return nil, problem.Retry(problem.Conflict, "%q is not a JSON object, so no property can be set in it; choose another key", s.key)
	}
	if err != nil {
		return nil, err
	}
	return parsed, nil
}

// append adds a version that is the current one, changed. Where the service has no compare-and-set but numbers
// its versions, a gap shows that another writer came between. The change is then made again, on that writer's version.
func (s sharedSecret) append(ctx context.Context, c Writer, change change) (string, error) {
	for range maxAttempts {
		changed, _, err := change(s.document)
		if err != nil {
			return "", err
		}
		version, err := c.Append(ctx, s.key, s.state, changed.payload())
		if err != nil || number(version) <= number(s.state.Current)+1 {
			return version, err
		}
		s.state.Current = version
		s.document, err = s.readVersion(ctx, c, strconv.Itoa(number(version)-1))
		if err != nil {
			return "", err
		}
	}
	return "", ErrChanged
}
