package accounts

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// allFour has an account on each of the four servers, under the name of the server's program.
const allFour = "~shop/db"

// killPoint is a moment of a rotation. It is at a write to the cluster, or at a connection to a database.
type killPoint struct {
	name string
	// write matches the path and the body of the write, and isAfter lets that write through first.
	write   *regexp.Regexp
	isAfter bool
	// hasCome is asked at each connection to server.
	server  *testbed.Database
	hasCome func() bool

	// reached is closed by the first to come to the point, who then waits for killed.
	once            sync.Once
	reached, killed chan struct{}
}

// strike reports whether this is the first time that the point is reached. It then returns once the controller is dead.
func (p *killPoint) strike(first func()) (isFirst bool) {
	p.once.Do(func() {
		isFirst = true
		first()
		close(p.reached)
	})
	select {
	case <-p.killed:
	case <-time.After(time.Minute): // The test has failed, and its proxy must be able to close.
	}
	return isFirst
}

func killPoints(h *harness.Harness, databases []*testbed.Database) (points []*killPoint) {
	for _, write := range [][2]string{
		{"storing the new password", `\.ledger .*"account\.next\.[-\w]+":"`},
		{"storing that it works", `\.ledger .*"account\.next\.[-\w]+":null`},
		{"publishing it", `/secrets/db .*"postgres\.password"`},
		{"reporting the overlap", `/db/status .*"phase":"Overlap"`},
		{"storing the end of the overlap", `\.ledger .*"account\.retiring0\.[-\w]+":"`},
		{"storing that the old password is refused", `\.ledger .*"account\.retiring0\.[-\w]+":null`},
	} {
		pattern := regexp.MustCompile(write[1])
		points = append(points, &killPoint{name: "before " + write[0], write: pattern}, &killPoint{name: "after " + write[0], write: pattern, isAfter: true})
	}
	for _, db := range databases {
		record := func() ledger.Account { return storedAccount(h, string(db.Kind())) }
		points = append(points,
			&killPoint{name: "between setting and logging in at " + string(db.Kind()), server: db, hasCome: func() bool {
				next := record().Next
				return !next.IsZero() && storedLogin(next.Login).logIn(db) == nil
			}},
			&killPoint{name: "between retiring and seeing it refused at " + string(db.Kind()), server: db, hasCome: func() bool {
				retiring := record().Retiring
				return len(retiring) > 0 && storedLogin(retiring[0]).isRefusedBy(db)
			}})
	}
	for _, point := range points {
		point.reached, point.killed = make(chan struct{}), make(chan struct{})
	}
	return points
}

func storedLogin(stored ledger.Login) login {
	return login{stored.Username, string(stored.Password.Reveal())}
}

// readSecret does not end the test if it fails, so any goroutine may call it.
func readSecret(h *harness.Harness, name string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	return secret, h.Client().Get(context.Background(), client.ObjectKey{Namespace: h.Name("~shop"), Name: name}, secret)
}

// storedAccount is zero if the ledger cannot be read. The point is then missed, which fails the test.
func storedAccount(h *harness.Harness, value string) ledger.Account {
	secret, _ := readSecret(h, "db.managedsecret.ledger")
	content, err := ledger.Decode(sensitive.FromBytes(secret.Data))
	if err != nil {
		return ledger.Account{}
	}
	return content.Account(value)
}

// application logs in all the time: with whatever is published, and with what its pod was started with.
type application struct {
	h         *harness.Harness
	databases []*testbed.Database

	// mu is held for each round of logins, so a pod does not end in the middle of one.
	mu      sync.Mutex
	started harness.Data
	rounds  atomic.Int64
}

func (a *application) run(ctx context.Context) {
	ticker := time.NewTicker(40 * time.Millisecond)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if err := a.logInEverywhere(); err != nil {
			a.h.T.Errorf("a login failed: %v", err)
			return
		}
		a.rounds.Add(1)
		<-ticker.C
	}
}

