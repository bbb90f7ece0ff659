package plan

import (
	"slices"

	"keyward.dev/keyward/internal/produce/ledger"
)

// This file brings an account's record in line with a version that has not come by way of
// the server: one that was adopted, read back from the Secret, or put in the ledger by a restore.

// matchEntry starts a new record if the value's current version is not the record's current login.
func (t *tending) matchEntry() {
	if !t.hasLogin() {
		return
	}
	login, old := loginOf(t.entry.Current), t.record
	if login.Equal(old.Current) {
		return
	}
	t.record = ledger.Account{Server: t.source.Identity(), Current: login, SetAt: ledger.Stamp(t.Now), Adopted: !t.source.hasUsername(login.Username)}
	secretLacksIt := t.Secret == nil || t.SecretIsBehind() || t.hints.changedValues
	switch {
	case t.Ownership == Adopting:
		t.record.Adopted = true
		t.record.Doubt = ledger.Untried
	case secretLacksIt && !old.Current.IsZero():
		t.record.Server = old.Server
		t.record.Doubt = ledger.Restored
		t.keepBesideRestored(old.Current)
	default:
		t.findFormerLogin(old)
	}
	for _, other := range append(old.Retiring, old.Former, old.Current, old.Next.Login) {
		t.record.Retire(other)
	}
}

// keepBesideRestored makes the login that pods have the former one. Where a username has
// only one password, the restored password comes back under the other, as in a rollback.
func (t *tending) keepBesideRestored(published ledger.Login) {
	restored := &t.record.Current
	if restored.Account != published.Account {
		return
	}
	if restored.Username == published.Username && t.source.TakesTurns() {
		if !t.source.hasUsername(restored.Username) {
			return // An adopted role has no other that takes turns with it.
		}
		restored.Username = t.source.NextUsername(published.Username)
		t.entry.Current.Parts = partsOf(*restored)
	}
	t.record.Former = published
}

// findFormerLogin is for a login that was read back from the Secret. The one before it may still be in use.
func (t *tending) findFormerLogin(old ledger.Account) {
	record, current, past := &t.record, t.entry.Current, t.Recipe.Past
	// Only the owner's status can tell that there is no overlap, and a restored owner may have none.
	wasSettled := old.Current.IsZero() && slices.Contains(past.Published, t.v.Name()) && !slices.Contains(past.UnsettledAccounts, t.v.Name())
	switch {
	case old.Next.Equal(record.Current) && !old.Current.IsZero():
		record.Former = old.Current
	case !current.OverlapFrom.IsZero() && len(t.entry.History) > 0:
		record.Former = loginOf(t.entry.History[0])
	case wasSettled || record.Adopted:
	case t.source.Existing != "" && len(t.entry.History) == 0 && current.Revision == 1 && !t.isExistingRole(record.Current):
		record.Former = ledger.Login{Account: t.source.Name, Username: t.source.Existing}
		record.FormerIsExisting = true
	default:
		record.Former = ledger.Login{Account: t.source.Name, Username: t.source.NextUsername(record.Current.Username)}
	}
}

// isExistingRole reports whether a login has taken the place of the existing one, whose username has only one password.
func (t *tending) isExistingRole(login ledger.Login) bool {
	return t.source.TakesTurns() && login.Username == t.source.Existing
}
