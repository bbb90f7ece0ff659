package account_test

import (
	"os"
	"path/filepath"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/test/testbed"
)

func TestPostgresTablesAndSettingsOfAnOwnerThatLogsIn(t *testing.T) {
	w := newWorld(t, testbed.PostgreSQL)
	existing := w.createExisting()
	w.exec(`CREATE SCHEMA "NAME, Data" AUTHORIZATION NAME`, `ALTER ROLE NAME SET search_path = "NAME, Data", public`,
		"ALTER ROLE NAME IN DATABASE shop SET statement_timeout = '7min'", `ALTER ROLE NAME SET NAME.tenant = 'it''s'`)
	w.as(existing, "CREATE TABLE before (id serial)")

	told, a := account.Login{Username: existing.Username}, w.next(existing)
	first := account.Wanted{Current: a, Former: &told, IsFirst: true}
	w.follow(w.wantSetFails(first, problem.AccountDenied, "GRANT SET ON PARAMETER"))
	w.set(first)
	w.as(a, "INSERT INTO before DEFAULT VALUES", "DISCARD ALL", "CREATE TABLE by_a (id serial)")
	w.as(existing, "INSERT INTO by_a DEFAULT VALUES", "CREATE TABLE during (id serial)")

	b := w.next(a)
	w.set(account.Wanted{Current: b, Former: &a, Retired: []account.Login{told}})
	got := w.as(b, "ALTER TABLE before ADD x int", "ALTER TABLE by_a ADD x int", "ALTER TABLE during ADD x int",
		"SELECT current_setting('statement_timeout') || current_setting('NAME.tenant')")
	if got != "7minit's" {
		t.Errorf("the second login has the settings %q", got)
	}

	w.as(b, "SET ROLE NONE", "CREATE TABLE own (id int)")
	err := w.server().Remove(t.Context())
	w.wantProblem(err, problem.AccountError, "REASSIGN OWNED")
	w.follow(err.Error())
	w.must(w.server().Remove(t.Context()))
	if rows := w.exec(`SELECT count(*) FROM "NAME, Data".before, "NAME, Data".by_a`); rows != "1" {
		t.Errorf("%s rows are left after the removal", rows)
	}
}

func TestPostgresExistingLoginThatIsNotTheOwner(t *testing.T) {
	w := newWorld(t, testbed.PostgreSQL)
	w.create()
	w.exec("CREATE ROLE NAME_legacy LOGIN PASSWORD 'legacy'", "GRANT CREATE ON SCHEMA public TO NAME_legacy")
	existing := login(w.name+"_legacy", "legacy")
	w.as(existing, "CREATE TABLE NAME_before (id serial)")

	current := w.next(existing)
	first := account.Wanted{Current: current, Former: &existing, IsFirst: true}
	w.follow(w.wantSetFails(first, problem.AccountError, "could not use its tables"))
	w.follow(w.wantSetFails(first, problem.AccountDenied, "WITH ADMIN TRUE"))
	w.set(first)
	w.as(existing, "INSERT INTO NAME_before DEFAULT VALUES", "CREATE TABLE NAME_during (id serial)")
	w.as(current, "INSERT INTO NAME_before DEFAULT VALUES", "INSERT INTO NAME_during DEFAULT VALUES")
	w.set(account.Wanted{Current: current, Retired: []account.Login{existing}})
	w.wantRefused(existing)
}

func TestPostgresAdoptedLoginIsRepairedRotatedAndRolledBack(t *testing.T) {
	w := newWorld(t, testbed.PostgreSQL)
	adopted := w.createExisting()
	w.exec("ALTER ROLE NAME PASSWORD NULL")
	w.set(account.Wanted{Current: adopted})
	w.wantWorking(adopted)

	next := w.next(adopted)
	w.set(account.Wanted{Current: next, Former: &adopted, IsFirst: true})
	w.set(account.Wanted{Current: adopted, Former: &next})
	w.wantWorking(adopted, next)
	w.set(account.Wanted{Current: adopted, Retired: []account.Login{next}})
	w.wantWorking(adopted)
	w.wantRefused(next)

	neighbour := worldOn(t, w.db).createExisting()
	w.wantSetFails(account.Wanted{Current: login(neighbour.Username, "taken")}, problem.Conflict, "is no member")
	w.must(w.logIn(neighbour))
}

func TestPostgresRolesThatAreNotOurs(t *testing.T) {
	w := newWorld(t, testbed.PostgreSQL)
	w.create()
	first := account.Wanted{Current: w.next(account.Login{}), IsFirst: true}
	w.exec("CREATE ROLE NAME_b LOGIN PASSWORD 'theirs'")
	w.wantSetFails(first, problem.Conflict, "is no member")
	w.must(w.logIn(login(w.name+"_b", "theirs")))

	w.exec("DROP ROLE NAME_b", "CREATE ROLE NAME_super SUPERUSER ROLE NAME")
	w.wantSetFails(first, problem.NotPermitted, "a member of one")
}

