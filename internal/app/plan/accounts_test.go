package plan

import (
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/ledger"
)

func TestRetiringALoginIsDestructive(t *testing.T) {
	login := func(password string) ledger.Login {
		return ledger.Login{Account: "orders", Username: "orders", Password: sensitive.FromString(password)}
	}
	existing, former, current := login(""), login("former"), login("current")
	overlap := ledger.Account{Current: current, Former: former}
	for name, test := range map[string]struct {
		before    ledger.Account
		after     map[string]ledger.Account
		isRetired bool
	}{
		"existing is removed": {
			ledger.Account{Current: current, Former: existing, FormerIsExisting: true},
			map[string]ledger.Account{"db": {Current: current, Retiring: []ledger.Login{existing}}}, true,
		},
		"the overlap is cut short": {overlap, map[string]ledger.Account{"db": {Current: current}}, true},
		"the overlap goes on":      {overlap, map[string]ledger.Account{"db": overlap}, false},
		"a rollback swaps the two": {overlap, map[string]ledger.Account{"db": {Current: former, Former: current}}, false},
		"a rotation begins":        {ledger.Account{Current: former}, map[string]ledger.Account{"db": overlap}, false},
		"the value is removed":     {overlap, nil, false},
	} {
		changes := retiredLogins(ledgerChange{
			before: &ledger.Ledger{Accounts: map[string]ledger.Account{"db": test.before}},
			after:  &ledger.Ledger{Accounts: test.after},
		})
		if isRetired := len(changes) == 1 && changes[0].Destructive; isRetired != test.isRetired {
			t.Errorf("%s: got %+v", name, changes)
		}
	}
}
