package account_test

import (
	"context"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/test/testbed"
)

func onMySQLAndMariaDB(t *testing.T, story func(*world)) {
	for _, kind := range []testbed.DatabaseKind{testbed.MySQL, testbed.MariaDB} {
		t.Run(string(kind), func(t *testing.T) { story(newWorld(t, kind)) })
	}
}

// setGlobal changes a setting of the shared server until the test ends.
func (w *world) setGlobal(name, value string) {
	w.exec("SET GLOBAL " + name + " = " + value)
	w.Cleanup(func() { w.must(w.db.Exec(context.Background(), "SET GLOBAL "+name+" = DEFAULT")) })
}

func TestMySQLHosts(t *testing.T) {
	onMySQLAndMariaDB(t, func(w *world) {
		former := w.first()
		w.exec("CREATE USER NAME@'127.0.0.1' IDENTIFIED BY 'closer'", "GRANT ALL ON shop.* TO NAME@'127.0.0.1'")
		w.wantCheckFails(former, problem.AccountError, "matches that more closely")
		w.wantCheckFails(login(w.name, "closer"), problem.AccountError, "matched another account")

		current := w.next(former)
		wanted := account.Wanted{Current: current, Former: &former}
		w.hosts = []string{"%", "127.0.0.1", "10.%"}
		w.wantSetFails(wanted, problem.AccountError, "`@`10.%`")
		w.hosts = w.hosts[:2]
		w.wantVerdict(current, account.Refused)
		w.wantVerdict(former, account.Mixed)
		w.set(wanted)
		w.wantWorking(current, former)
	})
}

func TestMySQLChecksNeverLockAnAccount(t *testing.T) {
	onMySQLAndMariaDB(t, func(w *world) {
		former := w.first()
		if w.db.Kind() == testbed.MySQL {
			w.exec("ALTER USER NAME FAILED_LOGIN_ATTEMPTS 1 PASSWORD_LOCK_TIME UNBOUNDED")
		} else {
			w.setGlobal("max_password_errors", "1")
		}
		current := w.next(former)
		w.wantVerdict(current, account.Refused)
		w.set(account.Wanted{Current: current, Former: &former})
		w.wantWorking(current, former, current)
		w.set(account.Wanted{Current: current, Retired: []account.Login{former}})
		for range 3 {
			w.wantVerdict(former, account.Refused)
		}
		w.wantWorking(current)

		// The login could be taken for this account, whose password is another.
		other := "CREATE USER NAME@'10.%' IDENTIFIED BY 'other'"
		if w.db.Kind() == testbed.MySQL {
			other += " FAILED_LOGIN_ATTEMPTS 1 PASSWORD_LOCK_TIME 1"
		}
		w.exec(other)
		w.wantVerdict(current, account.NotProbed)
		w.exec("DROP USER NAME@'10.%'")

		// One wrong password from a client does lock it.
		_ = w.logIn(former)
		w.wantCheckFails(current, problem.AccountError, "too many wrong passwords")
	})
}

func TestMySQLStatesThatAreRefusedByName(t *testing.T) {
	onMySQLAndMariaDB(t, func(w *world) {
		w.exec("CREATE USER NAME")
		current := w.next(account.Login{})
		first := account.Wanted{Current: current, IsFirst: true}
		w.follow(w.wantSetFails(first, problem.AccountError, "with no password"))
		w.set(first)
		w.follow(w.wantCheckFails(current, problem.AccountDenied, "may not use `shop`"))
		w.wantWorking(current)

		w.exec("ALTER USER NAME ACCOUNT LOCK")
		current = w.next(current)
		wanted := account.Wanted{Current: current}
		w.set(wanted)
		w.wantCheckFails(current, problem.AccountError, "is locked")

		w.exec("ALTER USER NAME ACCOUNT UNLOCK", "ALTER USER NAME IDENTIFIED BY ''")
		w.wantRefused(current)
		w.set(wanted)
		w.wantWorking(current)

		w.exec("ALTER USER NAME PASSWORD EXPIRE")
		w.wantCheckFails(current, problem.AccountError, "has expired")

		plugin := map[testbed.DatabaseKind]string{testbed.MySQL: "sha256_password", testbed.MariaDB: "unix_socket"}[w.db.Kind()]
		w.exec("ALTER USER NAME IDENTIFIED WITH " + plugin)
		w.wantSetFails(wanted, problem.AccountError, "does not manage")

		w.setGlobal("read_only", "ON")
		w.wantSetFails(wanted, problem.AccountError, "read-only")
	})
}

func TestMySQLQuotingDoesNotDependOnTheServersMode(t *testing.T) {
	onMySQLAndMariaDB(t, func(w *world) {
		w.setGlobal("sql_mode", "'ANSI,NO_BACKSLASH_ESCAPES'")
		w.wantWorking(w.first())
	})
}

func TestMySQLPasswordHistory(t *testing.T) {
	w := newWorld(t, testbed.MySQL)
	w.create()
	w.exec("ALTER USER NAME PASSWORD HISTORY 5")
	older := w.next(account.Login{})
	w.set(account.Wanted{Current: older, IsFirst: true})
	newer := w.next(older)
	w.set(account.Wanted{Current: newer, Former: &older})
	w.wantWorking(newer, older)
	w.set(account.Wanted{Current: newer, Retired: []account.Login{older}})
	w.wantRefused(older)

	w.wantSetFails(account.Wanted{Current: older, Former: &newer}, problem.AccountError, "PASSWORD HISTORY")
	w.wantWorking(newer)
}

func TestMySQLExistingAccountWithTwoPasswordsOrSystemUser(t *testing.T) {
	w := newWorld(t, testbed.MySQL)
	existing := w.createExisting()
	w.exec("ALTER USER NAME IDENTIFIED BY 'newer' RETAIN CURRENT PASSWORD", "GRANT SYSTEM_USER ON *.* TO NAME")
	first := account.Wanted{Current: w.next(existing), Former: &account.Login{Username: w.name}, IsFirst: true}
	message := w.wantSetFails(first, problem.Conflict, "two passwords already")
	w.wantWorking(existing)
	w.follow(message)

	w.exec("CREATE USER NAME_admin IDENTIFIED BY 'admin'", "GRANT SELECT, CREATE USER ON *.* TO NAME_admin")
	w.endpoint.Admin = login(w.name+"_admin", "admin")
	w.follow(w.wantSetFails(first, problem.AccountDenied, "GRANT SYSTEM_USER"))
	w.set(first)
	w.wantWorking(first.Current, login(w.name, "newer"))
}

func TestMySQLHashesOfEveryLengthAreRecognised(t *testing.T) {
	w := newWorld(t, testbed.MySQL)
	w.create()
	for _, length := range []int{1, 31, 32, 33, 64, account.MaxPasswordLength} {
		current := login(w.name, strings.Repeat("x", length))
		w.set(account.Wanted{Current: current})
		w.wantWorking(current)
	}
}

func TestMySQLPasswordValidation(t *testing.T) {
	onMySQLAndMariaDB(t, func(w *world) {
		former := w.first()
		install, words := "INSTALL COMPONENT 'file://component_validate_password'", "validate_password"
		if w.db.Kind() == testbed.MariaDB {
			install, words = "INSTALL soname 'simple_password_check'", "strict_password_validation"
		}
		w.exec(install)
		defer w.exec("UN" + install)
		w.wantSetFails(account.Wanted{Current: login(w.name, "weak"), Former: &former}, problem.AccountError, words)
		w.wantWorking(former)
	})
}
