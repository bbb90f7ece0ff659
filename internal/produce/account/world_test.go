package account_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/mysql"
	"keyward.dev/keyward/internal/produce/account/postgres"
	"keyward.dev/keyward/internal/produce/account/redis"
	"keyward.dev/keyward/test/testbed"
)

// shared has one server of each kind, which is started when a test first needs it.
var shared sync.Map

type startedDatabase struct {
	once sync.Once
	db   *testbed.Database
	err  error
}

func TestMain(m *testing.M) {
	code := m.Run()
	for _, started := range shared.Range {
		if db := started.(*startedDatabase).db; db != nil {
			db.Stop()
		}
	}
	os.Exit(code)
}

// world is one account on a real server. At the end of the test, none of its passwords may be in the server's logs.
type world struct {
	*testing.T
	db   *testbed.Database
	name string
	// endpoint, hosts and database can be changed between calls.
	endpoint account.Endpoint
	hosts    []string
	database string
	secrets  []string
}

var accounts atomic.Int64

// newWorld uses the shared server. Its account does not exist yet.
func newWorld(t *testing.T, kind testbed.DatabaseKind) *world {
	testbed.NeedServer(t, string(kind))
	entry, _ := shared.LoadOrStore(kind, &startedDatabase{})
	started := entry.(*startedDatabase)
	started.once.Do(func() {
		started.db, started.err = testbed.StartDatabase(context.Background(), testbed.DatabaseOptions{Kind: kind})
	})
	if started.err != nil {
		t.Fatal(started.err)
	}
	return worldOn(t, started.db)
}

func start(t *testing.T, options testbed.DatabaseOptions) *testbed.Database {
	testbed.NeedServer(t, string(options.Kind))
	db, err := testbed.StartDatabase(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Stop)
	return db
}

func worldOn(t *testing.T, db *testbed.Database) *world {
	w := &world{T: t, db: db, name: fmt.Sprint("app", accounts.Add(1)), database: testbed.DatabaseName, endpoint: account.Endpoint{
		Address: db.Address,
		TLS:     account.TLS{CA: db.CA},
		Admin:   login(testbed.DatabaseAdmin, db.AdminPassword),
		Network: egress.Network{LoopbackOnly: true},
	}}
	t.Cleanup(func() {
		log, err := db.Log(context.Background())
		w.must(err)
		for _, secret := range w.secrets {
			if at := strings.Index(log, secret); at >= 0 {
				t.Errorf("the server has logged a password: %q", log[max(at-200, 0):at+len(secret)])
			}
		}
	})
	return w
}

func login(username, password string) account.Login {
	return account.Login{Username: username, Password: sensitive.FromString(password)}
}

func connect(kind testbed.DatabaseKind, endpoint account.Endpoint, name, database string, hosts ...string) (account.Server, error) {
	switch kind {
	case testbed.PostgreSQL:
		return postgres.New(account.Postgres{Endpoint: endpoint, Role: name, Database: database})
	case testbed.Valkey:
		return redis.New(account.Redis{Endpoint: endpoint, User: name})
	}
	return mysql.New(account.MySQL{Endpoint: endpoint, User: name, Database: database, Hosts: hosts})
}

