package accounts

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/guide"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// What all accounts have in common is tested on PostgreSQL, which has the fewest logins to spare.

func startPostgres(h *harness.Harness, roles ...string) *testbed.Database {
	h.T.Helper()
	db := startDatabases(h, testbed.PostgreSQL)[0]
	for _, role := range roles {
		must(h.T, db.CreateAccount(h.T.Context(), role, ""))
	}
	return db
}

// withAccount returns the body of a ManagedSecret. Each of fields ends with a comma.
func withAccount(specFields, accountFields string) string {
	return fmt.Sprintf("spec: {%s values: {login: {account: {%s}, %s}}}", specFields, accountFields, promptly)
}

func followPage(h *harness.Harness) {
	h.T.Helper()
	page, err := os.ReadFile(harness.Path("docs/guides/databases/accounts.md"))
	must(h.T, err)
	_, block, _ := strings.Cut(string(page), "```yaml\n")
	if block, _, _ = strings.Cut(block, "```"); !strings.Contains(h.Example("account.yaml"), block) {
		h.T.Error("the page does not begin with the example")
	}
	for _, step := range guide.Steps(string(page)) {
		words := strings.Fields(strings.ReplaceAll(step.Command, "-n store", "-n ~store"))
		run := h.Keyward
		if words[0] == "kubectl" {
			run = func(args ...string) (string, error) { return h.TryKubectl("", args...) }
		}
		output, err := run(words[1:]...)
		if err != nil || !guide.Agrees(output, step.Output) {
			h.T.Fatalf("%s: %v\n%s", step.Command, err, output)
		}
	}
}

func TestTheLifeOfAnAccount(t *testing.T) {
	const path, object = "~store/db", " db -n ~store"
	h := harness.Stopped(t)
	db, ctx := startPostgres(h, "orders"), t.Context()
	h.Apply(strings.ReplaceAll(h.Example("account.yaml", "store"), "db.example.test:5432", db.Address))
	h.Start(fewDialects)
	h.AwaitNotReady(managed, path, "CredentialMissing", "pg-admin")
	h.Object("secret", "~store/pg-ca", fmt.Sprintf("stringData: {ca.crt: %q}", db.CA))
	must(t, db.Exec(ctx, "REVOKE orders FROM "+testbed.DatabaseAdmin))
	h.Object("secret", "~store/pg-admin", fmt.Sprintf("stringData: {username: %s, password: %s}", testbed.DatabaseAdmin, db.AdminPassword))
	const grant = `GRANT "orders" TO "keyward" WITH ADMIN TRUE, INHERIT FALSE, SET FALSE`
	h.AwaitNotReady(managed, path, "AccountDenied", grant)
	equal(t, "whether there is a Secret", h.Secret(path) != nil, false)
	must(t, db.Exec(ctx, grant))
	keyward(h, true, "refresh"+object)
	equal(t, "the number of keys", len(h.Secret(path).Data), 2)
	first := publishedLogin(h, path)
	must(t, first.run(db, "CREATE TABLE items (id int)"))

	// By default, the former login outlasts the rollout by a grace period.
	followPage(h)
	second := publishedLogin(h, path)
	must(t, errors.Join(first.logIn(db), second.run(db, "ALTER TABLE items ADD name text")))
	h.Patch(managed, path, "{spec: {values: {login: {"+promptly+"}}}}")
	awaitPhase(h, path, 2, v1alpha1.AccountSettled)
	wantRefused(h, db, first)

	// A pod keeps the former login past its maximum, and holds up the next rotation, until the user chooses.
	startReader(h, path)
	awaitReaderSeen(h, path)
	h.Patch(managed, path, "{spec: {values: {login: {rotate: {keepPrevious: {max: 1s}}}}}}")
	keyward(h, true, "rotate"+object)
	h.AwaitEvent(path, "RolloutTimedOut", "Pod ~store/db", "onTimeout")
	keyward(h, false, "rotate"+object, "Pod ~store/db", "--force")
	request(h, path, "from Git")
	h.AwaitReady(managed, path, "Pod ~store/db", "past keepPrevious.max", "the next rotation waits")
	equal(t, "the reason", statusOf(h, path).Conditions[0].Reason, "OverlapTimedOut")
	keyward(h, true, "status -n ~store", "Pod ~store/db", "set account.onTimeout")
	keyward(h, true, "takeover "+fewDialects, "nothing to take over")
	keyward(h, true, "trace"+object, "Pod ~store/db")
	must(t, second.logIn(db))
	if !strings.Contains(h.Metrics(), `keyward_accounts{phase="TimedOut"} 1`) {
		t.Error("the metrics do not count it")
	}
	h.Patch(managed, path, "{metadata: {annotations: {keyward.dev/rotate: null}}, spec: {values: {login: {account: {onTimeout: Retire}}}}}")
	awaitPhase(h, path, 3, v1alpha1.AccountSettled)
	wantRefused(h, db, second)
	endReader(h, path)
	h.Patch(managed, path, "{spec: {values: {login: {rotate: {keepPrevious: {max: null}}}}}}")

	// A rollback sets the password.
	third := publishedLogin(h, path)
	keyward(h, true, "rollback --wait"+object, "the former login of value login is retired")
	equal(t, "whether the password is back", publishedLogin(h, path) == second, true)
	must(t, second.logIn(db))
	wantRefused(h, db, third)
	identity, err := age.GenerateHybridIdentity()
	must(t, err)
	keyFile, backupFile := filepath.Join(h.Dir(), "key"), filepath.Join(h.Dir(), "backup")
	must(t, os.WriteFile(keyFile, []byte(identity.String()), 0o600))
	keyward(h, true, "backup -n ~store -r "+identity.Recipient().String()+" "+backupFile)

	// While the server is away, the Secret is repaired and nothing new is published.
	db.Halt()
	request(h, path, "while away")
	h.AwaitNotReady(managed, path, "ServerUnreachable", "nothing new is published")
	h.Delete("secret", path)
	h.AwaitSecret(path, nil)
	equal(t, "whether the login is the same", publishedLogin(h, path) == second, true)
	must(t, db.Resume(ctx))
	awaitPhase(h, path, 5, v1alpha1.AccountSettled)

	// The backup is from before that rotation, so its login has to be set again.
	spec := harness.Get[v1alpha1.ManagedSecret](h, managed, path).Spec
	h.Stop()
	h.Delete(managed, path)
	h.Delete("secret", path)
	h.Delete("secret", path+".managedsecret.ledger")
	keyward(h, true, "restore -i "+keyFile+" "+backupFile)
	spec.Values["login"].Account.CheckInterval = "5s"
	text, err := json.Marshal(spec)
	must(t, err)
	h.Object(managed, path, "spec: "+string(text))
	h.Start()
	h.AwaitEvent(path, "LoginRestored")
	equal(t, "whether the login is the backup's", publishedLogin(h, path) == second, true)
	must(t, second.logIn(db))

	// A check notices a change by hand.
	must(t, db.Exec(ctx, "ALTER ROLE "+second.username+" PASSWORD 'by hand'"))
	h.Eventually(func() error { return second.logIn(db) })
	h.Patch(managed, path, "{spec: {values: {login: {account: {checkInterval: null}}}}}")

	// A purge retires at once, although a pod has the login, and ends its sessions.
	session, err := db.Open(ctx, second.username, second.password)
	must(t, err)
	defer session.Close()
	startReader(h, path)
	awaitReaderSeen(h, path)
	keyward(h, true, "rotate --purge --end-sessions"+object)
	h.AwaitEvent(path, "Retired", "ended its sessions", "now refuses it")
	wantRefused(h, db, second)
	h.Eventually(func() error {
		if _, err := session.Query(ctx, "SELECT 1"); err == nil {
			return errors.New("the session goes on")
		}
		return nil
	})
	endReader(h, path)
	must(t, publishedLogin(h, path).run(db, "SELECT name FROM items"))
}

