package ledger

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
)

// Synced is what the last sync left, for a Secret that changes only in syncs. It has no time,
// so a sync that finds nothing new leaves it as it is. It is replaced as a whole, and never changed.
type Synced struct {
	// Secret is the name of the Secret that it is for.
	Secret string `json:"secret,omitempty"`
	// Content is nil if there is nothing to publish.
	Content *Content `json:"content,omitempty"`
	// Vacancy is set if the sync found no key at all.
	Vacancy Vacancy `json:"vacancy,omitempty"`
	// Unverified says that Content was found in the Secret, and that nothing shows it to be what the spec asks for.
	Unverified bool `json:"unverified,omitempty"`

	// Values names the generated values in Content. One that has no Entry could not be read back from there.
	Values []string `json:"values,omitempty"`
	// Searched says that reading those back has also been tried with the remote values at hand.
	Searched bool `json:"searched,omitempty"`
	// Read has the parts of each remote value, and Missing names those that their stores do not have.
	Read    map[string]sensitive.Data `json:"-"`
	Missing []string                  `json:"missing,omitempty"`

	Sources  []kube.Ref `json:"sources,omitempty"`
	Warnings []string   `json:"warnings,omitempty"`
	// These are keyed digests of the template, of the stores' settings, and of those with their credentials. Each is empty if it is not known.
	Shape       string `json:"shape,omitempty"`
	StoreSpecs  string `json:"storeSpecs,omitempty"`
	StoreInputs string `json:"storeInputs,omitempty"`
	// Rotations has the last token of each way to ask for new values, and Refreshes the requests for a sync that have been answered.
	Rotations map[string]string `json:"rotations,omitempty"`
	Refreshes []string          `json:"refreshes,omitempty"`
}

// Vacancy is what becomes of a Secret for which a sync has found no key.
type Vacancy string

// The vacancies.
const (
	LeftAsItWas Vacancy = "left"
	Removed     Vacancy = "removed"
)

// Content is an owner's part of a Secret.
type Content struct {
	Type        corev1.SecretType `json:"type"`
	Data        sensitive.Data    `json:"-"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Equal reports whether both have the same. Either may be nil.
func (c *Content) Equal(other *Content) bool {
	if c == nil || other == nil {
		return c == other
	}
	return c.Type == other.Type && c.Data.Equal(other.Data) && maps.Equal(c.Labels, other.Labels) && maps.Equal(c.Annotations, other.Annotations)
}

// syncedIndex is Synced as the index has it. Each value is replaced by the number of the ledger's key that holds it.
type syncedIndex struct {
	*Synced
	DataIndex numbers            `json:"data,omitempty"`
	ReadIndex map[string]numbers `json:"read,omitempty"`
}

type numbers map[string]int

func syncedKey(number int) string { return fmt.Sprintf("synced.%d", number) }

// encode adds the values to data. Each is stored once, because most are both read and published as they are.
func (s *Synced) encode(data sensitive.Data) *syncedIndex {
	stored := map[sensitive.Digest]int{}
	put := func(values sensitive.Data) numbers {
		index := make(numbers, len(values))
		for _, name := range slices.Sorted(maps.Keys(values)) {
			number, isStored := stored[values[name].Digest()]
			if !isStored {
				number = len(stored)
				stored[values[name].Digest()] = number
				data[syncedKey(number)] = values[name]
			}
			index[name] = number
		}
		return index
	}
	index := &syncedIndex{Synced: s, ReadIndex: map[string]numbers{}}
	if s.Content != nil {
		index.DataIndex = put(s.Content.Data)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Read)) {
		index.ReadIndex[name] = put(s.Read[name])
	}
	return index
}

func (index *syncedIndex) decode(data sensitive.Data) (synced *Synced, err error) {
	get := func(stored numbers) sensitive.Data {
		values := make(sensitive.Data, len(stored))
		for name, number := range stored {
			content, isStored := data[syncedKey(number)]
			if !isStored {
				err = errors.New("it lacks a key that its index lists")
			}
			values[name] = content
		}
		return values
	}
	synced = index.Synced
	if synced == nil {
		synced = &Synced{}
	}
	if synced.Content != nil {
		synced.Content.Data = get(index.DataIndex)
	}
	synced.Read = make(map[string]sensitive.Data, len(index.ReadIndex))
	for name, parts := range index.ReadIndex {
		synced.Read[name] = get(parts)
	}
	return synced, err
}

// forgetRead makes room, and reports whether it did. The remote values can be read again when they are needed.
func (l *Ledger) forgetRead() bool {
	if l.Synced == nil || len(l.Synced.Read) == 0 {
		return false
	}
	smaller := *l.Synced
	smaller.Read = nil
	l.Synced = &smaller
	return true
}