func (w *world) server() account.Server {
	w.Helper()
	server, err := connect(w.db.Kind(), w.endpoint, w.name, w.database, w.hosts...)
	w.must(err)
	return server
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// exec runs statements as the superuser, with the account's name in place of NAME.
func (w *world) exec(statements ...string) string {
	w.Helper()
	for i := range statements {
		statements[i] = strings.ReplaceAll(statements[i], "NAME", w.name)
	}
	result, err := w.db.Query(w.Context(), statements...)
	w.must(err)
	return result
}

// create makes an account that has no password.
func (w *world) create() { w.must(w.db.CreateAccount(w.Context(), w.name, "")) }

// createExisting makes an account that an application uses already.
func (w *world) createExisting() account.Login {
	password := rand.Text()
	w.must(w.db.CreateAccount(w.Context(), w.name, password))
	return login(w.name, password)
}

// next returns the login that follows that one. Its password has each character that means something in SQL.
func (w *world) next(current account.Login) account.Login {
	secret := rand.Text()
	w.secrets = append(w.secrets, secret)
	return login(w.server().NextUsername(current.Username), secret+`'\"`+"`; -- $1?%#")
}

// set asks twice, as after a crash.
func (w *world) set(wanted account.Wanted) {
	w.Helper()
	w.must(w.server().Set(w.Context(), wanted))
	w.must(w.server().Set(w.Context(), wanted))
}

// first creates the account, and gives it its first login.
func (w *world) first() account.Login {
	w.Helper()
	w.create()
	current := w.next(account.Login{})
	w.set(account.Wanted{Current: current, IsFirst: true})
	return current
}

func (w *world) logIn(l account.Login) error {
	return w.db.LogIn(w.Context(), l.Username, string(l.Password.Reveal()))
}

func (w *world) open(l account.Login) testbed.Session {
	w.Helper()
	session, err := w.db.Open(w.Context(), l.Username, string(l.Password.Reveal()))
	w.must(err)
	w.Cleanup(session.Close)
	return session
}

// as runs statements in a session of that login, and returns the last one's result.
func (w *world) as(l account.Login, statements ...string) (result string) {
	w.Helper()
	session := w.open(l)
	defer session.Close()
	for _, statement := range statements {
		var err error
		result, err = session.Query(w.Context(), strings.ReplaceAll(statement, "NAME", w.name))
		w.must(err)
	}
	return result
}

func (w *world) wantVerdict(l account.Login, want account.Verdict) {
	w.Helper()
	if got, err := w.server().Check(w.Context(), l); got != want || err != nil {
		w.Fatalf("the check of %s gave %v and %v, want %v", l.Username, got, err, want)
	}
}

// wantWorking asks both Keyward and a client of the test's own.
func (w *world) wantWorking(logins ...account.Login) {
	w.Helper()
	for _, l := range logins {
		w.wantVerdict(l, account.Accepted)
		w.must(w.logIn(l))
	}
}

func (w *world) wantRefused(logins ...account.Login) {
	w.Helper()
	for _, l := range logins {
		w.wantVerdict(l, account.Refused)
		if err := w.logIn(l); !errors.Is(err, testbed.ErrLoginRefused) {
			w.Fatalf("a client's login as %s gave %v, want a refusal", l.Username, err)
		}
	}
}

func wantProblem(t *testing.T, err error, reason problem.Reason, words string, secrets ...string) {
	t.Helper()
	if !problem.Is(err, reason) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %#v, want %s with %q", err, reason, words)
	}
	for _, secret := range secrets {
		if strings.Contains(err.Error(), secret) {
			t.Fatalf("the error has a password: %v", err)
		}
	}
}

func (w *world) wantProblem(err error, reason problem.Reason, words string) {
	w.Helper()
	wantProblem(w.T, err, reason, words, append(w.secrets, w.db.AdminPassword)...)
}

func (w *world) wantSetFails(wanted account.Wanted, reason problem.Reason, words string) (message string) {
	w.Helper()
	server, err := connect(w.db.Kind(), w.endpoint, w.name, w.database, w.hosts...)
	if err == nil {
		err = server.Set(w.Context(), wanted)
	}
	w.wantProblem(err, reason, words)
	return err.Error()
}

func (w *world) wantCheckFails(l account.Login, reason problem.Reason, words string) (message string) {
	w.Helper()
	verdict, err := w.server().Check(w.Context(), l)
	if verdict != account.Undecided {
		w.Fatalf("got the verdict %v, want none", verdict)
	}
	w.wantProblem(err, reason, words)
	return err.Error()
}

// follow runs the statements with which a message ends, as its reader would.
func (w *world) follow(message string) {
	w.Helper()
	_, statements, found := strings.Cut(message, "run: ")
	if !found {
		w.Fatalf("%q does not say what to run", message)
	}
	w.exec(strings.Split(statements, "; ")...)
}

func (w *world) eventually(what string, isTrue func() bool) {
	w.Helper()
	if err := wait.PollUntilContextTimeout(w.Context(), 20*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) { return isTrue(), nil }); err != nil {
		w.Fatalf("waiting until %s: %v", what, err)
	}
}
