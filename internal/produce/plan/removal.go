package plan

import (
	"maps"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// Removal is what to remove after an owner that is gone.
type Removal struct {
	// Confirm, unless nil, must be answered with yes before anything is removed. It is set whenever Ledger is.
	Confirm *ConfirmDeletion
	// Secret, unless nil, loses the keys that Mark lists. It is deleted if it has no others.
	// It goes before the ledger, because a Secret with no ledger looks like half of a backup, and would stay.
	Secret *kube.Object
	Mark   owned.Mark
	Ledger *kube.Meta
	// Leases are the ledger's. They are revoked once it has gone.
	Leases map[string]ledger.Lease
	// Accounts has those of the ledger's that are to be removed before it goes, by the names of their values.
	Accounts map[string]ledger.Account
}

// RemovalOf returns what to remove after owner, or nil if there is any sign that its values are still wanted.
func RemovalOf(owner owned.Owner, secret *kube.Object, stored *StoredLedger) *Removal {
	var secretMark *owned.Mark
	if secret != nil {
		secretMark = DeletableMark(owner, &secret.Meta)
	}
	removal := &Removal{}
	switch {
	case stored != nil:
		ledgerMark := DeletableMark(owner, &stored.Meta)
		if ledgerMark == nil || !endsWithOwner(stored) {
			return nil
		}
		removal.Confirm = &ConfirmDeletion{Created: ledgerMark.Since, Written: stored.Version}
		removal.Ledger = &stored.Meta
		removal.Leases = stored.content.Leases
		removal.Accounts = accountsToRemove(stored)
	case secretMark == nil:
		return nil
	case secretMark.Ledger != "":
		return nil // The Secret may be half of a backup, and the only copy of its values.
	}
	if secretMark != nil && !wasOrphaned(secret, secretMark) {
		removal.Secret = secret
		removal.Mark = *secretMark
	}
	return removal
}

// accountsToRemove has none for a ledger whose values have moved, because the other owner goes on with them.
func accountsToRemove(stored *StoredLedger) map[string]ledger.Account {
	if stored.Annotations[ledger.MovedToAnnotation] != "" {
		return nil
	}
	accounts := maps.Clone(stored.content.Accounts)
	maps.DeleteFunc(accounts, func(_ string, account ledger.Account) bool { return account.Removal.Len() == 0 })
	return accounts
}

// DeletableMark returns the object's mark if that is owner's, and does not ask to be retained. meta may be nil.
func DeletableMark(owner owned.Owner, meta *kube.Meta) *owned.Mark {
	mark := owned.Produced.Read(meta)
	if mark == nil || mark.Owner != owner || mark.Retain {
		return nil
	}
	return mark
}

// endsWithOwner is false for a ledger that was restored from a backup, which waits for its owner to be restored too.
func endsWithOwner(stored *StoredLedger) bool {
	if stored.Type != kube.LedgerType || stored.content == nil {
		return false
	}
	return stored.content.Seal == "" || stored.content.Seal == stored.UID
}

// wasOrphaned reports whether someone has taken away the ownerReference by which the Secret would go with its owner.
func wasOrphaned(secret *kube.Object, mark *owned.Mark) bool {
	return mark.Collected && secret.Controller() == nil
}