func TestMovingApplicationsOver(t *testing.T) {
	const adopted, named, moved = "~shop/adopted", "~shop/named", "~shop/moved"
	h := harness.Stopped(t)
	db, ctx := startPostgres(h), t.Context()
	h.Namespace("~shop")
	putAdmin(h, "~shop", db)
	cart, stock := login{"cart", "the password of cart"}, login{"stock", "the password of stock"}
	for _, own := range []login{cart, stock} {
		must(t, db.CreateAccount(ctx, own.username, own.password))
		must(t, own.run(db, "CREATE TABLE "+own.username+" (id int)"))
	}
	h.Object("secret", adopted, fmt.Sprintf("stringData: {login.username: %s, login.password: %s}", cart.username, cart.password))
	startReader(h, adopted)
	h.Object(managed, adopted, withAccount("adopt: true,", accountAt(db, db.Address, "cart")))
	h.Object(managed, named, withAccount("", "existing: {username: stock}, "+accountAt(db, db.Address, "stock")))
	h.Start(fewDialects)

	// An adopted login stays until its pod has gone, and a rollback before then brings it back.
	awaitPhase(h, adopted, 1, v1alpha1.AccountSettled)
	request(h, adopted, "first")
	awaitPhase(h, adopted, 2, v1alpha1.AccountOverlap)
	must(t, publishedLogin(h, adopted).run(db, "INSERT INTO cart VALUES (1)", "CREATE TABLE later (id int)"))
	must(t, cart.run(db, "SELECT FROM later"))
	request(h, adopted, "undo; rollback")
	awaitPhase(h, adopted, 3, v1alpha1.AccountOverlap)
	equal(t, "whether its own login is back", publishedLogin(h, adopted) == cart, true)
	endReader(h, adopted)
	awaitPhase(h, adopted, 3, v1alpha1.AccountSettled)
	must(t, cart.logIn(db))
	request(h, adopted, "second")
	awaitPhase(h, adopted, 4, v1alpha1.AccountSettled)
	wantRefused(h, db, cart)

	// A login that the spec names stays until it no longer does, also when the object has moved.
	h.AwaitReady(managed, named, "until account.existing is removed")
	first := publishedLogin(h, named)
	must(t, errors.Join(stock.logIn(db), first.run(db, "INSERT INTO stock VALUES (1)")))
	h.Object(managed, moved, withAccount("movedFrom: {name: named},", "existing: {username: stock}, "+accountAt(db, db.Address, "stock")))
	h.AwaitNotReady(managed, named, "Conflict", "has moved to")
	awaitPhase(h, moved, 1, v1alpha1.AccountOverlap)
	equal(t, "whether the login has come along", publishedLogin(h, moved) == first, true)
	h.Delete(managed, named)
	must(t, stock.logIn(db))
	h.Object(managed, moved, withAccount("movedFrom: {name: named},", accountAt(db, db.Address, "stock")))
	awaitPhase(h, moved, 1, v1alpha1.AccountSettled)
	wantRefused(h, db, stock)
	must(t, first.logIn(db))
}

func TestTenantsShareAServer(t *testing.T) {
	const holder = "~shop/db"
	h := harness.Stopped(t)
	db, ctx := startPostgres(h, "orders", "temp"), t.Context()
	orders := accountAt(db, db.Address, "orders")
	for _, namespace := range []string{"~shop", "~other", "~early"} {
		h.Namespace(namespace)
	}
	putAdmin(h, "~shop", db)
	putAdmin(h, "~other", db)
	h.Start(fewDialects)

	// An object that names the account first, and has no admin of its own, blocks nobody. Nor does a server that hangs.
	h.Object(managed, "~early/db", withAccount("", orders))
	h.AwaitNotReady(managed, "~early/db", "CredentialMissing", "~early/admin-postgres")
	hanging := relay(h, db.Address, func() bool { return false })
	for i := range 6 {
		h.Object(managed, fmt.Sprint("~shop/hanging-", i), withAccount("", accountAt(db, hanging, fmt.Sprint("role", i))))
	}
	h.Object(managed, holder, withAccount("", orders))
	awaitPhase(h, holder, 1, v1alpha1.AccountSettled)
	for i := range 6 {
		h.Delete(managed, fmt.Sprint("~shop/hanging-", i))
	}

	// Even with an admin, and with the claim that the login is its own, a second object is a conflict.
	byName := strings.Replace(db.Address, "127.0.0.1", "localhost", 1)
	rivals := map[string][2]string{
		"~shop/second":   {orders, "~shop/db manages the same account"},
		"~other/db":      {"existing: {username: orders_b}, " + orders, "an object in another namespace"},
		"~other/by-name": {accountAt(db, byName, "orders"), "someone else's"},
	}
	for path, rival := range rivals {
		h.Object(managed, path, withAccount("", rival[0]))
		h.AwaitNotReady(managed, path, "Conflict", rival[1])
	}
	h.Delete(managed, "~other/by-name")
	h.Stop()
	h.Start()

	// Another spelling of the address changes no login.
	first := publishedLogin(h, holder)
	must(t, first.logIn(db))
	h.Object(managed, "~other/temp", withAccount("deletionPolicy: Delete,", "deletionPolicy: Delete, "+accountAt(db, byName, "temp")))
	awaitPhase(h, "~other/temp", 1, v1alpha1.AccountSettled)
	temp := publishedLogin(h, "~other/temp")
	h.Object(managed, "~other/temp", withAccount("deletionPolicy: Delete,", "deletionPolicy: Delete, "+accountAt(db, db.Address, "temp")))
	h.AwaitEvent("~other/temp", "AddressChanged")
	equal(t, "whether the login is the same", publishedLogin(h, "~other/temp") == temp, true)
	must(t, temp.run(db, "CREATE TABLE kept (id int)"))
	h.Absent("~shop/second", "~other/db")

	// Deletion removes only the account that asked for it, also if Keyward is away at the time.
	h.Delete(managed, "~shop/second")
	h.Delete(managed, "~other/db")
	h.Patch(managed, holder, "{spec: {deletionPolicy: Delete}}")
	h.AwaitReady(managed, holder)
	h.WhileDown(func() {
		h.Delete(managed, "~other/temp")
		h.Delete(managed, holder)
		h.AwaitGone(managed, "~other/temp")
	})
	h.AwaitEvent("~other/temp.managedsecret.ledger", "AccountRemoved")
	h.AwaitGone("secret", "~other/temp.managedsecret.ledger")
	h.AwaitGone("secret", holder+".managedsecret.ledger")
	wantRefused(h, db, temp)
	must(t, errors.Join(first.logIn(db), db.Exec(ctx, "SELECT FROM kept")))
	h.Delete(managed, "~early/db")
}
