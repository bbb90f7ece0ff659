package ledger

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/sensitive"
)

// Format is the version of the stored form. docs/reference/formats.md describes it.
const Format = 1

// The keys of a ledger's Secret. Values have keys of their own, and none is in
// the index, so a person can get one out with kubectl.
const (
	indexKey     = "index.json"
	keyKey       = "key"
	checksumKey  = "checksum"
	saltedPrefix = "salted."
	pulledPrefix = "pulled."
	leasePrefix  = "lease."
)

var errMalformed = errors.New("its index is malformed")

// ErrLaterFormat means that a later release wrote the ledger. It is not damaged.
var ErrLaterFormat = errors.New("a later release wrote it")

type index struct {
	Format int `json:"format"`
	*Ledger
	VerbatimKeys []string `json:"verbatimKeys,omitempty"`
	// PartNames has the name of each part that is stored under another.
	PartNames map[string]string `json:"partNames,omitempty"`
	// SyncedIndex stands for Ledger.Synced.
	SyncedIndex *syncedIndex `json:"synced,omitempty"`
	// Keys is the rest of the ledger. Applying a backup over a ledger can leave
	// others behind, which are ignored.
	Keys []string `json:"keys"`
}

// partKey puts the name last, as only it may contain dots.
func partKey(name string, revision int64, part string) string {
	return fmt.Sprintf("r%d.%s.%s", revision, part, name)
}

// plainPart fits between the dots of a key, beside the longest name of a value.
var plainPart = regexp.MustCompile(`^[-_a-zA-Z0-9]{1,40}$`)

// noParts stands in for the parts of a version that has none, so that it is not taken for a lost one.
const noParts = "--none"

// storedName returns a part's name as the keys have it, and notes one that differs.
func (idx *index) storedName(part string) string {
	if plainPart.MatchString(part) && part != noParts {
		return part
	}
	stored := fmt.Sprintf("--%.16x", sha256.Sum256([]byte(part)))
	if idx.PartNames == nil {
		idx.PartNames = map[string]string{}
	}
	idx.PartNames[stored] = part
	return stored
}

// partName undoes storedName.
func (idx *index) partName(stored string) string {
	if name, isRenamed := idx.PartNames[stored]; isRenamed {
		return name
	}
	return stored
}

// verbatimKey goes by position, as a key may already be of the greatest length.
func verbatimKey(position int) string { return fmt.Sprintf("verbatim.%d", position) }

// Encode returns the data of the ledger's Secret.
func (l *Ledger) Encode() (sensitive.Data, error) {
	data, idx := sensitive.Data{keyKey: l.Key}, index{Format: Format, Ledger: l}
	for name, entry := range l.Entries {
		for _, version := range entry.versions() {
			for part, content := range version.Parts {
				data[partKey(name, version.Revision, idx.storedName(part))] = content
			}
			if len(version.Parts) == 0 {
				data[partKey(name, version.Revision, noParts)] = sensitive.Value{}
			}
		}
	}
	for id, result := range l.Salted {
		data[saltedPrefix+id] = result
	}
	for id, content := range l.Pulled {
		data[pulledPrefix+id] = content
	}
	for id, lease := range l.Leases {
		data[leasePrefix+id] = lease.Handle
	}
	l.encodeAccounts(data)
	if l.Verbatim != nil {
		idx.VerbatimKeys = slices.Sorted(maps.Keys(l.Verbatim.Data))
		for position, key := range idx.VerbatimKeys {
			data[verbatimKey(position)] = l.Verbatim.Data[key]
		}
	}
	if l.Synced != nil {
		idx.SyncedIndex = l.Synced.encode(data)
	}
	idx.Keys = slices.Sorted(maps.Keys(data))
	text, err := json.Marshal(idx)
	if err != nil {
		return nil, fmt.Errorf("encoding a ledger: %w", err)
	}
	data[indexKey] = sensitive.New(text)
	data[checksumKey] = checksum(data)
	return data, nil
}

// SameContent reports whether the data of two intact ledgers holds the same.
func SameContent(a, b sensitive.Data) bool { return a[checksumKey].Equal(b[checksumKey]) }

