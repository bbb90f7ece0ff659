package accounts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

const (
	managed = "managedsecret"
	// fewDialects makes each start of the controller quicker.
	fewDialects = "--compat=reflector"
	// promptly retires a login as soon as no pod has it.
	promptly = "rotate: {keepPrevious: {until: Unused, grace: 0s}}"
)

// login is what a client logs in with.
type login struct{ username, password string }

// startDatabases starts the servers side by side. They last until the closing checks are done.
func startDatabases(h *harness.Harness, kinds ...testbed.DatabaseKind) []*testbed.Database {
	h.T.Helper()
	for _, kind := range kinds {
		testbed.NeedServer(h.T, string(kind))
	}
	databases, failures := make([]*testbed.Database, len(kinds)), make([]error, len(kinds))
	var starting sync.WaitGroup
	for i, kind := range kinds {
		starting.Go(func() {
			databases[i], failures[i] = testbed.StartDatabase(context.Background(), testbed.DatabaseOptions{Kind: kind})
		})
	}
	starting.Wait()
	for _, db := range databases {
		if db != nil {
			h.AfterChecks(db.Stop)
		}
	}
	must(h.T, errors.Join(failures...))
	return databases
}

// putAdmin makes the Secret that connectionTo names.
func putAdmin(h *harness.Harness, namespace string, db *testbed.Database) {
	h.T.Helper()
	h.Object("secret", namespace+"/admin-"+string(db.Kind()), fmt.Sprintf("stringData: {username: %s, password: %s}", testbed.DatabaseAdmin, db.AdminPassword))
}

// connectionTo returns the fields that all databases have.
func connectionTo(db *testbed.Database, address string) string {
	return fmt.Sprintf("address: %q, admin: {name: admin-%s}, tls: {ca: %q}", address, db.Kind(), db.CA)
}

// accountAt returns the field of an account that names that role or user.
func accountAt(db *testbed.Database, address, name string) string {
	switch db.Kind() {
	case testbed.PostgreSQL:
		return fmt.Sprintf("postgres: {%s, database: %s, role: %s}", connectionTo(db, address), testbed.DatabaseName, name)
	case testbed.Valkey:
		return fmt.Sprintf("redis: {%s, user: %s}", connectionTo(db, address), name)
	}
	return fmt.Sprintf("mysql: {%s, user: %s}", connectionTo(db, address), name)
}

func loginIn(data harness.Data, value string) login {
	return login{data[value+".username"], data[value+".password"]}
}

func publishedLogin(h *harness.Harness, path string) login {
	h.T.Helper()
	return loginIn(harness.DataOf(h.Secret(path)), "login")
}

func (l login) logIn(db *testbed.Database) error {
	return db.LogIn(context.Background(), l.username, l.password)
}

func (l login) isRefusedBy(db *testbed.Database) bool {
	return errors.Is(l.logIn(db), testbed.ErrLoginRefused)
}

// run logs in, and runs statements.
func (l login) run(db *testbed.Database, statements ...string) error {
	session, err := db.Open(context.Background(), l.username, l.password)
	if err != nil {
		return err
	}
	defer session.Close()
	for _, statement := range statements {
		if _, err := session.Query(context.Background(), statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

func wantRefused(h *harness.Harness, db *testbed.Database, logins ...login) {
	h.T.Helper()
	for _, l := range logins {
		if err := l.logIn(db); !errors.Is(err, testbed.ErrLoginRefused) {
			h.T.Fatalf("%s does not refuse a retired password of %s: %v", db.Kind(), l.username, err)
		}
	}
}

func statusOf(h *harness.Harness, path string) v1alpha1.ManagedSecretStatus {
	h.T.Helper()
	return harness.Get[v1alpha1.ManagedSecret](h, managed, path).Status
}

// checkPhase returns nil if every value of the object has that revision and phase.
func checkPhase(h *harness.Harness, path string, revision int64, phase v1alpha1.AccountPhase) error {
	h.T.Helper()
	status := statusOf(h, path)
	for _, v := range status.Values {
		if v.Revision != revision || v.Account == nil || v.Account.Phase != phase {
			return fmt.Errorf("want revision %d in phase %s, but %s has %d and %+v: %+v", revision, phase, v.Name, v.Revision, v.Account, status.Conditions)
		}
	}
	if len(status.Values) == 0 {
		return fmt.Errorf("nothing is published: %+v", status.Conditions)
	}
	return nil
}

func awaitPhase(h *harness.Harness, path string, revision int64, phase v1alpha1.AccountPhase) {
	h.T.Helper()
	h.Eventually(func() error { return checkPhase(h, path, revision, phase) })
}

func request(h *harness.Harness, path, text string) {
	h.T.Helper()
	h.Patch(managed, path, fmt.Sprintf("{metadata: {annotations: {keyward.dev/rotate: %q}}}", text))
}

// startReader makes a pod that has read the Secret at path before any of its changes. No kubelet runs, so the test writes its status.
func startReader(h *harness.Harness, path string) {
	h.T.Helper()
	_, name, _ := strings.Cut(path, "/")
	manifest := h.Manifest("pods", path, fmt.Sprintf("spec: {containers: [{name: c, image: i, envFrom: [{secretRef: {name: %s}}]}]}", name))
	// A pod is refused until its namespace has a ServiceAccount.
	h.Eventually(func() error { return h.TryApply(manifest) })
	h.PatchStatus("pods", path, fmt.Sprintf("{status: {phase: Running, containerStatuses: [{name: c, image: i, imageID: i, ready: true, restartCount: 0, state: {running: {startedAt: %q}}}]}}",
		time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)))
}

// awaitReaderSeen is for a value that has been rotated before, whose status names the pods that started before that.
func awaitReaderSeen(h *harness.Harness, path string) {
	h.T.Helper()
	looks := 0
	h.Eventually(func() error {
		if rollout := statusOf(h, path).Values[0].Rollout; rollout != nil && rollout.HolderCount > 0 {
			return nil
		}
		// After an overlap the controller looks only every few seconds, or when the object changes.
		if looks++; looks%10 == 1 {
			h.Patch(managed, path, fmt.Sprintf("{metadata: {annotations: {example.test/look: %q}}}", time.Now().String()))
		}
		return errors.New("the status does not name the pod")
	})
}

func endReader(h *harness.Harness, path string) {
	h.T.Helper()
	h.Delete("pods", path)
}

// keyward runs the command line, whose output must have each of the texts.
func keyward(h *harness.Harness, wantsSuccess bool, command string, texts ...string) {
	h.T.Helper()
	output, err := h.Keyward(strings.Fields(command)...)
	if (err == nil) != wantsSuccess {
		h.T.Fatalf("keyward %s: %v\n%s", command, err, output)
	}
	for _, text := range texts {
		if !strings.Contains(output, h.Name(text)) {
			h.T.Fatalf("keyward %s printed no %q:\n%s", command, h.Name(text), output)
		}
	}
}

// relay listens on loopback, and passes each connection on to a server if admit says so.
func relay(h *harness.Harness, server string, admit func() bool) (address string) {
	h.T.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(h.T, err)
	h.AfterChecks(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go pass(client, server, admit)
		}
	}()
	return listener.Addr().String()
}

// pass leaves a connection that is not admitted unanswered, for as long as its client waits.
func pass(client net.Conn, address string, admit func() bool) {
	defer client.Close()
	if !admit() {
		_, _ = io.Copy(io.Discard, client)
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}
