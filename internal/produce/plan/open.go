package plan

import (
	"errors"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
)

// openLedger gives the draft the stored ledger, the remembered one, or a new one.
func (d *decider) openLedger() error {
	stored := d.snapshot.Ledger
	if stored == nil {
		return d.openMissingLedger()
	}
	if err := checkLedger(stored); err != nil {
		return err
	}
	d.Ledger = stored.content
	switch remembered := d.differentLedgerInMemory(); {
	case remembered == nil:
	case stored.content.Precedes(remembered):
		d.Ledger = remembered
		d.storedIsOlder = true
	case stored.content.ID != remembered.ID && stored.content.Revision() < remembered.Revision():
		// Ours stays in memory, so that deleting the other one brings it back.
		d.storedIsUnrelated = true
	}
	return nil
}

func (d *decider) openMissingLedger() (err error) {
	if d.restoresFromMemory() {
		d.Ledger, err = ledger.Decode(d.lastGood)
		return err
	}
	d.Ledger = d.inputs.newLedger()
	if d.Mark != nil && d.Mark.Ledger != "" {
		d.Ledger.ID = d.Mark.Ledger
	}
	return nil
}

// restoresFromMemory reports whether a deleted ledger is put back. It is not where
// deleting both the Secret and the ledger is the way to ask for new values. That way does not name
// a protected value, of which the memory then has the last copy.
func (d *decider) restoresFromMemory() bool {
	asksForNewValues := d.Secret == nil && d.Recipe.Policy.RegenerateLost && len(d.Recipe.protected()) == 0
	return d.lastGood != nil && !asksForNewValues
}

func checkLedger(stored *StoredLedger) error {
	switch {
	case stored.Type != kube.LedgerType:
		return problem.Stall(problem.Conflict, "%s is not a ledger, and has the name that this one needs; remove it or choose another name", stored.Ref)
	case stored.Terminating:
		return kube.Held(stored.Ref)
	case errors.Is(stored.damage, ledger.ErrLaterFormat):
		return problem.Stall(problem.LedgerDamaged, "ledger %s cannot be read: %v; run that release again, and do not delete the ledger", stored.Path(), stored.damage)
	case stored.damage != nil:
		return problem.Stall(problem.LedgerDamaged, "ledger %s cannot be read: %v; restore it from a backup, or delete it to have it rebuilt from the Secret", stored.Path(), stored.damage)
	}
	return nil
}

// differentLedgerInMemory returns the remembered ledger if it differs from the stored one, or else nil.
func (d *decider) differentLedgerInMemory() *ledger.Ledger {
	if d.lastGood == nil || ledger.SameContent(d.lastGood, d.snapshot.Ledger.Data) {
		return nil
	}
	remembered, _ := ledger.Decode(d.lastGood) // Only intact ledgers are remembered.
	return remembered
}

func (d *decider) trustsStoredLedger() bool {
	return d.snapshot.Ledger != nil && !d.storedIsOlder && !d.storedIsUnrelated
}

// removePredecessor finishes the clean-up after a deleted owner of the same name, if that one
// asked for its values to be deleted. The new owner then starts with new values.
func (d *decider) removePredecessor() error {
	if !d.trustsStoredLedger() || d.Ledger.Owner == d.Recipe.UID {
		return nil
	}
	kept := d.snapshot.Answers.PredecessorKept
	if kept == nil {
		return d.inputs.ask(ConfirmOwner{})
	}
	if kept.Err != nil || kept.Value {
		return kept.Err
	}
	removal := RemovalOf(d.Recipe.Owner, d.Secret, d.snapshot.Ledger)
	if removal == nil {
		return nil
	}
	deleted := d.snapshot.Answers.PredecessorDeleted
	if deleted == nil {
		return d.inputs.ask(*removal.Confirm)
	}
	if deleted.Err != nil || !deleted.Value {
		return deleted.Err
	}
	if backup := d.snapshot.Backup; backup != nil && NeedsBackup(nil, d.snapshot.Ledger) {
		var wait *problem.Problem
		d.decision.Backup, wait = DiscardBackup(*backup, d.snapshot.Ledger)
		if wait != nil {
			return wait
		}
	}
	d.decision.Action = RemovePredecessor
	d.decision.Removal = removal
	return kube.ErrStale
}

// rememberLedger makes the stored ledger the last good one.
func (d *decider) rememberLedger() error {
	if d.trustsStoredLedger() {
		d.lastGood = d.snapshot.Ledger.Data
	}
	return nil
}
