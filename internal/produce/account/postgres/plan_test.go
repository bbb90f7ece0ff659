package postgres

import (
	"regexp"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/account"
)

func login(username, password string) account.Login {
	return account.Login{Username: username, Password: sensitive.FromString(password)}
}

// settled is the catalog of an account that Keyward has set up.
func settled() *catalog {
	c := &catalog{spec: account.Postgres{Role: "app", Database: "shop"}, admin: "admin", canCreateRoles: true, hasGrantOptions: true, roles: map[string]*role{}}
	for _, name := range []string{"app", "app_a", "app_b"} {
		c.roles[name] = &role{isMember: true, actsAsOwner: true, isHeldWithAdmin: true, settings: []setting{{name: "role", value: "app"}}}
	}
	return c
}

var verifiers = regexp.MustCompile(`E'SCRAM-SHA-256\$4096:[\w+/]{22}==\$[\w+/]{43}=:[\w+/]{43}=' VALID UNTIL 'infinity'`)

func TestSet(t *testing.T) {
	a, b, existing := login("app_a", "one"), login("app_b", "two"), login("app", "")
	unchanged := func(*catalog) {}
	for name, c := range map[string]struct {
		change func(*catalog)
		wanted account.Wanted
		want   string
	}{
		"an overlap":                  {unchanged, account.Wanted{Current: b, Former: &a}, `ALTER ROLE "app_a" PASSWORD ...; ALTER ROLE "app_b" PASSWORD ...`},
		"its end":                     {unchanged, account.Wanted{Current: b, Retired: []account.Login{a}}, `ALTER ROLE "app_a" PASSWORD NULL; ALTER ROLE "app_b" PASSWORD ...`},
		"an unknown password is kept": {unchanged, account.Wanted{Current: b, Former: new(login("app_a", ""))}, `ALTER ROLE "app_b" PASSWORD ...`},
		"the owner's login retires": {unchanged, account.Wanted{Current: a, Retired: []account.Login{existing}},
			`ALTER ROLE "app_a" PASSWORD ...; ALTER ROLE "app_b" PASSWORD NULL; ALTER ROLE "app" PASSWORD NULL`},
		"another application's role is left alone": {func(c *catalog) { c.roles["other"] = &role{isHeldWithAdmin: true} },
			account.Wanted{Current: a, Retired: []account.Login{login("other", "")}}, `ALTER ROLE "app_a" PASSWORD ...; ALTER ROLE "app_b" PASSWORD NULL`},
		"a dropped login, before PostgreSQL 16": {func(c *catalog) {
			delete(c.roles, "app_b")
			c.hasGrantOptions, c.roles["app"].isHeldWithAdmin = false, false
			c.roles["app"].settings = []setting{{"shop", "work_mem", "8MB"}}
		}, account.Wanted{Current: a}, `ALTER ROLE "app_a" PASSWORD ...; CREATE ROLE "app_b" LOGIN INHERIT; ALTER ROLE "app_b" IN DATABASE "shop" SET "work_mem" = E'8MB'; ` +
			`GRANT "app" TO "app_b"; ALTER ROLE "app_b" SET role = E'app'; ALTER ROLE "app_b" PASSWORD NULL`},
	} {
		found := settled()
		c.change(found)
		if err := found.checkSet(c.wanted); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		var texts []string
		for _, s := range found.set(c.wanted) {
			texts = append(texts, verifiers.ReplaceAllString(s.text, "..."))
		}
		if got := strings.Join(texts, "; "); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestSetsThatAreRefused(t *testing.T) {
	wanted := account.Wanted{Current: login("app_a", "one"), Former: new(login("app", "")), IsFirst: true}
	for words, change := range map[string]func(*catalog){
		"standby":                       func(c *catalog) { c.isReadOnly = true },
		"CREATE ROLE":                   func(c *catalog) { delete(c.roles, "app") },
		"superuser":                     func(c *catalog) { c.roles["app_b"].isSuperuser = true },
		"the admin itself":              func(c *catalog) { c.admin = "app" },
		"no member":                     func(c *catalog) { c.roles["app_b"].isMember = false },
		`ALTER ROLE "admin" CREATEROLE`: func(c *catalog) { c.canCreateRoles = false },
		`GRANT "app_b" TO "admin"`:      func(c *catalog) { c.roles["app_b"].isHeldWithAdmin = false },
	} {
		found := settled()
		change(found)
		if err := found.checkSet(wanted); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	for words, wanted := range map[string]account.Wanted{
		"cannot be empty": {Current: login("app_a", "")},
		"two login roles": {Current: login("postgres", "one"), IsFirst: true},
		"two passwords":   {Current: login("app_a", "one"), Former: new(login("app_a", "two"))},
		"printable ASCII": {Current: login("app_a", "é")},
	} {
		if err := validate(settled().spec, wanted); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}
