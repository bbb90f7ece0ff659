package ledger

import (
	"slices"
	"time"
)

// Origin says why a version came. It is zero for a version that the first release made.
type Origin struct {
	Cause Cause `json:"cause"`
	// Detail adds to the cause, in Keyward's words.
	Detail string `json:"detail,omitempty"`
	// Request is the token of the request that asked for it, and Reason is the one that this request stated.
	Request string `json:"request,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// At is set if the version became current later than it was made, as by a restore.
	At time.Time `json:"at,omitzero"`
}

// Cause is the kind of event that brought a version.
type Cause string

// The causes.
const (
	// Created is the first version of a value, and Regenerated one that replaces a lost value.
	Created     Cause = "created"
	Regenerated Cause = "regenerated"
	BySchedule  Cause = "schedule"
	ByRequest   Cause = "request"
	ByPurge     Cause = "purge"
	ByRollback  Cause = "rollback"
	ByRenewal   Cause = "renewal"
	ByRestore   Cause = "restore"
	// ByEdit is an edit of the spec or of the Secret.
	ByEdit Cause = "edit"
	// ByPolicy is a dialect's own way to ask for new values.
	ByPolicy Cause = "policy"
	// FromHome is a version that was found at the value's home.
	FromHome Cause = "home"
	// Adopted and Recovered were read out of the Secret: one that someone else had made, or our own, whose ledger lacked the value.
	Adopted   Cause = "adopted"
	Recovered Cause = "recovered"
)

// Fate is why the ledger no longer has the value of a revision.
type Fate string

// The fates.
const (
	WasPurged Fate = "purged"
	// AgedOut means that it made room for later versions.
	AgedOut Fate = "aged out"
	// Discarded means that it was of no more use, as a former token is, or that a restore took its place.
	Discarded Fate = "discarded"
)

// The limits on Ledger.Forgotten. The first keeps a token that is renewed every hour from pushing out the records of other values.
const (
	MaxForgottenOfValue = 50
	MaxForgotten        = 200
)

// Forgotten is what stays of a version whose value is gone.
type Forgotten struct {
	Value    string    `json:"value"`
	Revision int64     `json:"revision"`
	Since    time.Time `json:"since"`
	Origin   Origin    `json:"origin,omitzero"`
	Fate     Fate      `json:"fate"`
}

// NoteForgotten records versions of a value that the caller takes out of the ledger. They come the most recent first, as in a history.
func (l *Ledger) NoteForgotten(name string, fate Fate, versions ...Version) {
	for _, version := range slices.Backward(versions) {
		l.AddForgotten(Forgotten{Value: name, Revision: version.Revision, Since: version.Since, Origin: version.Origin, Fate: fate})
	}
}

// AddForgotten adds a record, and drops the oldest one to stay within the limits.
func (l *Ledger) AddForgotten(record Forgotten) {
	var ofValue []int
	for i, other := range l.Forgotten {
		if other.Value != record.Value {
			continue
		}
		if other.Revision == record.Revision && other.Since.Equal(record.Since) {
			return
		}
		ofValue = append(ofValue, i)
	}
	// Other ledgers may share the list, so it is never changed in place.
	records := append(slices.Clone(l.Forgotten), record)
	if len(ofValue) >= MaxForgottenOfValue {
		records = slices.Delete(records, ofValue[0], ofValue[0]+1)
	}
	l.Forgotten = records[max(len(records)-MaxForgotten, 0):]
}

// CutHistory keeps only the most recent former versions of a value.
func (l *Ledger) CutHistory(name string, keep int, fate Fate) {
	entry := l.Entries[name]
	if len(entry.History) > keep {
		l.NoteForgotten(name, fate, entry.History[keep:]...)
		entry.History = entry.History[:keep]
	}
}

// DiscardFormer takes the versions that match out of a value's history.
func (l *Ledger) DiscardFormer(name string, matches func(Version) bool) {
	entry := l.Entries[name]
	for _, former := range slices.Backward(entry.History) {
		if matches(former) {
			l.NoteForgotten(name, Discarded, former)
		}
	}
	entry.History = slices.DeleteFunc(entry.History, matches)
}

// Forget takes a value out of the ledger, with all its versions. It does nothing if there is no such value.
func (l *Ledger) Forget(name string, fate Fate) {
	if entry := l.Entries[name]; entry != nil {
		l.NoteForgotten(name, fate, entry.Versions()...)
		delete(l.Entries, name)
	}
}

// Replace puts another entry in the place of a value's, and records the revisions that this drops.
func (l *Ledger) Replace(name string, next *Entry) {
	if entry := l.Entries[name]; entry != nil {
		isCarriedOver := func(version Version) bool {
			return slices.ContainsFunc(next.Versions(), func(other Version) bool { return other.Revision == version.Revision })
		}
		l.NoteForgotten(name, Discarded, slices.DeleteFunc(entry.Versions(), isCarriedOver)...)
	}
	l.Entries[name] = next
}

// Versions returns a new list with the current version and then the former ones.
func (e *Entry) Versions() []Version { return append([]Version{e.Current}, e.History...) }

func (l *Ledger) renameForgotten(from, to string) {
	l.Forgotten = slices.Clone(l.Forgotten)
	for i := range l.Forgotten {
		if l.Forgotten[i].Value == from {
			l.Forgotten[i].Value = to
		}
	}
}

// shrinkForgotten drops the older half of the records, and reports whether there were any.
func (l *Ledger) shrinkForgotten() bool {
	count := len(l.Forgotten)
	l.Forgotten = l.Forgotten[(count+1)/2:]
	return count > 0
}
