package plan

// retiredLogins returns a change for each account whose former login would stop working.
// The Secret can stay the same meanwhile, as when account.existing is removed or an overlap is shortened.
func retiredLogins(l ledgerChange) (changes []Change) {
	for name, before := range l.before.Accounts {
		// An account that leaves the ledger stays as it is on its server, or else is described as a loss.
		after, isKept := l.after.Accounts[name]
		if !isKept || before.Former.IsZero() || before.Former.Equal(after.Former) || before.Former.Equal(after.Current) {
			continue
		}
		detail := "its former login stops working on the server, for whoever still has it"
		if before.FormerIsExisting {
			detail = "the login that account.existing named stops working on the server, for whoever still has it"
		}
		changes = append(changes, Change{Step: Values, Action: Retire, Object: l.owner, Value: name, Destructive: true, Detail: detail})
	}
	return changes
}
