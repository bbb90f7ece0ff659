package plan

import "keyward.dev/keyward/internal/base/problem"

// This file has the reasons for which a generated value must wait for its next version.

// checkNotRecovering refuses to make a value while the former ones may still be restored.
// A token is let through, because it replaces nothing that could be restored.
func (d *Draft) checkNotRecovering(v *Generated) error {
	if !d.inputs.snapshot.Recovering || v.isToken() {
		return nil
	}
	if d.Ledger.Entries[v.Name()] == nil {
		return problem.Wait(problem.Recovering, "value %s is not generated while Keyward runs with --recovering; restore it, or remove that flag to get a new one", v.Name())
	}
	return problem.Wait(problem.Recovering, "value %s is not replaced while Keyward runs with --recovering; remove that flag once everything is restored", v.Name())
}

// checkMayChange returns why a value cannot get another version now, or nil.
func (d *Draft) checkMayChange(v *Generated) error {
	if err := d.checkNotRecovering(v); err != nil {
		return err
	}
	if hold := d.inputs.backupHold; hold != nil && v.isBackedUp() {
		d.inputs.awaitsBackup = true
		return hold
	}
	return nil
}
