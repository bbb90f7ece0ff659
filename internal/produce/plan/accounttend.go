package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/ledger"
)

// This file takes each account one step further, and stores that step even if the Secret cannot be made.

// accountsState is what tendAccounts has found. It is never changed afterwards, so drafts can share it.
type accountsState struct {
	byName map[string]accountProgress
	// heldRequests has the tokens of the requests that wait for a login, and stay open meanwhile.
	heldRequests sets.Set[string]
}

// accountProgress is how far one account has come.
type accountProgress struct {
	// wish, unless nil, is the reason for a next login. isReady says that this login works, and may be published.
	wish    *wish
	isReady bool
	// waits says why a rotation does not begin.
	waits string
	// obstacle, unless nil, is why the next login or the published one cannot be set.
	obstacle  *problem.Problem
	isFailing bool
}

// tending is one account while a draft takes it a step further.
type tending struct {
	*Draft
	accountProgress
	v      *Generated
	source *AccountSource
	record ledger.Account
	// entry is nil if the ledger lacks the version that was last published.
	entry    *ledger.Entry
	standing Standing
}

func (d *Draft) newTending(v *Generated) *tending {
	t := &tending{Draft: d, v: v, source: v.accountSource(), record: d.Ledger.Account(v.Name())}
	if !d.outdated.Has(v.Name()) {
		t.entry = d.Ledger.Entries[v.Name()]
	}
	return t
}

// hasLogin is false for a value that has no version yet, has lost it, or is still of its former kind.
func (t *tending) hasLogin() bool { return t.entry != nil && !loginOf(t.entry.Current).IsZero() }

// tendAccounts comes after lost values have been recovered, and before ChangeValues, which publishes the logins that are ready.
func (d *Draft) tendAccounts() error {
	var all []*tending
	lacking := sets.New[string]()
	for _, v := range d.Recipe.Accounts() {
		t := d.newTending(&v.Generated)
		t.matchEntry()
		all = append(all, t)
		if t.entry == nil {
			lacking.Insert(v.Name())
		}
	}
	if len(all) > 0 && d.inputs.snapshot.LedgerFailure == nil {
		d.inputs.lackingLogins = lacking
		for _, t := range all {
			t.tendOverlap()
		}
		d.advance(all, true)
	}
	for _, t := range all {
		if t.record.Doubt == ledger.Restored {
			return t.pendingError()
		}
	}
	return nil
}

// advance makes the calls that the accounts need, and records their results. mayRotate is false if no new version could be published.
func (d *Draft) advance(all []*tending, mayRotate bool) {
	var concerned map[string][]*tending
	for _, t := range all {
		t.findStanding()
		t.followDeletionPolicy()
	}
	if mayRotate {
		concerned = d.findWishes(all)
	}
	state := accountsState{byName: map[string]accountProgress{}, heldRequests: sets.New[string]()}
	for _, t := range all {
		if !mayRotate || !t.tendNext() {
			t.tendPublished()
		}
		t.stakeClaim()
		d.Ledger.PutAccount(t.v.Name(), t.record)
		// The call for a record comes in the decision after the one that stores it.
		if !t.isStored() {
			d.again = true
			d.inputs.awaitsAccount = true
		}
		state.byName[t.v.Name()] = t.accountProgress
	}
	for token, accounts := range concerned {
		if slices.ContainsFunc(accounts, func(t *tending) bool { return !t.isReady || t.wish.request.Token != token }) {
			state.heldRequests.Insert(token)
		}
	}
	d.accounts = state
}

// isStored reports whether the stored ledger has the record as it now is.
func (t *tending) isStored() bool {
	var stored ledger.Account
	if found := t.inputs.snapshot.Ledger; found != nil {
		stored = found.content.Account(t.v.Name())
	}
	return stored.Equal(t.record)
}