// Decode reads the data of a ledger's Secret. Its errors quote none of it.
func Decode(data sensitive.Data) (*Ledger, error) {
	var header struct {
		Format int             `json:"format"`
		Keys   json.RawMessage `json:"keys"`
	}
	var keys []string
	switch err := json.Unmarshal(data[indexKey].Reveal(), &header); {
	case err != nil:
		return nil, errors.New("its key " + indexKey + " is missing or is not JSON")
	case header.Format > Format:
		return nil, fmt.Errorf("%w in format %d, and this release reads format %d", ErrLaterFormat, header.Format, Format)
	case header.Format != Format:
		return nil, fmt.Errorf("it has format %d, and this release reads format %d", header.Format, Format)
	case json.Unmarshal(header.Keys, &keys) != nil:
		return nil, errMalformed
	}
	listed := sets.New(keys...).Insert(indexKey, checksumKey)
	data = maps.Clone(data)
	maps.DeleteFunc(data, func(key string, _ sensitive.Value) bool { return !listed.Has(key) })
	if !checksum(data).Equal(data[checksumKey]) {
		return nil, errors.New("its content does not match its checksum")
	}
	l := &Ledger{Key: data[keyKey]}
	idx := index{Ledger: l}
	if json.Unmarshal(data[indexKey].Reveal(), &idx) != nil {
		return nil, errMalformed
	}
	if l.Entries == nil {
		l.Entries = map[string]*Entry{}
	}
	if err := l.fill(data, &idx); err != nil {
		return nil, err
	}
	if idx.SyncedIndex != nil {
		synced, err := idx.SyncedIndex.decode(data)
		if err != nil {
			return nil, err
		}
		l.Synced = synced
	}
	return l, nil
}

// fill adds the secret parts of data to a ledger that was decoded from its index.
func (l *Ledger) fill(data sensitive.Data, idx *index) error {
	l.Salted = under(saltedPrefix, data)
	l.Pulled = under(pulledPrefix, data)
	for id, lease := range l.Leases {
		lease.Handle = data[leasePrefix+id]
		l.Leases[id] = lease
	}
	if err := l.fillAccounts(data); err != nil {
		return err
	}
	parts := map[string]sensitive.Data{}
	for key, content := range data {
		if fields := strings.SplitN(key, ".", 3); len(fields) == 3 {
			version := fields[0] + ".." + fields[2]
			if parts[version] == nil {
				parts[version] = sensitive.Data{}
			}
			if fields[1] != noParts {
				parts[version][idx.partName(fields[1])] = content
			}
		}
	}
	for name, entry := range l.Entries {
		if entry == nil {
			return errMalformed
		}
		for _, version := range entry.versions() {
			version.Parts = parts[partKey(name, version.Revision, "")]
			if version.Parts == nil {
				return errors.New("it lacks a value that its index lists")
			}
		}
	}
	if l.Verbatim != nil {
		l.Verbatim.Data = sensitive.Data{}
		for position, key := range idx.VerbatimKeys {
			content, ok := data[verbatimKey(position)]
			if !ok {
				return errors.New("it lacks a key that its index lists")
			}
			l.Verbatim.Data[key] = content
		}
	}
	return nil
}

// under returns the entries of data that have prefix, without it, or nil.
func under(prefix string, data sensitive.Data) (found sensitive.Data) {
	for key, content := range data {
		if id, ok := strings.CutPrefix(key, prefix); ok {
			if found == nil {
				found = sensitive.Data{}
			}
			found[id] = content
		}
	}
	return found
}

// versions returns the current version and then the former ones, the most recent first.
func (e *Entry) versions() []*Version {
	versions := []*Version{&e.Current}
	for i := range e.History {
		versions = append(versions, &e.History[i])
	}
	return versions
}

// checksum detects damage. It cannot detect tampering, because its key is in the same Secret.
func checksum(data sensitive.Data) sensitive.Value {
	mac := hmac.New(sha256.New, data[keyKey].Reveal())
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if key != checksumKey {
			_, _ = fmt.Fprintf(mac, "%s %d ", key, data[key].Len())
			mac.Write(data[key].Reveal())
		}
	}
	return sensitive.New(fmt.Appendf(nil, "%x", mac.Sum(nil)))
}
