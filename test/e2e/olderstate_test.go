package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/compat/secretgen"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
)

// unreadable is a spec whose password cannot be read back out of the Secret.
const unreadable = onePassword + `  template: {data: {header: 'Basic {{ printf "app:%s" .password | b64enc }}'}}`

// putBack overwrites a Secret with an earlier version of it, as a restore does.
func putBack(h *harness.Harness, saved *corev1.Secret) {
	h.T.Helper()
	saved = saved.DeepCopy()
	saved.ResourceVersion = ""
	if err := h.Client().Update(h.T.Context(), saved); err != nil {
		h.T.Fatal(err)
	}
}

func TestARunningControllerOverwritesAnOlderLedger(t *testing.T) {
	h := withData(t)
	produced(h, unreadable)
	saved := h.Secret(dbLedger)
	rotate(h, "rotate db -n ~data --purge")
	current := harness.DataOf(h.Secret(db))

	putBack(h, saved)
	h.AwaitEvent(db, "LedgerRebuilt", "older")
	h.WhileDown(func() { h.Delete("secret", db) })
	h.AwaitData(db, current)
	h.AwaitReady(managed, db)
	refused(h, "rollback db -n ~data --wait", "no former value")
}

func TestAnOlderLedgerAloneIsNotPublished(t *testing.T) {
	h := withData(t)
	h.Object(managed, db, strings.Replace(onePassword, "24}", "24}, rotate: {keepPrevious: {for: 1h}}", 1))
	h.Object(managed, "~data/scheduled", `spec: {values: {password: {password: {}, rotate: {every: 1d}}}}`)
	h.Object("password", "~data/plain", "")
	ledgers := map[string]string{db: dbLedger, "~data/scheduled": "~data/scheduled.managedsecret.ledger", "~data/plain": "~data/plain.password.ledger"}
	older, saved := map[string]data{}, map[string]*corev1.Secret{}
	for path := range ledgers {
		older[path] = harness.DataOf(h.AwaitSecret(path, nil))
		saved[path] = h.Secret(ledgers[path])
	}
	rotate(h, "rotate db -n ~data --purge")
	rotate(h, "rotate plain -n ~data --purge")
	h.Skip(day + time.Hour)
	awaitChange(h, "~data/scheduled", "password", older["~data/scheduled"])

	h.WhileDown(func() {
		for path := range ledgers {
			putBack(h, saved[path])
			h.Delete("secret", path)
		}
	})
	h.AwaitNotReady(managed, db, "ValueLost", "older", "keyward rollback")
	h.AwaitNotReady(managed, "~data/scheduled", "ValueLost", "older")
	h.AwaitTrue("password", "~data/plain", secretgen.ReconcileFailed, "older")
	h.Absent(db, "~data/scheduled", "~data/plain")

	// A rotation does not bring the older value back as the previous one.
	rotate(h, "rotate db -n ~data")
	h.AwaitReady(managed, db)
	equal(t, "keys after the rotation", len(h.Secret(db).Data), 1)
	refused(h, "rollback db -n ~data --wait", "no former value")

	// Whoever wants the older value can ask for it.
	rotate(h, "rollback plain -n ~data")
	h.AwaitData("~data/plain", older["~data/plain"])
	h.Patch(managed, "~data/scheduled", `{spec: {values: {password: {rotate: null}}}}`)
	rotate(h, "rollback scheduled -n ~data")
	h.AwaitData("~data/scheduled", older["~data/scheduled"])
}

func TestASecretAndALedgerOfTwoEarlierTimesAreNotTakenForCurrent(t *testing.T) {
	h := withData(t)
	produced(h, onePassword)
	olderLedger := h.Secret(dbLedger)
	rotate(h, "rotate db -n ~data")
	olderSecret := h.Secret(db)
	rotate(h, "rotate db -n ~data --purge")
	h.AwaitReady(managed, db)

	h.WhileDown(func() {
		putBack(h, olderLedger)
		putBack(h, olderSecret)
	})
	h.AwaitNotReady(managed, db, "ValueLost", "Secret ~data/db has an older version", "keyward rollback")
	rotate(h, "rotate db -n ~data")
	h.AwaitReady(managed, db)
	awaitChange(h, db, "password", harness.DataOf(olderSecret))
	equal(t, "the revision", valueStatus(h, db, "password").Revision, 4)
}

func TestAGeneratorRefusesARollbackToARevisionThatItsLedgerMissed(t *testing.T) {
	h := withData(t)
	h.Object("password", "~data/plain", "")
	h.AwaitSecret("~data/plain", nil)
	olderLedger := h.Secret("~data/plain.password.ledger")
	rotate(h, "rotate plain -n ~data")
	rotate(h, "rotate plain -n ~data")

	h.WhileDown(func() { putBack(h, olderLedger) })
	refused(h, "rollback plain -n ~data --wait", "set back")
}

