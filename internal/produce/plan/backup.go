package plan

import (
	"errors"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// With a backup store, a new value is written there first, then to the ledger, and then to the Secret.
// No job waits for that store, so this takes two decisions. The first makes the value, and stages
// the ledger that has it. The second finds that the store has it, and starts from the staged ledger.
// If the process has ended in between, the second finds a backup that is newer than the ledger, as after a restore.
//
// This file has those steps. backupcontent.go says what a backup holds, and backupmerge.go which side wins.

// ErrBackupPending ends by itself, and the owner's job then runs again.
var ErrBackupPending = problem.Wait(problem.Progressing, "the backup store has yet to answer")

// Backup is what is known of an owner's backup.
type Backup struct {
	// IsKnown says that the store has answered. Content is then nil if it has no values for the owner.
	IsKnown bool
	Content *ledger.Ledger
	// IsDisputed says that another live cluster of the same name wrote Content.
	IsDisputed bool
	// Wait, unless nil, is why the store cannot take a new value now. It is always set if the backup is not known.
	Wait *problem.Problem
	// Serial changes whenever Content does.
	Serial int
}

// BackupUpdate is what a decision wants of the backup store.
type BackupUpdate struct {
	// Serial is that of the Backup from which this was decided.
	Serial int
	// Content, unless nil, is to be written. Discard says to remove the values instead.
	Content *ledger.Ledger
	Discard bool
	// IsAwaited says that a value or a deletion waits for the store.
	IsAwaited bool
	// InConflict says that the backup and the ledger have different values, and that someone must choose.
	InConflict bool
}

// Staged is a ledger with new values, which may be stored once the backup store has them.
type Staged struct {
	content *ledger.Ledger
	// replaces is the ledger that it was made from, or nil.
	replaces sensitive.Data
	// backedUp is what the backup store was given.
	backedUp *ledger.Ledger
	notices  []event.Notice
}

// backupState is the part of a decider that only the backup store needs.
type backupState struct {
	// opened is the ledger that the draft began with. It is nil unless that has all that the backup has.
	opened     *ledger.Ledger
	inConflict bool
}

// NeedsBackup reports whether an owner has, or asks for, a value that a backup store keeps. recipe and stored may be nil.
func NeedsBackup(recipe *Recipe, stored *StoredLedger) bool {
	if recipe != nil && slices.ContainsFunc(recipe.Generated(), (*Generated).isBackedUp) {
		return true
	}
	return stored != nil && stored.content != nil && hasValues(backupOf(stored.content, recipe))
}

// openBackup brings the draft's ledger up to date with the backup, or notes why no value may change.
func (d *decider) openBackup() error {
	backup := d.snapshot.Backup
	// After a failed write, only what the stored ledger has may be published.
	if backup == nil || d.snapshot.LedgerFailure != nil {
		return nil
	}
	d.inputs.backupHold = backup.Wait
	hasOwnValues := hasValues(backupOf(d.Ledger, d.Recipe))
	switch {
	case !backup.IsKnown && !hasOwnValues && d.Mark == nil:
		// There is nothing to repair, and a Secret that is adopted now could hide the values in the backup.
		d.inputs.awaitsBackup = true
		return backup.Wait
	case !backup.IsKnown, backup.IsDisputed && hasOwnValues:
		return nil
	case backup.Content == nil:
	case d.resumeStaged():
	case !hasOwnValues && d.secretHasValuesOfAnotherLedger():
		// The ledger is first rebuilt from the Secret, so that the two sets of values can be compared.
		d.inputs.backupHold = problem.Stall(problem.BackupConflict, "%s has the values of another ledger than its backup; delete it to get the values in the backup store", d.Secret.Ref)
		d.again = true
		return nil
	default:
		if conflict := d.mergeBackup(); conflict != nil {
			d.inputs.backupHold = conflict
			d.backup.inConflict = true
			d.fail(conflict)
			return nil
		}
	}
	d.backup.opened = d.Ledger.Clone()
	d.inputs.hasMergedBackup = true
	return nil
}

func (d *decider) secretHasValuesOfAnotherLedger() bool {
	backup := d.snapshot.Backup.Content
	if d.Mark == nil || d.Mark.Ledger == backup.ID {
		return false
	}
	return slices.ContainsFunc(d.Mark.Values, func(name string) bool { return backup.Entries[name] != nil })
}

// backupHasStaged reports whether the backup is the one that this process has made for new values.
func (d *decider) backupHasStaged() bool {
	staged := d.snapshot.Memory.Staged
	return staged != nil && isSameBackup(staged.backedUp, d.snapshot.Backup.Content)
}

// resumeStaged starts the draft from the staged ledger, unless something has overtaken that.
func (d *decider) resumeStaged() bool {
	staged := d.snapshot.Memory.Staged
	if !d.backupHasStaged() || d.storedIsUnrelated || !ledger.SameContent(staged.replaces, d.lastGood) {
		return false
	}
	for id := range staged.content.Leases {
		if !d.Ledger.HasLease(id) && !d.hasIssuedLease(id) {
			return false // It is being revoked.
		}
	}
	d.Ledger = staged.content.Clone()
	d.notices = slices.Clone(staged.notices)
	// The results of the calls must be kept until the ledger is stored, or their leases would be revoked.
	d.inputs.missedCall = true
	d.again = len(d.snapshot.CallResults) > 0
	return true
}

func (d *decider) hasIssuedLease(id string) bool {
	for _, result := range d.snapshot.CallResults {
		if issued, isIssued := result.Value.(IssuedCredential); isIssued && issued.LeaseID == id {
			return true
		}
	}
	return false
}

// finishBackup adds to the decision what the backup store is to get.
func (d *decider) finishBackup() {
	backup, decision := d.snapshot.Backup, &d.decision
	if backup == nil {
		return
	}
	// Status must not flap for the moment that the store takes to answer.
	decision.Quiet = decision.Quiet || d.Recipe.Past.Observed && d.knowsMoreOnceBackupAnswers()
	decision.Backup.Serial = backup.Serial
	decision.Backup.IsAwaited = decision.Backup.IsAwaited || d.inputs.awaitsBackup
	decision.Backup.InConflict = d.backup.inConflict
	if d.backup.opened == nil {
		return
	}

	next := d.backup.opened
	publishes := decision.Action == Publish && decision.Ledger != nil
	if publishes {
		next = decision.Ledger.content
	}
	decision.Backup.Content = nextBackup(next, d.Recipe, backup.Content)
	if publishes && decision.Backup.Content != nil && backup.Wait == nil && (d.hasNewValue() || d.hasNewLogin()) {
		decision.Backup.IsAwaited = true
		decision.Staged = &Staged{content: next, replaces: d.lastGood, backedUp: decision.Backup.Content, notices: d.notices}
	}
}

// hasNewValue is false for a value that was read out of the Secret. It is in use already, so its backup can follow.
func (d *decider) hasNewValue() bool {
	return d.ValuesChanged && slices.ContainsFunc(d.Recipe.Generated(), func(v *Generated) bool {
		before, after := d.backup.opened.Entries[v.Name()], d.Ledger.Entries[v.Name()]
		return v.isBackedUp() && after != nil && (before == nil || before.Current.Revision != after.Current.Revision)
	})
}

func (d *decider) knowsMoreOnceBackupAnswers() bool {
	if failure := d.snapshot.LedgerFailure; failure != nil {
		return errors.Is(failure.Cause, ErrBackupPending)
	}
	backup := d.snapshot.Backup
	if !errors.Is(backup.Wait, ErrBackupPending) {
		return false
	}
	// The status may show a conflict, which only the answer can confirm.
	return d.inputs.awaitsBackup || !backup.IsKnown && d.hasNothingNew()
}

func (d *decider) hasNothingNew() bool {
	write := d.decision.Secret
	changesSecret := write != nil && write.Plan.Action != owned.None
	return d.decision.Action == Publish && d.failure == nil && !changesSecret && !d.sync.outcome.Completed
}

// DiscardBackup is for a ledger that ends with its owner. It returns a problem for as long as the ledger
// must stay. The ledger goes last, because it is the only sign that the backup has yet to be discarded.
func DiscardBackup(backup Backup, stored *StoredLedger) (BackupUpdate, *problem.Problem) {
	update := BackupUpdate{Serial: backup.Serial, IsAwaited: true}
	switch {
	case backup.Wait != nil:
		return update, backup.Wait
	case backup.Content == nil || backup.Content.ID != stored.content.ID:
		// The values of another ledger were not the deleted owner's to take along.
		return update, nil
	}
	update.Discard = true
	return update, ErrBackupPending
}

// BackUpRetained is for a ledger that has outlived its owner.
func BackUpRetained(backup Backup, stored *StoredLedger) BackupUpdate {
	update := BackupUpdate{Serial: backup.Serial}
	if !backup.IsKnown || backup.IsDisputed {
		return update
	}
	content := stored.content
	if backup.Content != nil {
		result := merge(content, backup.Content, undecided, 0, time.Time{})
		if len(result.conflicts) > 0 {
			return update
		}
		content = result.ledger
	}
	update.Content = nextBackup(content, nil, backup.Content)
	return update
}
