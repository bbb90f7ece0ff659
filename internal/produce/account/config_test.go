package account_test

import (
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/account"
)

func at(address string) account.Endpoint { return account.Endpoint{Address: address} }

func TestIdentities(t *testing.T) {
	for want, accounts := range map[string][]account.Account{
		"postgres://db.shop:5432/orders": {
			account.Postgres{Endpoint: at("db.shop"), Role: "orders", Database: "one"},
			account.Postgres{Endpoint: at("DB.shop.svc:5432"), Role: "orders", Database: "another"},
			account.Postgres{Endpoint: at("db.shop.svc.cluster.local.:05432"), Role: "orders"},
		},
		"mysql://[2001:db8::1]:3306/Orders": {
			account.MySQL{Endpoint: at("2001:db8::1"), User: "Orders"},
			account.MySQL{Endpoint: at("[2001:DB8::1]"), User: "Orders", Hosts: []string{"10.%"}},
		},
		"redis://cache.example.test:6379/orders": {account.Redis{Endpoint: at("cache.example.test"), User: "orders"}},
	} {
		for _, a := range accounts {
			if got := a.Identity(); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func TestPostgresLoginsTakeTurns(t *testing.T) {
	for current, want := range map[string]string{"": "orders_a", "orders": "orders_a", "orders_a": "orders_b", "orders_b": "orders_a"} {
		if got := (account.Postgres{Role: "orders"}).NextUsername(current); got != want {
			t.Errorf("after %q comes %q, want %q", current, got, want)
		}
	}
}

func TestSpecsThatAreRefused(t *testing.T) {
	db := at("db.example.test")
	if err := (account.Postgres{Endpoint: db, Database: "shop", Role: strings.Repeat("x", 61)}).Validate(); err != nil {
		t.Error(err)
	}
	for words, spec := range map[string]interface{ Validate() error }{
		"at most 61 bytes":     account.Postgres{Endpoint: db, Database: "shop", Role: strings.Repeat("é", 31)},
		"at most 63 bytes":     account.Postgres{Endpoint: db, Database: strings.Repeat("x", 64), Role: "app"},
		"reserves":             account.Postgres{Endpoint: db, Database: "shop", Role: "pg"},
		"database is empty":    account.Postgres{Endpoint: db, Role: "app"},
		"the path of a socket": account.Postgres{Endpoint: at("/run/postgresql"), Database: "shop", Role: "app"},
		"a URL":                account.MySQL{Endpoint: at("mysql://app:hunter2@db.example.test/shop"), User: "app"},
		"HOST:PORT":            account.MySQL{Endpoint: at("db.example.test:65536"), User: "app"},
		"control character":    account.MySQL{Endpoint: db, User: "app", Hosts: []string{"a\x00"}},
		"at most 8":            account.MySQL{Endpoint: db, User: "app", Hosts: make([]string, 9)},
		"a space":              account.Redis{Endpoint: db, User: "my app"},
		"at most 64 addresses": account.Redis{Endpoint: account.Endpoint{Address: "db", Replicas: make([]string, 64)}, User: "app"},
		"tls.mode":             account.Redis{Endpoint: account.Endpoint{Address: "db", TLS: account.TLS{Mode: "Prefer"}}, User: "app"},
	} {
		wantProblem(t, spec.Validate(), problem.InvalidSpec, words, "hunter2")
	}
}

func TestVerdictsOfSeveralNodes(t *testing.T) {
	for _, c := range [][3]account.Verdict{
		{account.Accepted, account.Accepted, account.Accepted},
		{account.Refused, account.Refused, account.Refused},
		{account.Accepted, account.Refused, account.Mixed},
		{account.Accepted, account.NotProbed, account.NotProbed},
		{account.Refused, account.NotProbed, account.Mixed},
		{account.Mixed, account.NotProbed, account.Mixed},
	} {
		if one, other := account.Undecided.And(c[0]).And(c[1]), c[1].And(c[0]); one != c[2] || other != c[2] {
			t.Errorf("%v and %v give %v or %v, want %v", c[0], c[1], one, other, c[2])
		}
	}
}
