package restore

import (
	"keyward.dev/keyward/internal/app/backup"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
)

// A backup can be from the other side of a rename. If the two names were restored side by side,
// the hint in Git would then put one value in the other's place, whichever of them is the newer.

// compare gives a value its new name in the ledger that has missed its renamedFrom. It changes neither argument.
// If the spec still has the former name, the controller takes that for a reverted rename, and gives it back.
func compare(saved, live *ledger.Ledger) comparison {
	c := comparison{saved: saved.Clone(), live: live.Clone(), formerNames: map[string]string{}}
	for _, hint := range live.Hints {
		// In a rebuilt cluster the hint has found nothing, because what it names is in the file.
		if (!hint.Unmatched || !c.isSameLedger()) && hasMissed(c.saved, live, hint) {
			followRename(c.saved, hint)
		}
	}
	for _, hint := range saved.Hints {
		if !hint.Unmatched && hasMissed(c.live, saved, hint) {
			followRename(c.live, hint)
			c.formerNames[hint.Value] = hint.From
		}
	}
	return c
}

// hasMissed reports whether l still has a value under the name from which other has renamed it.
func hasMissed(l, other *ledger.Ledger, hint ledger.Hint) bool {
	_, isRecorded := l.Hint(hint.Value, hint.From)
	former := l.Entries[hint.From]
	return !isRecorded && former != nil && former.Retired.IsZero() && l.Entries[hint.Value] == nil && other.Entries[hint.Value] != nil
}

func followRename(l *ledger.Ledger, hint ledger.Hint) {
	l.Rename(hint.From, hint.Value)
	l.PutHint(ledger.Hint{Value: hint.Value, From: hint.From}, func(ledger.Hint) bool { return false })
}

// isUnderEitherName tests a value's name, and the former one that the cluster's spec may still have.
func (c comparison) isUnderEitherName(name string, test func(name string) bool) bool {
	former, hasFormer := c.formerNames[name]
	return test(name) || hasFormer && test(former)
}

func (c comparison) liveHasUnderAnyName(version ledger.Version) bool {
	for _, entry := range c.live.Entries {
		if hasValue(entry, version) {
			return true
		}
	}
	return false
}

// noteUnmatchedMoves remembers the owners whose movedFrom has found nothing, by the path that it names.
func (r *restorer) noteUnmatchedMoves(ref kube.Ref, content *ledger.Ledger) {
	for _, hint := range content.Hints {
		if hint.Value == "" && hint.Unmatched {
			r.unmatchedMoves[hint.From] = append(r.unmatchedMoves[hint.From], ref)
		}
	}
}

// noteMissedMoves tells of values that are in the file under an object's former name only. A restore moves none, because that takes consent.
func (r *restorer) noteMissedMoves(file *backup.File) {
	for _, saved := range file.Ledgers {
		if saved.Mark == nil || saved.MovedTo != "" || !ledger.IsNameFor("ManagedSecret", saved.Ref.Name) {
			continue
		}
		from := saved.Mark.Owner.Self().Path()
		for _, ref := range r.unmatchedMoves[from] {
			r.note("The object of ledger %s has generated values in place of those of %s, which its movedFrom names. Once those are restored, remove movedFrom and add it again.", ref.Path(), from)
		}
	}
}