func TestAnOlderLedgerBringsNoPurgedValueBack(t *testing.T) {
	h := withData(t)
	produced(h, onePassword+"    ca: {certificate: {isCA: true, commonName: ca}}")
	saved := h.Secret(dbLedger)
	rotate(h, "rotate db -n ~data --purge")
	// The request that purged is no longer on the object.
	rotate(h, "rotate db -n ~data --value password")
	current := h.Secret(db)

	h.WhileDown(func() { putBack(h, saved) })
	h.AwaitEvent(db, "LedgerRebuilt")
	h.AwaitReady(managed, db)
	equal(t, "data", harness.DataOf(h.Secret(db)), harness.DataOf(current))
	for key, content := range h.Secret(dbLedger).Data {
		if string(content) == string(saved.Data["r1.value.password"]) {
			t.Errorf("the purged password is in the ledger, as %s", key)
		}
	}
}

func TestAnOlderLedgerDoesNotUndoAPull(t *testing.T) {
	h, vault := withVault(t)
	const spec = "spec: {values: {token: {store: {name: remote, key: api, refreshInterval: %s}}}}"
	vault.put("api", "the-first-value", false)
	produced(h, fmt.Sprintf(spec, "1s"))
	saved := h.Secret(dbLedger)
	vault.put("api", "the-second-value", false)
	h.AwaitData(db, data{"token": "the-second-value"})
	produced(h, fmt.Sprintf(spec, "1h"))
	current := h.Secret(db)

	h.WhileDown(func() {
		putBack(h, saved)
		vault.Inject(storetest.Always(http.StatusServiceUnavailable, storetest.Read))
	})
	h.AwaitNotReady(managed, db, "", "value token")
	vault.Inject(nil)
	h.AwaitReady(managed, db)
	h.Untouched(current)

	// With the Secret gone too, the store is asked first.
	h.WhileDown(func() {
		putBack(h, saved)
		h.Delete("secret", db)
	})
	h.AwaitData(db, data{"token": "the-second-value"})
	h.Settle()
	history := h.History(db)
	equal(t, "the Secret was made once after its deletion", history[len(history)-2] == nil, true)
}

func TestTimesFromAWrongClockAreDistrusted(t *testing.T) {
	const year = 365 * day
	h := withData(t)
	produced(h, `
spec:
  values:
    password: {password: {}, rotate: {every: 30d, keepPrevious: {for: 1h}}}
    leaf: {certificate: {commonName: web}}`)
	h.Skip(year)
	misdated := harness.DataOf(h.AwaitSecret(db, func(s *corev1.Secret) bool { return len(s.Data["password.previous"]) > 0 }))

	h.Skip(2*time.Hour - year)
	h.AwaitEvent(db, "ClockAhead", "password")
	now := harness.DataOf(h.AwaitSecret(db, func(s *corev1.Secret) bool { return len(s.Data["password.previous"]) == 0 }))
	equal(t, "the password", now["password"], misdated["password"])
	if next := valueStatus(h, db, "password").NextRotation; next.After(h.Now().Add(30 * day)) {
		t.Errorf("the next rotation is at %v", next)
	}
	if start := chainOf(t, awaitChange(h, db, "leaf.crt", misdated)["leaf.crt"])[0].NotBefore; start.After(h.Now()) {
		t.Errorf("the certificate is valid only from %v", start)
	}
}

func TestAClockThatIsBehindChangesNoValue(t *testing.T) {
	h := withData(t)
	produced(h, `spec: {values: {password: {password: {}, rotate: {every: 30d}}, leaf: {certificate: {commonName: web}}}}`)
	before := []*corev1.Secret{h.Secret(db), h.Secret(dbLedger)}
	h.Skip(-100 * day)
	h.AwaitReady(managed, db, "Keyward's clock is behind")
	h.Skip(101 * day)
	h.AwaitReady(managed, db, "is current")
	h.Untouched(before...)
}

func TestTheLastDeletionPolicyHoldsThroughAnOutageAndARestart(t *testing.T) {
	h, one := withMember(t, open...)
	policies := map[string][2]string{"kept": {"Delete", "Retain"}, "doomed": {"Retain", "Delete"}, "unseen": {"Delete", "Retain"}, "late": {"Delete", "Retain"}}
	setPolicy := func(name string) {
		h.Patch(delivery, "~data/"+name, "{spec: {deletionPolicy: "+policies[name][1]+"}}")
	}
	for name, policy := range policies {
		h.Object(delivery, "~data/"+name, toMembers("{names: [~one]}", "name: "+name)+"  deletionPolicy: "+policy[0])
		h.AwaitReady(delivery, "~data/"+name)
	}
	one.Proxy.Refuse(http.StatusServiceUnavailable, everything)
	one.Proxy.Sever()
	h.AwaitNotReady(membercluster, "~one", "MemberUnreachable")

	for _, name := range []string{"kept", "doomed"} {
		setPolicy(name)
		h.Delete(delivery, "~data/"+name)
	}
	setPolicy("unseen")
	h.AwaitNotReady(delivery, "~data/unseen", "MemberUnreachable")
	h.WhileDown(func() {
		h.Delete(delivery, "~data/unseen")
		setPolicy("late")
	})
	h.AwaitNotReady(delivery, "~data/late", "MemberUnreachable")
	h.WhileDown(func() { h.Delete(delivery, "~data/late") })

	one.Proxy.Intercept(nil)
	one.AwaitGone("secret", "~data/doomed")
	h.Eventually(func() error {
		if left := h.Kubectl("", "get", "configmaps", "-n", "keyward-system", "-o", "yaml"); strings.Contains(left, h.Name("~one")) {
			return fmt.Errorf("records are left:\n%s", left)
		}
		return nil
	})
	h.WhileDown(func() {})
	h.Settle()
	for _, name := range []string{"kept", "unseen", "late"} {
		equal(t, "the copy "+name, harness.DataOf(one.Secret("~data/"+name)), first)
	}
}

