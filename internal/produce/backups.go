package produce

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
)

// Backups is the backup store. No method waits for it: each call is made in
// the background, and the owner is refreshed when there is more to know.
type Backups interface {
	// Lookup returns what is known of an owner's backup. It has that read the first time, and when readAgain is set.
	Lookup(owner owned.Owner, readAgain bool) plan.Backup
	// Update passes on what a decision wants.
	Update(owned.Owner, plan.BackupUpdate)
	// Forget is for an owner that needs no backup any more. It changes nothing in the store.
	Forget(owned.Owner)
}

// lookUpBackup comes after the ledger has been read.
func (g *gatherer) lookUpBackup() {
	backups, snapshot := g.config.Backups, &g.snapshot
	if backups == nil {
		return
	}
	owner := snapshot.Recipe.Owner
	if !plan.NeedsBackup(snapshot.Recipe, snapshot.Ledger) {
		backups.Forget(owner)
		return
	}
	// A ledger that is not as we left it may have been restored, alone or with all of etcd.
	last := g.mem.ledgerVersion
	wasChanged := last != nil && *last != g.versions[ledger.Ref(owner)]
	snapshot.Backup = new(backups.Lookup(owner, wasChanged))
}

// updateBackup comes after the writes. decision is the job's first, which the writer may have replaced.
func (e *Engine) updateBackup(w *writer, snapshot *plan.Snapshot, decision *plan.Decision) {
	if snapshot.Backup == nil {
		return
	}
	w.mem.ledgerVersion = new(w.versions[ledger.Ref(w.recipe.Owner)])
	update := decision.Backup
	switch {
	case w.ledgerStaged:
		w.mem.staged = decision.Staged
	case decision.Ledger != nil && !w.ledgerWritten:
		update.Content = nil
	case decision.Action == plan.Publish && snapshot.Backup.Wait == nil:
		w.mem.staged = nil
	}
	e.Backups.Update(w.recipe.Owner, update)
}

// mayRemoveLedger reports whether the backup of a deleted owner's ledger has been dealt with. If not, the owner's job will run again.
func (e *Engine) mayRemoveLedger(ctx context.Context, owner owned.Owner, stored *plan.StoredLedger) (bool, error) {
	if e.Backups == nil || !plan.NeedsBackup(nil, stored) {
		return true, nil
	}
	// A namespace is deleted in order to be restored, or with its whole cluster. Its backups are needed most then.
	namespace, err := kube.Find[corev1.Namespace](ctx, e.Views.Live, "", owner.Namespace)
	if err != nil {
		return false, err
	}
	if namespace == nil || namespace.DeletionTimestamp != nil {
		return true, nil
	}
	update, wait := plan.DiscardBackup(e.Backups.Lookup(owner, false), stored)
	e.Backups.Update(owner, update)
	return wait == nil, nil
}

// backUpRetained backs up the ledger that an owner has left behind, if there is one, and then forgets the owner's backup.
func (e *Engine) backUpRetained(ctx context.Context, owner owned.Owner) error {
	if e.Backups == nil {
		return nil
	}
	var stored *plan.StoredLedger
	if mark := owned.Produced.Read(e.Cluster.Meta(ledger.Ref(owner))); mark != nil && mark.Owner == owner {
		object, err := e.Cluster.Read(ctx, ledger.Ref(owner))
		if err != nil {
			return err
		}
		stored = plan.DecodeLedger(object)
	}
	if plan.NeedsBackup(nil, stored) {
		backup := e.Backups.Lookup(owner, false)
		update := plan.BackUpRetained(backup, stored)
		if backup.Wait != nil || update.Content != nil {
			e.Backups.Update(owner, update)
			return nil //nolint:nilerr // The job runs again when the store has answered.
		}
	}
	e.Backups.Forget(owner)
	return nil
}

// forgetBackup is for an owner for which nothing is written.
func (e *Engine) forgetBackup(owner owned.Owner) {
	if e.Backups != nil {
		e.Backups.Forget(owner)
	}
}
