// Package ledger is the record of an owner's generated values. It is kept in a
// second Secret beside the one that publishes them, and so shares its access
// rules and its backups.
package ledger

import (
	"cmp"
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

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

const (
	// Label is on every ledger, so that it can be selected or left out.
	Label = kube.Domain + "ledger"

	// maxRetired is how many values that have left the spec are kept, in case
	// that was a mistake.
	maxRetired = 16

	// MaxHistory is how many former versions of a value are kept.
	MaxHistory = 10

	maxAnswers = 256
)

// Ledger is everything that must outlive the published Secret.
type Ledger struct {
	// ID and Edition are repeated in the Secret's mark, which shows whether the
	// Secret has caught up. Edition rises whenever what is published changes.
	ID      string `json:"id"`
	Edition int64  `json:"edition"`
	// Serial counts the changes to the ledger, also those that leave Edition as it is.
	Serial int64 `json:"serial,omitempty"`
	// PurgedEdition is the edition that the last purge made, and PulledChanges counts
	// the changes to Pulled. The mark repeats both, to show what an older ledger has missed.
	PurgedEdition int64 `json:"purgedEdition,omitempty"`
	PulledChanges int64 `json:"pulledChanges,omitempty"`

	// Owner is the UID of the object that these values were made for.
	Owner types.UID `json:"owner"`
	// Seal is the UID of the ledger's own Secret, if the values end with their
	// owner. A ledger restored from a backup has another, which tells a restored
	// owner from a re-created one.
	Seal types.UID `json:"seal,omitempty"`

	Entries map[string]*Entry `json:"entries,omitempty"`
	// Forgotten has a record of each version whose value is gone, the most recent last. It is replaced as a whole, and never changed.
	Forgotten []Forgotten `json:"forgotten,omitempty"`
	// Answers is the requests that have been dealt with, the most recent last.
	Answers []Answer `json:"answers,omitempty"`
	// Hints is the former names that have been dealt with, the most recent last.
	Hints []Hint `json:"hints,omitempty"`
	// Leases has those of the current versions, and the former ones that have yet to be revoked, by ID.
	Leases map[string]Lease `json:"leases,omitempty"`
	// Accounts has a record for each value that is a login at a server, by the value's name.
	Accounts map[string]Account `json:"accounts,omitempty"`
	// Verbatim is set where edits to the Secret are accepted.
	Verbatim *Verbatim `json:"verbatim,omitempty"`
	// Synced is set for a Secret that changes only in syncs. PulledChanges then counts the changes to its content.
	Synced *Synced `json:"-"`

	// Key keys the checksum and the names in Salted.
	Key    sensitive.Value `json:"-"`
	Salted sensitive.Data  `json:"-"`
	// Pulled is the last good content of each value that comes from a store.
	Pulled sensitive.Data `json:"-"`
	// RemoteVersions says which version each pulled or shared value was taken from,
	// where its store numbers them. It has the same keys as Pulled.
	RemoteVersions map[string]RemoteVersion `json:"remoteVersions,omitempty"`
	// Reads says how each pulled or shared value was read, by the same keys. The first release wrote none.
	Reads map[string]Read `json:"reads,omitempty"`
}

// RemoteVersion is a version of a secret in a store.
type RemoteVersion struct {
	Number int64 `json:"number"`
	// Created is by the store's clock, and zero if the store does not say.
	Created time.Time `json:"created,omitzero"`
	// StoreSpec identifies the settings of the store, as others may lead to another server.
	StoreSpec string `json:"storeSpec,omitempty"`
}

// Entry is one named value.
type Entry struct {
	Current Version `json:"current"`
	// History is its former versions, the most recent first.
	History []Version `json:"history,omitempty"`
	// Retired is when the value left the spec, if it has.
	Retired time.Time `json:"retired,omitzero"`
}

// Version is what a value was from some time on.
type Version struct {
	// Revision counts the changes to any value of the ledger. Values that changed
	// together have the same.
	Revision int64     `json:"revision"`
	Since    time.Time `json:"since"`
	// Parameters describes the generator that made it.
	Parameters string         `json:"parameters"`
	Parts      sensitive.Data `json:"-"`
	Origin     Origin         `json:"origin,omitzero"`
	// OverlapFrom is set while the version before is published beside it.
	OverlapFrom time.Time `json:"overlapFrom,omitzero"`
	// Awaited says that its rollout was to be waited for, and RolledOut is when that ended.
	Awaited   bool      `json:"awaited,omitempty"`
	RolledOut time.Time `json:"rolledOut,omitzero"`
	// EndedEarly says that its overlap was ended by that rollout. The mark repeats it, since Edition does not show it.
	EndedEarly bool `json:"endedEarly,omitempty"`
	// KnownUntil, unless zero, is the last revision at which a former version is known to have been current.
	// The ledger was set back, and missed the revisions between that one and the next version.
	KnownUntil int64 `json:"knownUntil,omitempty"`
	// Purged says that there were versions before, and that they were forgotten on request.
	Purged bool `json:"purged,omitempty"`
	// Home is set if it was taken from the value's home.
	Home HomeVersion `json:"home,omitzero"`
	// Staging is set for a root CA that was, or is being, brought in by stages.
	Staging Staging `json:"staging,omitzero"`

	// Term is set if another service issued it. Login is then a keyed digest of what
	// was used to log in there, and Lease is its ID in Ledger.Leases. Each may be empty.
	Term  Term   `json:"term,omitzero"`
	Login string `json:"login,omitempty"`
	Lease string `json:"lease,omitempty"`
}

// Answer records that a request has been dealt with, and so is never acted on again.
type Answer struct {
	Token string `json:"token"`
	// Refusal, unless empty, says why nothing was done.
	Refusal string `json:"refusal,omitempty"`
}

// Verbatim is the Secret's data as last published or accepted. It may hold what
// the template would not give, and what no value can be worked out of.
type Verbatim struct {
	Data sensitive.Data    `json:"-"`
	Type corev1.SecretType `json:"type"`
	// Shape is the fingerprint of the type and template that these stand for.
	Shape string `json:"shape"`
	// Templated is the keys of Data that the template gives. The rest are someone else's.
	Templated []string `json:"templated,omitempty"`
	// Foreign says that someone else made the Secret, so it never gains an owner.
	Foreign bool `json:"foreign,omitempty"`
	// Opaque says that the values could not be worked out of Data, and so
	// Entries has only earlier ones.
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
	name, suffix := owner.Name, nameSuffix(owner.Kind)
	if room := validation.DNS1123SubdomainMaxLength - len(suffix); len(name) > room {
		sum := sha256.Sum256([]byte(name))
		tail := fmt.Sprintf("-%x", sum[:8])
		name = strings.TrimRight(name[:room-len(tail)], ".") + tail
	}
	return kube.SecretRef(owner.Namespace, name+suffix)
}

// IsNameFor reports whether name is one that Ref gives to owners of that kind.
func IsNameFor(kind, name string) bool { return strings.HasSuffix(name, nameSuffix(kind)) }

func nameSuffix(kind string) string { return "." + strings.ToLower(kind) + ".ledger" }

// Empty reports whether there is nothing worth storing.
func (l *Ledger) Empty() bool {
	return len(l.Entries)+len(l.Leases)+len(l.Accounts)+len(l.Salted)+len(l.Pulled) == 0 && l.Verbatim == nil && l.Synced == nil
}

// IsOpaque reports whether the Secret holds something other than the values in Entries.
func (l *Ledger) IsOpaque() bool { return l.Verbatim != nil && l.Verbatim.Opaque }

// Clone returns a ledger that can be changed without changing l.
func (l *Ledger) Clone() *Ledger {
	clone := *l
	clone.Entries = make(map[string]*Entry, len(l.Entries))
	clone.Answers = slices.Clone(l.Answers)
	clone.Hints = slices.Clone(l.Hints)
	clone.Leases = maps.Clone(l.Leases)
	clone.Accounts = maps.Clone(l.Accounts)
	clone.RemoteVersions = maps.Clone(l.RemoteVersions)
	clone.Reads = maps.Clone(l.Reads)
	for name, entry := range l.Entries {
		clone.Entries[name] = &Entry{entry.Current, slices.Clone(entry.History), entry.Retired}
	}
	return &clone
}

// Precedes reports whether l is an earlier state of the same ledger as other.
func (l *Ledger) Precedes(other *Ledger) bool {
	return l.ID == other.ID && cmp.Or(cmp.Compare(l.Edition, other.Edition), cmp.Compare(l.Serial, other.Serial)) < 0
}

// Revision is that of the latest change to a value.
func (l *Ledger) Revision() (latest int64) {
	for _, entry := range l.Entries {
		latest = max(latest, entry.Current.Revision)
	}
	return latest
}

// Put makes version the current one of a value. The one before goes into its history.
func (l *Ledger) Put(name string, version Version) {
	version.Since, version.OverlapFrom = Stamp(version.Since), Stamp(version.OverlapFrom)
	if entry := l.Entries[name]; entry == nil {
		l.Entries[name] = &Entry{Current: version}
	} else {
		entry.History = slices.Insert(entry.History, 0, entry.Current)
		l.CutHistory(name, MaxHistory, AgedOut)
		entry.Current = version
	}
	l.Edition++
}

// At returns the version that was current at a revision, if it is known and still kept.
func (e *Entry) At(revision int64) (Version, bool) {
	for _, version := range e.versions() {
		if version.Revision <= revision {
			return *version, version.KnownUntil == 0 || revision <= version.KnownUntil
		}
	}
	return Version{}, false
}

// Shrink forgets the oldest version of the value with the longest history, and
// reports whether it did. It never forgets the most recent former version, which an overlap needs.
// At last it drops the records of forgotten versions, and then the remote values that the last sync read.
func (l *Ledger) Shrink() bool {
	longest, most := "", 0
	for _, name := range slices.Sorted(maps.Keys(l.Entries)) {
		if count := len(l.Entries[name].History); count > most {
			longest, most = name, count
		}
	}
	if most < 2 {
		return l.shrinkForgotten() || l.forgetRead()
	}
	l.CutHistory(longest, most-1, AgedOut)
	return true
}

// Answered returns the answer to the request with that token, if it has one.
func (l *Ledger) Answered(token string) (Answer, bool) {
	if i := slices.IndexFunc(l.Answers, func(a Answer) bool { return a.Token == token }); i >= 0 {
		return l.Answers[i], true
	}
	return Answer{}, false
}

// Answer records an answer. To make room it forgets the oldest one for whose token keep is false.
// A token that stays in Git must stay answered, however many other requests follow it.
func (l *Ledger) Answer(answer Answer, keep func(token string) bool) {
	l.Answers = append(l.Answers, answer)
	if len(l.Answers) > maxAnswers {
		if i := slices.IndexFunc(l.Answers, func(a Answer) bool { return !keep(a.Token) }); i >= 0 {
			l.Answers = slices.Delete(l.Answers, i, i+1)
		}
	}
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
			entry.Retired = Stamp(now)
		}
		retired = append(retired, name)
	}
	slices.SortStableFunc(retired, func(a, b string) int { return l.Entries[b].Retired.Compare(l.Entries[a].Retired) })
	for _, name := range retired[min(len(retired), maxRetired):] {
		// One edit may remove more than the limit, and must still be undoable.
		if l.Entries[name].Retired.Before(l.Entries[retired[0]].Retired) {
			l.Forget(name, AgedOut)
		}
	}
}

// RedateAfter moves each time that is later than limit to the time to. It returns
// the names of the values that had such a time.
func (l *Ledger) RedateAfter(limit, to time.Time) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(l.Entries)) {
		entry := l.Entries[name]
		times := []*time.Time{&entry.Retired}
		for _, version := range entry.versions() {
			times = append(times, &version.Since, &version.OverlapFrom, &version.RolledOut, &version.Staging.Since)
		}
		for _, t := range times {
			if t.After(limit) {
				*t = Stamp(to)
				names = append(names, name)
			}
		}
	}
	return slices.Compact(names)
}

// Stamp rounds a time as status shows it, so that the two compare equal.
func Stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }
