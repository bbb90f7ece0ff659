package account_test

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/util/cert"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/test/testbed"
)

// TestContract holds each real server to what account.Server promises. The admin is no superuser.
func TestContract(t *testing.T) {
	for _, kind := range testbed.DatabaseKinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			for _, story := range []struct {
				name string
				run  func(*world)
			}{
				{"rotations fail no login", rotationsFailNoLogin},
				{"a rollback", rollback},
				{"an existing login whose password is known", func(w *world) { movingOver(w, true) }},
				{"an existing login whose password is not", func(w *world) { movingOver(w, false) }},
				{"a changed password is set again", drift},
				{"someone else's account is left alone", someoneElses},
				{"accounts that do not exist are refused", unknownAccounts},
				{"changes at once", changesAtOnce},
				{"sessions end and the account goes", endingAndRemoving},
				{"names stay text", namesStayText},
				{"the rights that are asked for suffice", missingRights},
				{"connections", connections},
				{"a restart", restart},
			} {
				t.Run(story.name, func(t *testing.T) { story.run(newWorld(t, kind)) })
			}
		})
	}
}

func rotationsFailNoLogin(w *world) {
	current := w.first()

	// The client holds the lock while it logs in, so taking it waits for the former login's last user.
	var use sync.Mutex
	var logins atomic.Int64
	published := current
	ctx, stop := context.WithCancel(w.Context())
	var client sync.WaitGroup
	defer client.Wait()
	defer stop()
	client.Go(func() {
		for ctx.Err() == nil {
			use.Lock()
			if err := w.logIn(published); err != nil {
				w.Errorf("the published login failed: %v", err)
				stop()
			}
			use.Unlock()
			logins.Add(1)
		}
	})

	for range 4 {
		former := current
		current = w.next(former)
		w.wantRefused(current)
		w.set(account.Wanted{Current: current, Former: &former})
		w.wantWorking(current, former)
		use.Lock()
		published = current
		use.Unlock()
		w.set(account.Wanted{Current: current, Retired: []account.Login{former}})
		w.wantWorking(current)
		w.wantRefused(former)
	}
	w.eventually("the client has logged in", func() bool { return logins.Load() > 0 })

	// The search for passwords at the end of each test means something only if statements are logged.
	log, err := w.db.Log(w.Context())
	w.must(err)
	statement := map[testbed.DatabaseKind]string{
		testbed.PostgreSQL: "PASSWORD E'SCRAM-SHA-256$", testbed.MySQL: "RETAIN CURRENT PASSWORD", testbed.MariaDB: " OR mysql_native_password", testbed.Valkey: "acl setuser",
	}[w.db.Kind()]
	if !strings.Contains(log, statement) {
		w.Errorf("the server's log lacks %q", statement)
	}
}

func rollback(w *world) {
	older := w.first()
	newer := w.next(older)
	w.set(account.Wanted{Current: newer, Former: &older})
	w.set(account.Wanted{Current: older, Former: &newer})
	w.wantWorking(older, newer)

	w.set(account.Wanted{Current: newer, Retired: []account.Login{older}})
	w.set(account.Wanted{Current: older, Former: &newer})
	w.wantWorking(older, newer)

	// A third login takes the place of the former one.
	third := w.next(older)
	w.set(account.Wanted{Current: third, Former: &older, Retired: []account.Login{newer}})
	w.wantWorking(third, older)
	w.wantRefused(newer)
}

func movingOver(w *world, isKnown bool) {
	existing := w.createExisting()
	told := existing
	if !isKnown {
		told = account.Login{Username: existing.Username}
		w.wantVerdict(told, account.NotProbed)
	}
	// A first password that was never published is replaced.
	abandoned, current := w.next(existing), w.next(existing)
	w.set(account.Wanted{Current: abandoned, Former: &told, IsFirst: true})
	w.set(account.Wanted{Current: current, Former: &told, Retired: []account.Login{abandoned}, IsFirst: true})
	w.wantWorking(current, existing)
	w.wantRefused(abandoned)

	w.set(account.Wanted{Current: current, Former: &told})
	w.wantWorking(current, existing)

	w.set(account.Wanted{Current: current, Retired: []account.Login{told}})
	w.wantWorking(current)
	w.wantRefused(existing)
}

