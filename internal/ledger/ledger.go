// Package ledger is the record of an owner's generated values. It is kept in a
// second Secret beside the one that publishes them, and so shares its access
// rules and its backups.
package ledger

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/owned"
	"keyward.dev/keyward/internal/sensitive"
)

const (
	// Label is on every ledger, so that it can be selected or left out.
	Label = kube.Domain + "ledger"

	// maxRetired is how many values that have left the spec are kept, in case
	// that was a mistake.
	maxRetired = 16
)

// Ledger is everything that must outlive the published Secret.
type Ledger struct {
	// ID and Revision are repeated in the Secret's mark, which shows whether the
	// Secret has caught up. Revision rises whenever what is published changes.
	ID       string `json:"id"`
	Revision int64  `json:"revision"`

	// Owner is the UID of the object that these values were made for.
	Owner types.UID `json:"owner"`
	// Seal is the UID of the ledger's own Secret, if the values end with their
	// owner. A ledger restored from a backup has another, which tells a restored
	// owner from a re-created one.
	Seal types.UID `json:"seal,omitempty"`

	Entries map[string]*Entry `json:"entries,omitempty"`
	// Verbatim is set where edits to the Secret are accepted.
	Verbatim *Verbatim `json:"verbatim,omitempty"`

	// Key keys the checksum and the names in Salted.
	Key    sensitive.Value `json:"-"`
	Salted sensitive.Data  `json:"-"`
}

// Entry is one named value.
type Entry struct {
	Current Version `json:"current"`
	// Retired is when the value left the spec, if it has.
	Retired time.Time `json:"retired,omitzero"`
}

// Version is what a value was from some time on.
type Version struct {
	Revision int64     `json:"revision"`
	Since    time.Time `json:"since"`
	// Parameters describes the generator that made it.
	Parameters string         `json:"parameters"`
	Parts      sensitive.Data `json:"-"`
}

// Verbatim is the Secret's data as last published or accepted. It may hold what
// the template would not give, and what no value can be worked out of.
type Verbatim struct {
	Data sensitive.Data    `json:"-"`
	Type corev1.SecretType `json:"type"`
	// Shape is the fingerprint of the type and template that these stand for.
	Shape string `json:"shape"`
	// Opaque says that the values could not be worked out of Data, and so
	// Entries does not have them.
	Opaque bool `json:"opaque,omitempty"`
}

// New returns an empty ledger.
func New() *Ledger {
	key := make([]byte, sha256.Size)
	_, _ = rand.Read(key) // never fails
	return &Ledger{ID: rand.Text()[:10], Entries: map[string]*Entry{}, Key: sensitive.New(key)}
}

// Ref names the Secret that holds owner's ledger.
func Ref(owner owned.Owner) kube.Ref {
	name, suffix := owner.Name, "."+strings.ToLower(owner.Kind)+".ledger"
	if room := validation.DNS1123SubdomainMaxLength - len(suffix); len(name) > room {
		sum := sha256.Sum256([]byte(name))
		tail := fmt.Sprintf("-%x", sum[:8])
		name = strings.TrimRight(name[:room-len(tail)], ".") + tail
	}
	return kube.SecretRef(owner.Namespace, name+suffix)
}

// Empty reports whether there is nothing worth storing.
func (l *Ledger) Empty() bool { return len(l.Entries)+len(l.Salted) == 0 && l.Verbatim == nil }

// Put makes parts the current version of a value.
func (l *Ledger) Put(name string, parts sensitive.Data, parameters string, now time.Time) {
	entry := l.Entries[name]
	if entry == nil {
		entry = &Entry{}
		l.Entries[name] = entry
	}
	entry.Current = Version{entry.Current.Revision + 1, stamp(now), parameters, parts}
	l.Revision++
}

// Retire notes which values have left the spec or come back, and forgets those
// that left longest ago.
func (l *Ledger) Retire(inSpec sets.Set[string], now time.Time) {
	var retired []string
	for _, name := range slices.Sorted(maps.Keys(l.Entries)) {
		entry := l.Entries[name]
		if inSpec.Has(name) {
			entry.Retired = time.Time{}
			continue
		}
		if entry.Retired.IsZero() {
			entry.Retired = stamp(now)
		}
		retired = append(retired, name)
	}
	slices.SortStableFunc(retired, func(a, b string) int { return l.Entries[b].Retired.Compare(l.Entries[a].Retired) })
	for _, name := range retired[min(len(retired), maxRetired):] {
		// One edit may remove more than the limit, and must still be undoable.
		if l.Entries[name].Retired.Before(l.Entries[retired[0]].Retired) {
			delete(l.Entries, name)
		}
	}
}

// stamp is a time as status can show it, so that the two compare equal.
func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }
