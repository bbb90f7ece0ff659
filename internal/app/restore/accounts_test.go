package restore

import (
	"fmt"
	"testing"

	"keyward.dev/keyward/internal/app/backup"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/ledger"
)

func TestWhatARestoreRemembersOfAnAccountsServer(t *testing.T) {
	login := func(password string) ledger.Login {
		return ledger.Login{Account: "app", Username: "app", Password: sensitive.FromString(password)}
	}
	for name, c := range map[string]struct {
		versions []string
		live     ledger.Account
		want     string
	}{
		"no record":                     {[]string{"x"}, ledger.Account{}, "saved, former, []"},
		"the logins that it has now":    {[]string{"x"}, ledger.Account{Current: login("x"), Former: login("y")}, "x, y, []"},
		"a first login that may be set": {nil, ledger.Account{Next: ledger.NextLogin{Login: login("y")}, Retiring: []ledger.Login{login("z")}}, "saved, former, [z y]"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			saved, live := w.fresh("saved"), w.fresh(c.versions...)
			saved.PutAccount("pw", ledger.Account{Current: login("saved"), Former: login("former")})
			live.PutAccount("pw", c.live)
			record := decide(snapshot{saved: backup.Ledger{Content: saved}, live: live}, true).content.Account("pw")
			var retiring []string
			for _, login := range record.Retiring {
				retiring = append(retiring, string(login.Password.Reveal()))
			}
			if got := fmt.Sprintf("%s, %s, %v", record.Current.Password.Reveal(), record.Former.Password.Reveal(), retiring); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