func TestARestoredEtcdIsNoticedByEveryReplica(t *testing.T) {
	h := harness.Alone(t, "--compat=all")
	h.Start("--leader-elect=true")
	h.Namespace("~data")
	h.Namespace("~shop", "~data")
	h.Namespace("~late", "~data")
	setSource(h, first)
	delivered(h, toShop)
	restore := h.Snapshot()
	awaitMetric(h, "keyward_leader 1", "keyward_watches_failing 0")
	promote := h.Standby()

	// Enough happens that the restored server takes long to reach the same revision.
	for i := range 100 {
		setSource(h, data{"password": fmt.Sprint("a-value-that-is-lost-", i)})
	}
	h.Patch(delivery, db, `{spec: {to: [{namespaces: {names: [~shop]}, name: lost}]}}`)
	h.AwaitSecret("~shop/lost", nil)
	// A load balancer holds the calls until a server is back, so the replicas see no error.
	back := make(chan struct{})
	h.Proxy.Intercept(func(call harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
		select {
		case <-back:
			next(w)
		case <-call.Abandoned:
		}
	})
	h.Proxy.Sever()
	restore(h.Crash)
	close(back)
	promote()

	setSource(h, second)
	h.Patch(delivery, db, `{spec: {to: [{namespaces: {names: [~shop, ~late]}}]}}`)
	h.AwaitData(shopDB, second)
	h.AwaitData("~late/db", second)
	h.AwaitReady(delivery, db)
	h.Absent("~shop/lost")
}

func TestALaterFormatIsReportedAndLeftUntouched(t *testing.T) {
	h := withShop(t)
	h.Object(managed, "~data/marked", onePassword+"  adopt: true")
	h.Object(managed, "~data/stored", onePassword)
	h.Object("secret", "~shop/filled", annotations("keyward.dev/", "fill-from", "~data/db"))
	delivered(h, `spec: {source: {name: db}, to: [{namespaces: {names: [~shop]}}, {namespaces: {names: [~shop]}, name: filled}]}`)
	h.AwaitReady(managed, "~data/marked")
	h.AwaitReady(managed, "~data/stored")
	h.Settle()

	const later = `{"format":2,"owner":["of another shape"]}`
	h.Patch("secret", "~data/stored.managedsecret.ledger", `{stringData: {index.json: '{"format":2,"keys":{}}'}}`)
	untouched := []*corev1.Secret{h.Secret("~data/stored.managedsecret.ledger"), h.Secret("~data/stored")}
	for path, slot := range map[string]string{"~data/marked": "produced", shopDB: "delivered", "~shop/filled": "delivered"} {
		h.Patch("secret", path, fmt.Sprintf(`{metadata: {annotations: {keyward.dev/%s: %q}}, stringData: {password: from-a-later-release}}`, slot, later))
		untouched = append(untouched, h.Secret(path))
	}
	h.AwaitNotReady(managed, "~data/marked", "LaterFormat", "format 2")
	h.AwaitNotReady(managed, "~data/stored", "LedgerDamaged", "format 2", "do not delete")
	h.AwaitNotReady(delivery, db, "LaterFormat", "2 targets")
	h.Untouched(untouched...)
	h.Delete(delivery, db)
	h.Untouched(untouched...)
}

func TestAnotherLedgerWithOlderValuesIsNotPublished(t *testing.T) {
	h := withData(t)
	produced(h, unreadable+"\n  onLoss: Regenerate")
	saved := h.Secret(dbLedger)
	h.WhileDown(func() {
		h.Delete("secret", db)
		h.Delete("secret", dbLedger)
	})
	h.AwaitEvent(db, "Regenerated")
	current := h.AwaitSecret(db, nil)
	h.Settle()

	saved.UID = ""
	putBack(h, saved)
	h.AwaitNotReady(managed, db, "ValueLost", "older", "delete the ledger")
	h.Delete("secret", dbLedger)
	h.AwaitReady(managed, db)
	h.Untouched(current)
}
