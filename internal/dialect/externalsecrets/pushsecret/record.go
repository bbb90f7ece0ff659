package pushsecret

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/roundtrip"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
	"keyward.dev/keyward/internal/kube"
)

// The format of a record, and the keys of its Secret.
const (
	recordFormat = 1
	indexKey     = "record.json"
	digestKey    = "key"
	saltedPrefix = "salted."
)

// record is what a PushSecret may have pushed. An entry is stored before its first push, and stays until it has been deleted or let go.
type record struct {
	Format     int       `json:"format"`
	APIVersion string    `json:"apiVersion"`
	UID        types.UID `json:"uid"`
	Created    time.Time `json:"created"`
	// Deletes is the deletionPolicy as it was last seen.
	Deletes bool `json:"deletes,omitempty"`
	// Stores has the same keys as status.syncedPushSecrets.
	Stores map[string]*storeRecord `json:"stores"`
	// Pushed is a keyed digest of all that the stores are known to hold. It is emptied before anything else is pushed.
	Pushed string `json:"pushed,omitempty"`
	// Generated is nil unless a generator's value may have been pushed. It then stands for the force-sync annotations of that time.
	Generated *string `json:"generated,omitempty"`

	key sensitive.Value
	// salted has the results of the template's random functions.
	salted sensitive.Data
	// wanted is the digest that Pushed is to have.
	wanted string
}

type storeRecord struct {
	Entries []*entry `json:"entries"`
	// Last is the store as it could last be used, and MissingSince is when it was first found to be gone.
	Last         *stores.Snapshot `json:"last,omitempty"`
	MissingSince time.Time        `json:"missingSince,omitzero"`
}

// entry is one remote secret, or one property of it.
type entry struct {
	push.Data
	// IsInherited says that it is the PushSecret's although the remote secret's own record may not say so.
	// The operator has pushed it, or that record is full.
	IsInherited bool `json:"inherited,omitempty"`
	// IsKept says that its value stays, whatever the deletionPolicy is now.
	IsKept bool `json:"kept,omitempty"`

	// formerSince is when the entry was found to be no longer asked for. It is zero while it is.
	formerSince time.Time
}

func newRecord() *record {
	return &record{Stores: map[string]*storeRecord{}, key: sensitive.FromString(rand.Text())}
}

func (r *record) storeNamed(name string) *storeRecord {
	if r.Stores[name] == nil {
		r.Stores[name] = &storeRecord{}
	}
	return r.Stores[name]
}

func (r *record) entries() (all []*entry) {
	for _, name := range slices.Sorted(maps.Keys(r.Stores)) {
		all = append(all, r.Stores[name].Entries...)
	}
	return all
}

// drop takes out the entries that match, and the stores that are left with none.
func (r *record) drop(matches func(*entry) bool) {
	for name, recorded := range r.Stores {
		recorded.Entries = slices.DeleteFunc(recorded.Entries, matches)
		if len(recorded.Entries) == 0 {
			delete(r.Stores, name)
		}
	}
}

// inherit adds what a status lists and the record lacks.
func (r *record) inherit(synced map[string]map[string]push.Data) {
	for name, listed := range synced {
		for _, key := range slices.Sorted(maps.Keys(listed)) {
			recorded := r.storeNamed(name)
			if len(recorded.Entries) < maxEntries && !recorded.has(listed[key].Match.RemoteRef) {
				recorded.Entries = append(recorded.Entries, &entry{Data: listed[key], IsInherited: true})
			}
		}
	}
}

func (s *storeRecord) has(ref push.RemoteRef) bool {
	return slices.ContainsFunc(s.Entries, func(e *entry) bool { return e.Match.RemoteRef == ref })
}

// encode returns nil for a record that need not be stored.
func (r *record) encode() sensitive.Data {
	if len(r.entries()) == 0 {
		return nil
	}
	r.Format = recordFormat
	index, _ := json.Marshal(r) // decodeRecord has checked that it can be encoded.
	data := sensitive.Data{indexKey: sensitive.New(index), digestKey: r.key}
	for id, result := range r.salted {
		data[saltedPrefix+id] = result
	}
	return data
}

func decodeRecord(secret *kube.Object) (*record, *problem.Problem) {
	r := &record{key: secret.Data[digestKey], salted: sensitive.Data{}}
	var header struct{ Format int }
	index := secret.Data[indexKey].Reveal()
	if json.Unmarshal(index, &header) == nil && header.Format > recordFormat {
		return nil, problem.Stall(problem.LaterFormat, "a later release of Keyward wrote %s, which lists what has been pushed; run that release again", secret.Ref)
	}
	isDamaged := json.Unmarshal(index, r) != nil || r.Format != recordFormat || r.key.Len() == 0 || secret.Type != kube.LedgerType || len(r.Stores) == 0
	for _, recorded := range r.Stores {
		isDamaged = isDamaged || recorded == nil || slices.Contains(recorded.Entries, nil)
	}
	if isDamaged || !roundtrip.CanEncode(r) {
		return nil, problem.Stall(problem.LedgerDamaged, "%s, which lists what has been pushed, is damaged; an administrator must delete it, and it is then made again from status", secret.Ref)
	}
	for key, result := range secret.Data {
		if id, isSalted := strings.CutPrefix(key, saltedPrefix); isSalted {
			r.salted[id] = result
		}
	}
	return r, nil
}