func drift(w *world) {
	former := w.first()
	current := w.next(former)
	w.set(account.Wanted{Current: current, Former: &former})
	w.exec(map[testbed.DatabaseKind][]string{
		testbed.PostgreSQL: {"ALTER ROLE NAME_a PASSWORD 'intruder'", "ALTER ROLE NAME_b PASSWORD 'intruder'"},
		testbed.MySQL:      {"ALTER USER NAME IDENTIFIED BY 'intruder'", "ALTER USER NAME DISCARD OLD PASSWORD"},
		testbed.MariaDB:    {"ALTER USER NAME IDENTIFIED BY 'intruder'"},
		testbed.Valkey:     {"ACL SETUSER NAME resetpass >intruder"},
	}[w.db.Kind()]...)
	w.wantRefused(current, former)

	w.set(account.Wanted{Current: current, Former: &former})
	w.wantWorking(current, former)
	w.wantRefused(login(current.Username, "intruder"), login(former.Username, "intruder"))
}

// MySQL and MariaDB hide that an account does not exist, by answering as another one would. Which one depends on the name.
func unknownAccounts(w *world) {
	for range 30 {
		unknown := newWorld(w.T, w.db.Kind())
		unknown.wantRefused(unknown.next(account.Login{}))
	}
}

func someoneElses(w *world) {
	missing := account.Wanted{Current: w.next(account.Login{}), IsFirst: true}
	w.wantSetFails(missing, problem.AccountError, "it has no ")
	w.wantRefused(missing.Current)

	theirs := w.first()
	ours := w.next(account.Login{})
	w.wantSetFails(account.Wanted{Current: ours, IsFirst: true}, problem.Conflict, "someone else's")
	guess := login(theirs.Username, "guess")
	w.wantSetFails(account.Wanted{Current: w.next(guess), Former: &guess, IsFirst: true}, problem.Conflict, "does not have the password")
	w.wantWorking(theirs)
	w.wantRefused(ours)

	// Naming an administrator as the existing login does not help either.
	superuser := "super"
	if w.db.Kind() == testbed.PostgreSQL {
		superuser = "postgres"
	}
	for _, name := range []string{superuser, testbed.DatabaseAdmin} {
		w.name = name
		if w.db.Kind() == testbed.PostgreSQL {
			ours.Username = name + "_a"
		} else {
			ours.Username = name
		}
		w.wantSetFails(account.Wanted{Current: ours, Former: &account.Login{Username: name}, IsFirst: true}, problem.NotPermitted, "Keyward does not manage it")
	}
}

func changesAtOnce(w *world) {
	former := w.first()
	current := w.next(former)
	var calls sync.WaitGroup
	for range 4 {
		server := w.server()
		calls.Go(func() {
			if err := server.Set(w.Context(), account.Wanted{Current: current, Former: &former}); err != nil {
				w.Error(err)
			}
		})
	}
	calls.Wait()
	w.wantWorking(current, former)
}

func isAlive(w *world, session testbed.Session) bool {
	statement := "SELECT 1"
	if w.db.Kind() == testbed.Valkey {
		statement = "PING"
	}
	_, err := session.Query(w.Context(), statement)
	return err == nil
}

func endingAndRemoving(w *world) {
	neighbour := worldOn(w.T, w.db)
	neighbours := neighbour.open(neighbour.first())

	former := w.first()
	session := w.open(former)
	current := w.next(former)
	w.set(account.Wanted{Current: current, Retired: []account.Login{former}})
	if !isAlive(w, session) {
		w.Fatal("a session did not outlive its password")
	}
	w.must(w.server().EndSessions(w.Context(), former))
	w.eventually("the session has ended", func() bool { return !isAlive(w, session) })
	w.wantWorking(current)

	for range 2 {
		w.must(w.server().Remove(w.Context(), current))
		w.must(w.server().EndSessions(w.Context(), current))
	}
	w.wantRefused(current)
	if !isAlive(w, neighbours) {
		w.Error("another account's session was ended")
	}
}

func namesStayText(w *world) {
	w.name += "Ü\"'`\\;--%s@$1/*?"
	if w.db.Kind() != testbed.Valkey {
		w.name += " OR 1=1"
	}
	former := w.first()
	session := w.open(former)
	current := w.next(former)
	w.set(account.Wanted{Current: current, Former: &former})
	w.wantWorking(current, former)
	w.must(w.server().EndSessions(w.Context(), former))
	w.eventually("the session has ended", func() bool { return !isAlive(w, session) })
	w.must(w.server().Remove(w.Context(), current))
	w.wantRefused(current, former)
}

