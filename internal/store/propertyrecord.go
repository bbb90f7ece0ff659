package store

import (
	"crypto/sha256"
	"encoding/base32"
	"maps"
	"regexp"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
)

// A secret whose properties are set one by one has no single owner. Its Record.Owner is one of these
// two words, and its Record.Versions lists each owner with its properties, as in "OWNER.PROP.PROP_OWNER.PROP".
const (
	sharedByProperty = "properties"
	// createdForProperties says that we made the secret, and so may delete it once it is empty.
	createdForProperties = "properties.created"

	// propertyIDLength keeps the names short, since a record has little room.
	propertyIDLength = 6
)

var propertyOwnerEntry = regexp.MustCompile(`^[A-Z2-7:]+(\.[A-Z2-7]{6})+$`)

// Abbreviate returns a checksum of a name, in letters and digits that any record can hold.
func Abbreviate(name string, length int) string {
	sum := sha256.Sum256([]byte(name))
	return base32.StdEncoding.EncodeToString(sum[:])[:length]
}

// propertyID stands for a property's name in a record.
type propertyID string

func idOf(property string) propertyID { return propertyID(Abbreviate(property, propertyIDLength)) }

// propertyRecord says who owns which properties of a secret.
type propertyRecord struct {
	isCreated bool
	owners    map[propertyID]string
}

func (r Record) isSharedByProperty() bool {
	return r.Owner == sharedByProperty || r.Owner == createdForProperties
}

func (r Record) hasSoleOwner() bool { return r.Owner != "" && !r.isSharedByProperty() }

// MayRestore reports whether a deleted secret, which has that record, may be restored in place of a new one with r.
// A secret that is shared by property comes back with the deleted values, so only one who had a property in it may ask for that.
func (r Record) MayRestore(deleted Record) bool {
	if r.Owner == "" || r.Owner != deleted.Owner {
		return false
	}
	if !r.isSharedByProperty() {
		return true
	}
	formerOwners := deleted.propertyOwners()
	return slices.ContainsFunc(r.propertyOwners(), func(owner string) bool { return slices.Contains(formerOwners, owner) })
}

// propertyOwners is for a record that is shared by property.
func (r Record) propertyOwners() (owners []string) {
	for entry := range strings.SplitSeq(r.Versions, separator) {
		owner, _, _ := strings.Cut(entry, ".")
		owners = append(owners, owner)
	}
	return owners
}

// parsePropertyRecord refuses a secret that has one owner as a whole, who would undo what we set.
func parsePropertyRecord(key string, state State) (propertyRecord, error) {
	record := propertyRecord{isCreated: state.Record.Owner == createdForProperties, owners: map[propertyID]string{}}
	if err := CheckFormat(key, state.Format); err != nil {
		return record, err
	}
	if state.Record.hasSoleOwner() {
		return record, problem.Retry(problem.Conflict, "Keyward writes %q as a whole, so single properties cannot be set there; choose another key, or remove Keyward's record from that secret", key)
	}
	if state.Record.Versions == "" {
		return record, nil
	}
	for entry := range strings.SplitSeq(state.Record.Versions, separator) {
		if !propertyOwnerEntry.MatchString(entry) {
			return record, errUnreadableList(key)
		}
		fields := strings.Split(entry, ".")
		for _, id := range fields[1:] {
			record.owners[propertyID(id)] = fields[0]
		}
	}
	return record, nil
}

// encode returns the empty record once nobody owns a property.
func (r propertyRecord) encode() Record {
	entries := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(r.owners)) {
		entries[r.owners[id]] += "." + string(id)
	}
	var list []string
	for _, owner := range slices.Sorted(maps.Keys(entries)) {
		list = append(list, owner+entries[owner])
	}
	switch {
	case len(list) == 0:
		return Record{}
	case r.isCreated:
		return Record{Owner: createdForProperties, Versions: strings.Join(list, separator)}
	}
	return Record{Owner: sharedByProperty, Versions: strings.Join(list, separator)}
}

func (r propertyRecord) hasOwner(owner string) bool {
	return slices.Contains(slices.Collect(maps.Values(r.owners)), owner)
}

// without returns the record as it is once owner has given up all its properties.
func (r propertyRecord) without(owner string) propertyRecord {
	r.owners = maps.Clone(r.owners)
	maps.DeleteFunc(r.owners, func(_ propertyID, other string) bool { return other == owner })
	return r
}