func (a *application) logInEverywhere() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	secret, err := readSecret(a.h, "db")
	if err != nil {
		return err
	}
	for _, db := range a.databases {
		published := loginIn(harness.DataOf(secret), string(db.Kind()))
		if err := published.logIn(db); err != nil {
			return fmt.Errorf("%s, with the published login: %w", db.Kind(), err)
		}
		if started := loginIn(a.started, string(db.Kind())); a.started != nil && started != published {
			if err := started.logIn(db); err != nil {
				return fmt.Errorf("%s, with the login of a running pod: %w", db.Kind(), err)
			}
		}
	}
	return nil
}

// hold says what the running pod was started with, or nil that it has ended.
func (a *application) hold(started harness.Data) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.started = started
}

// awaitRound returns once a whole round of logins has been made since the call.
func (a *application) awaitRound() {
	a.h.T.Helper()
	before := a.rounds.Load()
	a.h.Eventually(func() error {
		if a.h.T.Failed() {
			a.h.T.FailNow()
		}
		if a.rounds.Load() < before+2 {
			return errors.New("the application does not log in")
		}
		return nil
	})
}

func TestNoLoginFailsThroughTwentyRotationsWithAKillAtEachStep(t *testing.T) {
	h := harness.Stopped(t)
	databases := startDatabases(h, testbed.DatabaseKinds...)
	var armed atomic.Pointer[killPoint]
	armed.Store(&killPoint{})
	h.Proxy.Intercept(func(call harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
		point := armed.Load()
		if point.write == nil || !call.IsWrite() || !point.write.MatchString(call.Path+" "+string(call.Body)) {
			next(w)
			return
		}
		isFirst := point.strike(func() {
			if point.isAfter {
				next(httptest.NewRecorder())
			}
		})
		if !isFirst {
			next(w)
		}
	})

	h.Namespace("~shop")
	var values []string
	for _, db := range databases {
		must(t, db.CreateAccount(t.Context(), "app", ""))
		putAdmin(h, "~shop", db)
		address := relay(h, db.Address, func() bool {
			point := armed.Load()
			return point.server != db || !point.hasCome() || !point.strike(func() {})
		})
		values = append(values, fmt.Sprintf("%s: {account: {%s}, %s}", db.Kind(), accountAt(db, address, "app"), promptly))
	}
	h.Object(managed, allFour, "spec: {values: {"+strings.Join(values, ", ")+"}}")
	startReader(h, allFour)
	h.Start(fewDialects)
	awaitPhase(h, allFour, 1, v1alpha1.AccountSettled)

	app := &application{h: h, databases: databases}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { app.run(ctx) })
	defer running.Wait()
	defer stop()

	points := killPoints(h, databases)
	equal(t, "the number of rotations", len(points), 20)
	var retired []harness.Data
	for i, point := range points {
		revision, former := int64(i+2), harness.DataOf(h.Secret(allFour))
		app.hold(former)
		if i > 0 {
			startReader(h, allFour)
			awaitReaderSeen(h, allFour)
		}
		wasHit := false
		await := func(phase v1alpha1.AccountPhase) {
			h.Eventually(func() error {
				select {
				case <-point.reached:
					if !wasHit {
						wasHit = true
						h.Crash()
						armed.Store(&killPoint{})
						close(point.killed)
						app.awaitRound()
						h.Start()
					}
				default:
				}
				return checkPhase(h, allFour, revision, phase)
			})
		}
		armed.Store(point)
		request(h, allFour, point.name)
		await(v1alpha1.AccountOverlap)
		app.awaitRound()
		app.hold(nil)
		endReader(h, allFour)
		await(v1alpha1.AccountSettled)
		if !wasHit {
			t.Fatalf("Keyward was not killed %s", point.name)
		}
		for _, db := range databases {
			wantRefused(h, db, loginIn(former, string(db.Kind())))
		}
		retired = append(retired, former)
	}
	app.awaitRound()

	for _, db := range databases {
		log, err := db.Log(t.Context())
		must(t, err)
		for _, data := range retired {
			former := loginIn(data, string(db.Kind()))
			wantRefused(h, db, former)
			if strings.Contains(log, former.password) {
				t.Errorf("the log of %s has a password", db.Kind())
			}
		}
	}
	equal(t, "repairs", len(h.Events(allFour, "LoginRestored")), 0)
	t.Logf("%d rounds of logins at each server", app.rounds.Load())
	stop()
	followGuides(h, databases)
}