func TestPostgresLoginsAreMended(t *testing.T) {
	w := newWorld(t, testbed.PostgreSQL)
	current := w.first()
	const stored = "SELECT rolpassword FROM pg_authid WHERE rolname = 'NAME_a'"
	verifier := w.exec(stored)
	for damage, verdict := range map[string]account.Verdict{
		"ALTER ROLE NAME_a VALID UNTIL '2001-01-01'":       account.Refused,
		"DROP ROLE NAME_a":                                 account.Refused,
		"REVOKE NAME FROM NAME_a GRANTED BY keyward":       account.Mixed,
		"ALTER ROLE NAME_a RESET role":                     account.Mixed,
		"ALTER ROLE NAME_a IN DATABASE shop SET role=none": account.Mixed,
	} {
		w.exec(damage)
		w.wantVerdict(current, verdict)
		w.set(account.Wanted{Current: current})
		w.wantWorking(current)
	}
	if w.exec(stored) != verifier {
		t.Error("the same password got another salt, which breaks a pooler's login")
	}

	w.exec("ALTER ROLE NAME_a NOLOGIN")
	w.set(account.Wanted{Current: current})
	w.wantCheckFails(current, problem.AccountError, "has LOGIN")
}

func TestPostgresTrustRuleProvesNothing(t *testing.T) {
	w := newWorld(t, testbed.PostgreSQL)
	w.name = testbed.TrustedRole
	w.create()
	current := w.next(account.Login{})
	w.must(w.server().Set(t.Context(), account.Wanted{Current: current, IsFirst: true}))
	w.wantCheckFails(current, problem.AccountError, "trust rule")
	w.exec("DROP OWNED BY NAME", "DROP ROLE NAME_a, NAME_b, NAME")
}

func TestPostgresDatabaseMustLetBothIn(t *testing.T) {
	w := newWorld(t, testbed.PostgreSQL)
	w.create()
	w.database = w.name + "_closed"
	first := account.Wanted{Current: w.next(account.Login{}), IsFirst: true}
	w.wantSetFails(first, problem.AccountError, "has no database")
	w.exec("CREATE DATABASE NAME_closed", "REVOKE ALL ON DATABASE NAME_closed FROM PUBLIC")
	w.follow(w.wantSetFails(first, problem.AccountDenied, "GRANT CONNECT"))
	w.must(w.server().Set(t.Context(), first))
	w.follow(w.wantCheckFails(first.Current, problem.AccountDenied, "GRANT CONNECT"))
	w.wantVerdict(first.Current, account.Accepted)
}

func TestPostgresChangeThatCollidesIsMadeAgain(t *testing.T) {
	w := newWorld(t, testbed.PostgreSQL)
	former := w.first()
	other := w.open(w.endpoint.Admin)
	_, err := other.Query(t.Context(), "BEGIN; ALTER ROLE "+former.Username+" CONNECTION LIMIT 50")
	w.must(err)

	current, server, done := w.next(former), w.server(), make(chan error, 1)
	go func() { done <- server.Set(t.Context(), account.Wanted{Current: current, Former: &former}) }()
	w.eventually("Keyward waits for the other transaction", func() bool {
		return w.exec("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'keyward' AND wait_event_type = 'Lock'") == "1"
	})
	_, err = other.Query(t.Context(), "COMMIT")
	w.must(err)
	w.must(<-done)
	w.wantWorking(current, former)
}

func TestPostgresStandby(t *testing.T) {
	w := newWorld(t, testbed.PostgreSQL)
	former := w.first()
	standby := worldOn(t, start(t, testbed.DatabaseOptions{Kind: testbed.PostgreSQL, StandbyOf: w.db}))
	standby.name, w.endpoint.Replicas = w.name, []string{standby.db.Address}
	standby.wantSetFails(account.Wanted{Current: former}, problem.AccountError, "standby")

	standby.exec("SELECT pg_wal_replay_pause()")
	w.eventually("the standby has paused", func() bool { return standby.exec("SELECT pg_get_wal_replay_pause_state()") == "paused" })
	session, current := standby.open(former), w.next(former)
	w.set(account.Wanted{Current: current, Retired: []account.Login{former}})
	w.wantVerdict(current, account.Mixed)
	w.wantVerdict(former, account.Mixed)

	standby.exec("SELECT pg_wal_replay_resume()")
	w.eventually("the standby has caught up", func() bool { return standby.logIn(current) == nil })
	w.wantWorking(current)
	w.wantRefused(former)
	w.must(w.server().EndSessions(t.Context(), former))
	w.eventually("the session on the standby has ended", func() bool { return !isAlive(w, session) })
}

func TestPostgresIgnoresTheControllersEnvironment(t *testing.T) {
	w := newWorld(t, testbed.PostgreSQL)
	current := w.first()
	passwords := filepath.Join(t.TempDir(), "pgpass")
	w.must(os.WriteFile(passwords, []byte("*:*:*:*:"+w.db.AdminPassword), 0o600))
	for name, value := range map[string]string{
		"PGHOST": t.TempDir(), "PGPORT": "x", "PGUSER": "postgres", "PGDATABASE": "none", "PGPASSWORD": w.db.AdminPassword, "PGPASSFILE": passwords,
		"PGSSLMODE": "x", "PGSSLROOTCERT": "/missing", "PGSSLCERT": "/missing", "PGSSLKEY": "/missing", "PGSSLNEGOTIATION": "direct",
		"PGOPTIONS": "-c default_transaction_read_only=on", "PGTZ": "x", "PGTARGETSESSIONATTRS": "standby", "PGREQUIREAUTH": "gss", "PGCONNECT_TIMEOUT": "x",
	} {
		t.Setenv(name, value)
	}
	w.set(account.Wanted{Current: current})
	w.wantVerdict(current, account.Accepted)
	w.endpoint.Admin = login(testbed.DatabaseAdmin, "")
	w.wantSetFails(account.Wanted{Current: current}, problem.CredentialMissing, "is empty")
}
