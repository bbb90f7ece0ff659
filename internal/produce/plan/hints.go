package plan

import (
	"fmt"
	"slices"

	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
)

// A hint is a former name in the spec: of a value (rename.go), or of the owner (move.go). This file has what the two share.
//
// A hint acts once, and the ledger records that in the same write. A hint that finds nothing is either mistyped, or in
// a cluster that never had the former name. If there are values that it may have meant, nothing is generated until
// someone has looked. If there are none, the values are generated, with a warning.

// hintState is what the hints have done in one draft.
type hintState struct {
	// claim, unless nil, must be written before the ledger.
	claim *MoveClaim
	// moved names the values that the former owner had in its spec.
	moved []string
	// changedValues says that a value now has a version that was another name's.
	changedValues bool
}

// followHints must come before the steps that look for values in the ledger.
func (d *Draft) followHints() error {
	if err := firstError(d.followMove, d.followRenames); err != nil {
		return err
	}
	if !d.held.generated {
		// Taking out a hint that found nothing, and putting it back, has it look again.
		d.Ledger.ForgetHints(func(hint ledger.Hint) bool { return hint.Unmatched && !d.Recipe.hasHint(hint) })
	}
	return nil
}

// countTakenValues comes after ChangeValues. A new edition before that would put off
// other changes, and a certificate would be published beside a CA that did not sign it.
func (d *Draft) countTakenValues() error {
	if d.hints.changedValues {
		d.Ledger.Edition++
	}
	return nil
}

func (r *Recipe) hasHint(hint ledger.Hint) bool {
	if hint.Value == "" {
		return r.Move != nil && r.Move.path() == hint.From
	}
	return slices.ContainsFunc(r.Generated(), func(v *Generated) bool { return v.Name() == hint.Value && v.RenamedFrom == hint.From })
}

func (d *Draft) recordHint(hint ledger.Hint) { d.Ledger.PutHint(hint, d.Recipe.hasHint) }

// recordUnmatched has an Event of its own, because another caveat may hide the warning in status.
func (d *Draft) recordUnmatched(hint ledger.Hint, message string) {
	hint.Unmatched = true
	d.recordHint(hint)
	d.Announce(event.Warning("HintUnmatched", "%s", message))
}

func isInUse(entry *ledger.Entry) bool { return entry != nil && entry.Retired.IsZero() }

// hasChangedSince reports whether putting former in the place of a value would undo a rotation or a purge of it.
func (d *Draft) hasChangedSince(name string, former *ledger.Entry) bool {
	own := d.Ledger.Entries[name]
	if d.LedgerIsBehind() || d.ownerKnowsLaterVersion(name, own) {
		return true // The ledger has been set back, and does not show all changes.
	}
	if len(own.History) == 0 && !own.Current.Purged {
		return false
	}
	isOwnVersion := func(version ledger.Version) bool { return version.Parts.Equal(own.Current.Parts) }
	return !own.Current.Since.Before(former.Current.Since) && !slices.ContainsFunc(former.History, isOwnVersion)
}

// replaceWith puts former in the place of a value that the ledger has. Its revisions are counted on from latest, the last that the owner has had.
// It returns the name under which the replaced value is kept, because someone may have begun to use that.
func (d *Draft) replaceWith(name string, former *ledger.Entry, latest int64) (keptAs string) {
	if d.Ledger.Entries[name].Current.Purged {
		former.History = nil // It may hold what was purged.
	}
	keptAs = d.unusedName(name + ".replaced")
	d.Ledger.Rename(name, keptAs)
	former.Current.Revision += latest
	for i := range former.History {
		former.History[i].Revision += latest
	}
	d.Ledger.Entries[name] = former
	d.noteTakenValue()
	return keptAs
}

func (d *Draft) noteTakenValue() {
	d.hints.changedValues = true
	d.ValuesChanged = true
	// The snapshot's progress is about the content that is being replaced.
	d.progress = Progress{}
}

func (d *Draft) unusedName(stem string) string {
	name := stem
	for number := 2; d.Ledger.Entries[name] != nil || d.valueNamed(name) != nil; number++ {
		name = fmt.Sprint(stem, number)
	}
	return name
}