// missingRights begins with an admin that has none, and runs each GRANT that it is told to.
func missingRights(w *world) {
	existing := w.createExisting()
	password := rand.Text()
	w.endpoint.Admin = login(w.name+"-admin", password)
	w.exec(map[testbed.DatabaseKind]string{
		testbed.PostgreSQL: `CREATE ROLE "NAME-admin" LOGIN PASSWORD '` + password + "'",
		testbed.MySQL:      "CREATE USER `NAME-admin` IDENTIFIED BY '" + password + "'",
		testbed.MariaDB:    "CREATE USER `NAME-admin` IDENTIFIED BY '" + password + "'",
		testbed.Valkey:     "ACL SETUSER NAME-admin on >" + password,
	}[w.db.Kind()])
	granted := map[string]bool{}
	withGrants := func(isFirstDenied bool, call func() error) {
		w.Helper()
		err := call()
		if isFirstDenied && err == nil {
			w.Fatal("the call needed no right")
		}
		for ; err != nil; err = call() {
			w.wantProblem(err, problem.AccountDenied, w.name+"-admin")
			if granted[err.Error()] {
				w.Fatalf("that did not suffice: %v", err)
			}
			granted[err.Error()] = true
			w.follow(err.Error())
		}
	}

	server, session, current := w.server(), w.open(existing), w.next(existing)
	withGrants(true, func() error {
		return server.Set(w.Context(), account.Wanted{Current: current, Former: &existing, IsFirst: true})
	})
	w.set(account.Wanted{Current: current, Retired: []account.Login{existing}})
	w.wantWorking(current)
	withGrants(true, func() error { return server.EndSessions(w.Context(), existing) })
	w.eventually("the session has ended", func() bool { return !isAlive(w, session) })
	withGrants(false, func() error { return server.Remove(w.Context(), current) })
	w.wantRefused(current)
}

func connections(w *world) {
	current := w.first()
	wanted, good := account.Wanted{Current: current}, w.endpoint
	otherCA, _, err := cert.GenerateSelfSignedCertKey("other.example.test", nil, nil)
	w.must(err)
	for words, change := range map[string]func(*account.Endpoint){
		"unknown authority":      func(e *account.Endpoint) { e.TLS.CA = nil },
		"an unknown authority":   func(e *account.Endpoint) { e.TLS.CA = otherCA },
		"for another name":       func(e *account.Endpoint) { e.TLS.ServerName = "other.example.test" },
		"is a loopback address":  func(e *account.Endpoint) { e.Network = egress.Network{} },
		"refused the connection": func(e *account.Endpoint) { e.Address = testbed.FreeAddress() },
	} {
		w.endpoint = good
		change(&w.endpoint)
		w.wantSetFails(wanted, problem.ServerUnreachable, words)
		w.wantCheckFails(current, problem.ServerUnreachable, words)
	}

	for _, change := range []func(*account.Endpoint){
		func(e *account.Endpoint) { e.TLS.ServerName = "localhost" },
		func(e *account.Endpoint) { e.Address = strings.Replace(e.Address, "127.0.0.1", "localhost", 1) },
		func(e *account.Endpoint) { e.TLS = account.TLS{Mode: account.Require} },
		func(e *account.Endpoint) { e.Address, e.TLS = w.db.PlainAddress, account.TLS{Mode: account.Disable} },
	} {
		w.endpoint = good
		change(&w.endpoint)
		current = w.next(current)
		w.set(account.Wanted{Current: current})
		w.wantWorking(current)
	}

	w.endpoint = good
	w.endpoint.Replicas = []string{testbed.FreeAddress()}
	w.wantCheckFails(current, problem.ServerUnreachable, w.endpoint.Replicas[0])

	w.endpoint = good
	w.endpoint.Admin = login(testbed.DatabaseAdmin, "wrong")
	w.wantSetFails(wanted, problem.AccountDenied, "refused the admin's username or password")
}

// restart stops the shared server, so whatever else uses it must not run in parallel.
func restart(w *world) {
	former := w.first()
	current := w.next(former)
	wanted := account.Wanted{Current: current, Former: &former}
	w.set(wanted)
	w.db.Halt()
	verdict, checkErr := w.server().Check(w.Context(), current)
	setErr := w.server().Set(w.Context(), wanted)
	w.must(w.db.Resume(w.Context()))

	w.wantProblem(setErr, problem.ServerUnreachable, w.db.Address)
	w.wantProblem(checkErr, problem.ServerUnreachable, w.db.Address)
	if verdict != account.Undecided || !problem.IsTransient(setErr) {
		w.Errorf("a server that is away gave %v and %#v", verdict, setErr)
	}
	w.wantWorking(current, former)
}
