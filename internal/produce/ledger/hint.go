package ledger

import (
	"slices"

	"keyward.dev/keyward/internal/kube"
)

// MovedToAnnotation is on a ledger whose values another owner has taken, as "namespace/name UID".
const MovedToAnnotation = kube.Domain + "moved-to"

// maxHints is twice the number of values that an owner can have, so there is always room for the hints in its spec.
const maxHints = 128

// Hint records that a former name in the spec has been dealt with, so that it can stay there and never act again.
type Hint struct {
	// Value is the renamed value, and From its former name. For an owner that
	// has moved, Value is empty and From is the former owner, as namespace/name.
	Value string `json:"value,omitempty"`
	From  string `json:"from"`
	// Unmatched says that there was nothing to take under that name.
	Unmatched bool `json:"unmatched,omitempty"`
	// Ledger and Revision are those of the former owner's ledger when its values were taken.
	Ledger   string `json:"ledger,omitempty"`
	Revision int64  `json:"revision,omitempty"`
}

// Hint returns the record of a former name, if there is one.
func (l *Ledger) Hint(value, from string) (Hint, bool) {
	for _, hint := range l.Hints {
		if hint.Value == value && hint.From == from {
			return hint, true
		}
	}
	return Hint{}, false
}

// PutHint adds or replaces a record. To make room it forgets the oldest one for which keep is false.
func (l *Ledger) PutHint(hint Hint, keep func(Hint) bool) {
	l.ForgetHints(func(other Hint) bool { return other.Value == hint.Value && other.From == hint.From })
	l.Hints = append(l.Hints, hint)
	if len(l.Hints) <= maxHints {
		return
	}
	if i := slices.IndexFunc(l.Hints, func(other Hint) bool { return !keep(other) }); i >= 0 {
		l.Hints = slices.Delete(l.Hints, i, i+1)
	}
}

// TakeHints is for a ledger that has been given values of another. A hint that has acted
// there stays spent, and one that found nothing here looks again.
func (l *Ledger) TakeHints(other *Ledger) {
	l.ForgetHints(func(hint Hint) bool { return hint.Unmatched })
	for _, hint := range other.Hints {
		if _, isRecorded := l.Hint(hint.Value, hint.From); !isRecorded {
			l.PutHint(hint, func(Hint) bool { return false })
		}
	}
}

// ForgetHints removes the records that match.
func (l *Ledger) ForgetHints(matches func(Hint) bool) { l.Hints = slices.DeleteFunc(l.Hints, matches) }

// Rename gives a value another name, with its history, its leases and its account. It replaces any value of that name.
func (l *Ledger) Rename(from, to string) {
	l.Entries[to] = l.Entries[from]
	delete(l.Entries, from)
	l.renameForgotten(from, to)
	if account, isAccount := l.Accounts[from]; isAccount {
		l.Accounts[to] = account
		delete(l.Accounts, from)
	}
	for id, lease := range l.Leases {
		if lease.Value == from {
			lease.Value = to
			l.Leases[id] = lease
		}
	}
}