// report makes the owner not Ready. The problem is never transient, because the engine repeats calls itself.
func (t *tending) report(failure *problem.Problem) {
	if t.obstacle == nil {
		t.obstacle = failure
	}
	t.isFailing = t.isFailing || failure.Reason != problem.Progressing
	t.fail(failure)
}

// pendingError is why a value that has no login to publish has none.
func (p accountProgress) pendingError() error {
	if p.obstacle != nil {
		return p.obstacle
	}
	return ErrLoginPending
}

// followDeletionPolicy records a spec only for an account that Keyward has set there. Any other may be someone else's.
func (t *tending) followDeletionPolicy() {
	isOurs := !t.record.Current.IsZero() && !t.record.Adopted && t.record.Server == t.source.Identity()
	if isOurs || t.source.Removal.Len() == 0 {
		t.record.Removal = t.source.Removal
	}
}

// forgetAccounts comes after ChangeValues. The server keeps the account of a value that has left
// the spec. So does the ledger, for as long as it has the value, in case that was a mistake.
func (d *Draft) forgetAccounts() error {
	if d.inputs.snapshot.LedgerFailure != nil {
		return nil
	}
	for name, record := range d.Ledger.Accounts {
		v, entry := d.valueNamed(name), d.Ledger.Entries[name]
		switch {
		case v != nil && v.isAccount():
		case entry == nil || loginOf(entry.Current).IsZero():
			delete(d.Ledger.Accounts, name)
		default:
			record.Removal = sensitive.Value{}
			d.Ledger.Accounts[name] = record
		}
	}
	return nil
}

// storeAccounts tends the accounts of a recipe that cannot be served, as none can before its first login works.
// It reports whether the decision is to store a step. No overlap ends here, and no login is published.
func (d *decider) storeAccounts() bool {
	if len(d.Recipe.Accounts()) == 0 || d.snapshot.LedgerFailure != nil || d.storedIsUnrelated {
		return false
	}
	draft := d.clone()
	isLevel := !draft.LedgerIsBehind() && !draft.secretIsOfAnotherLedger()
	draft.detectOlderLedger()
	if draft.LedgerIsBehind() && len(draft.outdated) > 0 {
		// A rollback that accepts an outdated login finds it only in the Secret.
		if draft.recoverMissingValues() != nil {
			return false
		}
		draft.notices = d.notices // The recovered values are not stored yet.
	}
	var all []*tending
	for _, v := range d.Recipe.Accounts() {
		t := draft.newTending(&v.Generated)
		switch {
		case d.inputs.lackingLogins.Has(v.Name()):
			t.entry = nil
		case t.entry == nil || !isLevel:
			continue // The Secret or a hint may have its login, which must not be taken away.
		}
		t.matchEntry()
		all = append(all, t)
	}
	draft.recallAnswers()
	draft.advance(all, d.inputs.lackingLogins != nil)
	d.wake = draft.wake
	if !slices.ContainsFunc(all, func(t *tending) bool { return !t.isStored() }) {
		return false
	}

	d.Ledger = d.Ledger.Clone()
	d.Ledger.Accounts = maps.Clone(draft.Ledger.Accounts)
	d.Ledger.Answers = draft.Ledger.Answers
	for _, t := range all {
		if t.record.Doubt == ledger.Restored && t.entry != nil {
			d.Ledger.Entries[t.v.Name()] = t.entry // It may have another username now.
		}
	}
	d.notices = draft.notices
	d.decision.Action = Publish
	d.decision.Notices = d.notices
	d.decision.Ledger = d.ledgerWrite(d.Ledger)
	d.decision.Again = true
	return true
}

// hasNewLogin reports whether the decision stores a password that the backup store must have before it is set.
func (d *decider) hasNewLogin() bool {
	for name, record := range d.Ledger.Accounts {
		if !record.Next.IsZero() && !record.Next.Equal(d.backup.opened.Accounts[name].Next.Login) {
			return true
		}
	}
	return false
}
