package plan

import (
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/ledger"
)

// A backup is a ledger without what can be had again: tokens, leases, and the content of stores.

// isBackedUp is false for a token, which its issuer replaces, and for a value that is kept in its home.
func (g *Generated) isBackedUp() bool { return !g.isToken() && g.Shared == nil }

// backupOf returns the part of a ledger that a backup store keeps. recipe may be nil.
func backupOf(content *ledger.Ledger, recipe *Recipe) *ledger.Ledger {
	backup := content.Clone()
	takeLocalParts(backup, &ledger.Ledger{})
	maps.DeleteFunc(backup.Entries, func(name string, entry *ledger.Entry) bool {
		return isToken(entry.Current.Parameters) || recipe.hasHomeFor(name)
	})
	for _, entry := range backup.Entries {
		entry.History = slices.DeleteFunc(entry.History, func(former ledger.Version) bool { return isToken(former.Parameters) })
	}
	return backup
}

// takeLocalParts sets the fields that mean something only in one cluster, or that its stores fill.
func takeLocalParts(to, from *ledger.Ledger) {
	to.Owner, to.Seal = from.Owner, from.Seal
	to.Leases = maps.Clone(from.Leases)
	to.Synced = from.Synced
	to.Forgotten = from.Forgotten
	to.Pulled, to.PulledChanges = from.Pulled, from.PulledChanges
	to.RemoteVersions, to.Reads = maps.Clone(from.RemoteVersions), maps.Clone(from.Reads)
}

// hasHomeFor is false for a nil recipe.
func (r *Recipe) hasHomeFor(name string) bool {
	return r != nil && slices.ContainsFunc(r.Generated(), func(v *Generated) bool { return v.Name() == name && v.Shared != nil })
}

func hasValues(backup *ledger.Ledger) bool {
	return len(backup.Entries)+len(backup.Accounts) > 0 || backup.Verbatim != nil
}

// nextBackup returns what the store must be given for a ledger, or nil if present will do. recipe and present may be nil.
func nextBackup(content *ledger.Ledger, recipe *Recipe, present *ledger.Ledger) *ledger.Ledger {
	next := backupOf(content, recipe)
	if present == nil {
		if !hasValues(next) {
			return nil
		}
		return next
	}
	if recipe != nil {
		// A ledger drops a value that it cannot confirm from the Secret. The backup may have the last copy.
		for _, v := range recipe.Generated() {
			if kept := present.Entries[v.Name()]; v.isBackedUp() && next.Entries[v.Name()] == nil && kept != nil {
				next.Entries[v.Name()] = kept
			}
		}
	}
	// A hash may be of a pulled value or a token, and a change to one of those is no reason to write.
	hashesOnlyOwnValues := content.Synced == nil && len(content.Pulled) == 0 && len(next.Entries) == len(content.Entries)
	hasNewHash := hashesOnlyOwnValues && !next.Salted.Equal(present.Salted)
	if isSameBackup(next, present) && !hasNewHash {
		return nil
	}
	return next
}

// isSameBackup ignores what changes without any change to a value: the counters, the hashes and the progress of rollouts.
func isSameBackup(a, b *ledger.Ledger) bool {
	essence := func(backup *ledger.Ledger) (sensitive.Data, error) {
		bare := backup.Clone()
		bare.Edition, bare.Serial = 0, 0
		bare.Salted = nil
		for _, entry := range bare.Entries {
			entry.Current.RolledOut = time.Time{}
		}
		return bare.Encode()
	}
	ofA, errA := essence(a)
	ofB, errB := essence(b)
	return errA == nil && errB == nil && ledger.SameContent(ofA, ofB)
}
