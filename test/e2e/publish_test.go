package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
)

const firstJSON, secondJSON = `{"password":"the-first-value"}`, `{"password":"the-second-value"}`

// toStore is the spec of a delivery of db to the Store remote, with more of that destination's fields.
func toStore(more string) string {
	return "spec: {source: {name: db}, to: [{store: {name: remote, key: db" + more + "}}]}"
}

// awaitVersion waits until status names the version that holds content.
func (m *manager) awaitVersion(content string) string {
	m.h.T.Helper()
	id := m.await("db", content)
	awaitField(m.h, delivery, db, func(d *v1alpha1.SecretDelivery) string {
		if len(d.Status.Published) == 0 {
			return ""
		}
		return d.Status.Published[0].Version
	}, id)
	return id
}

func TestOneVersionForEachChange(t *testing.T) {
	forEachVendor(t, func(t *testing.T, h *harness.Harness, m *manager) {
		setSource(h, first)
		delivered(h, toStore(""))
		a := m.awaitVersion(firstJSON)
		setSource(h, second)
		b := m.awaitVersion(secondJSON)

		// The reply is lost, and so is every status write until after a crash.
		h.Settle()
		h.Proxy.Refuse(http.StatusServiceUnavailable, harness.Call.IsWrite)
		m.Inject(storetest.Nth(1, storetest.Write, storetest.DropReply))
		setSource(h, first)
		again := m.await("db", firstJSON)
		h.Crash()
		h.Proxy.Intercept(nil)
		m.Inject(nil)
		writes := m.Count(storetest.Write)
		h.Start()
		if m.awaitVersion(firstJSON) != again || again == a || again == b {
			t.Fatalf("A, B, A gave versions %s, %s, %s", a, b, again)
		}

		h.Settle()
		calls := len(m.Calls())
		h.Patch("secret", db, `{metadata: {labels: {only: metadata}}}`)
		h.Settle()
		equal(t, "calls for a metadata edit", len(m.Calls()), calls)
		h.WhileDown(func() {})
		h.Settle()
		equal(t, "writes since the crash", m.Count(storetest.Write), writes)

		m.Inject(storetest.Always(http.StatusForbidden, storetest.Read))
		setSource(h, second)
		h.AwaitNotReady(delivery, db, "StoreDenied")
		equal(t, "writes while it cannot read back", m.Count(storetest.Write), writes)
		m.Inject(storetest.Always(http.StatusTooManyRequests, storetest.Write))
		h.AwaitNotReady(delivery, db, "StoreError")
		m.Inject(nil)
		m.awaitVersion(secondJSON)

		h.Delete(delivery, db)
		h.Settle()
		equal(t, "whether it outlives its delivery", m.has("db"), true)
	}, withoutVersions)
}

func TestBinaryDataSurvivesAStore(t *testing.T) {
	forEachVendor(t, func(t *testing.T, h *harness.Harness, m *manager) {
		h.Object("secret", db, `data: {blob: /wABAoA=, text: aGk=, empty: ""}`)
		delivered(h, `spec: {source: {name: db}, to: [{store: {name: remote, key: whole}}, {store: {name: remote, key: raw, raw: blob}}]}`)
		h.Object(managed, "~data/back", `
spec:
  values:
    all: {store: {name: remote, key: whole, allProperties: true}}
    one: {store: {name: remote, key: whole, property: blob}}
    raw: {store: {name: remote, key: raw}}`)
		const blob = "\xff\x00\x01\x02\x80"
		h.AwaitData("~data/back", data{"blob": blob, "text": "hi", "empty": "", "one": blob, "raw": blob})

		calls := len(m.Calls())
		h.Object(delivery, "~data/bad", `spec: {source: {name: db}, to: [{store: {name: remote, key: "a b?/../c"}}]}`)
		h.AwaitNotReady(delivery, "~data/bad", "InvalidSpec")
		h.Object("secret", "~data/big", "stringData: {big: "+strings.Repeat("x", 1<<20)+"}")
		h.Object(delivery, "~data/bad", `spec: {source: {name: big}, to: [{store: {name: remote, key: big}}]}`)
		h.AwaitNotReady(delivery, "~data/bad", "TooLarge")
		equal(t, "calls for what is refused", len(m.Calls()), calls)
	}, withoutBinary)
}

func TestARemoteSecretIsAdoptedRepairedRetiredAndDeletedOnRequest(t *testing.T) {
	h, m := withVault(t)
	theirs := m.put("db", `{"theirs":"x"}`, true)
	setSource(h, first)
	h.Object(delivery, db, toStore(", deletionPolicy: Delete"))
	h.AwaitNotReady(delivery, db, "Conflict", "adoption")
	h.Delete(delivery, db)
	h.AwaitGone(delivery, db)
	equal(t, "their version", m.await("db", `{"theirs":"x"}`), theirs)

	const ours = ", adopt: true, checkInterval: 1s, retention: {versions: 1}"
	delivered(h, toStore(ours))
	old := m.awaitVersion(firstJSON)
	h.Patch("secret", db, `{metadata: {labels: {only: metadata}}}`)
	m.put("db", `{"drift":"x"}`, true)
	m.awaitVersion(firstJSON)
	h.AwaitEvent(db, "Repaired")
	_, retired := m.client.Read(t.Context(), "db", old)
	_, kept := m.client.Read(t.Context(), "db", theirs)
	if !errors.Is(retired, store.ErrUnreadable) || kept != nil {
		t.Errorf("our old version gives %v, and theirs %v", retired, kept)
	}

	h.Object(delivery, "~data/rival", toStore(", adopt: true, deletionPolicy: Delete"))
	h.AwaitNotReady(delivery, "~data/rival", "Conflict", "another Keyward")
	h.Delete(delivery, "~data/rival")

	h.Patch(delivery, db, `{spec: {suspend: true}}`)
	h.AwaitReady(delivery, db, "suspended")
	setSource(h, second)
	h.AwaitNotReady(delivery, db, "Suspended")
	m.await("db", firstJSON)

	// A destination that leaves the spec is deleted if it asked to be, as is one whose delivery goes.
	h.Patch(delivery, db, `{spec: {suspend: false}}`)
	delivered(h, toStore(", deletionPolicy: Delete"))
	delivered(h, `spec: {source: {name: db}, to: [{store: {name: remote, key: moved, deletionPolicy: Delete}}]}`)
	h.Settle()
	equal(t, "what is there", []bool{m.has("db"), m.has("moved")}, []bool{false, true})
	h.WhileDown(func() { h.Delete(delivery, db) })
	h.AwaitGone(delivery, db)
	equal(t, "what is there", m.has("moved"), false)
}

func TestAFinalizerNeverHangsOnAMissingCredential(t *testing.T) {
	h, m := withVault(t)
	setSource(h, first)
	delivered(h, toStore(", deletionPolicy: Delete"))
	h.Settle()
	equal(t, "finalizers", len(harness.Get[v1alpha1.SecretDelivery](h, delivery, db).Finalizers), 1)
	h.Delete("secret", "~data/~login")
	h.AwaitNotReady("store", "~data/remote", "CredentialMissing")
	h.Delete(delivery, db)
	h.AwaitGone(delivery, db)
	h.AwaitEvent(db, "Abandoned", "credential")
	equal(t, "whether it is still there", m.has("db"), true)
}

func TestADestinationThatWasNeverWrittenOwesNoDeletion(t *testing.T) {
	h, m := withVault(t)
	setSource(h, first)
	m.Inject(storetest.Always(http.StatusForbidden, storetest.Inspect))
	h.Object(delivery, db, toStore(", deletionPolicy: Delete"))
	h.AwaitNotReady(delivery, db, "StoreDenied")
	h.Settle()
	equal(t, "finalizers", len(harness.Get[v1alpha1.SecretDelivery](h, delivery, db).Finalizers), 0)
	delivered(h, `spec: {source: {name: db}, to: [{namespaces: {names: [~none-*]}}]}`)
	m.Inject(nil)
}

func TestTheOlderRivalGetsARemoteSecret(t *testing.T) {
	h, _ := withVault(t)
	h.Object(delivery, db, toStore(", deletionPolicy: Delete"))
	h.Object(delivery, "~data/keeps", toStore(""))
	h.Object(delivery, "~data/rival", toStore(", deletionPolicy: Delete"))
	h.Settle()
	setSource(h, first)
	h.AwaitReady(delivery, db)
	for _, younger := range []string{"~data/keeps", "~data/rival"} {
		h.AwaitNotReady(delivery, younger, "Conflict")
		equal(t, "finalizers", len(harness.Get[v1alpha1.SecretDelivery](h, delivery, younger).Finalizers), 0)
	}
}

func TestARefusedFinalizerIsReported(t *testing.T) {
	h, m := withVault(t)
	setSource(h, first)
	h.Proxy.Refuse(http.StatusForbidden, func(call harness.Call) bool { return call.Method == http.MethodPatch })
	h.Object(delivery, db, toStore(", deletionPolicy: Delete"))
	h.AwaitNotReady(delivery, db, "APIError", "finalizer")
	h.AwaitEvent(db, "APIError", "finalizer")
	h.Object(delivery, "~data/rival", toStore(""))
	h.AwaitNotReady(delivery, "~data/rival", "Conflict", "an older delivery")
	equal(t, "writes", m.Count(storetest.Write), 0)
	h.Proxy.Intercept(nil)
	h.AwaitReady(delivery, db)
}

func TestARefusedFinalizerIsReportedOnceTheRemoteSecretExists(t *testing.T) {
	for name, change := range map[string]struct{ from, to string }{"added": {"Retain", "Delete"}, "removed": {"Delete", "Retain"}} {
		t.Run(name, func(t *testing.T) {
			h, _ := withVault(t)
			setSource(h, first)
			h.Object(delivery, db, toStore(", deletionPolicy: "+change.from))
			h.AwaitReady(delivery, db)
			var attempts atomic.Int32
			h.Proxy.Intercept(func(call harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
				if call.Method != http.MethodPatch {
					next(w)
					return
				}
				http.Error(w, fmt.Sprint("refusal number ", attempts.Add(1)), http.StatusForbidden)
			})
			h.Object(delivery, db, toStore(", deletionPolicy: "+change.to))
			h.AwaitNotReady(delivery, db, "APIError", "finalizer")
			h.AwaitEvent(db, "APIError", "finalizer")
			h.Settle()

			h.Stop()
			restart := time.Now()
			h.Start()
			h.Settle()
			h.AwaitNotReady(delivery, db, "APIError", "finalizer")
			equal(t, "times ready after a restart", len(h.Proxy.Since(restart, func(call harness.Call) bool {
				return strings.HasSuffix(call.Path, "/db/status") && bytes.Contains(call.Body, []byte("Delivered"))
			})), 0)

			h.Proxy.Intercept(nil)
			h.AwaitReady(delivery, db)
			equal(t, "has a finalizer", len(harness.Get[v1alpha1.SecretDelivery](h, delivery, db).Finalizers) > 0, change.to == "Delete")
		})
	}
}

func TestAHangingStoreDoesNotDelayTheFirstWriteToAnother(t *testing.T) {
	h, slow := withVault(t)
	quick, _ := newVault(t, h)
	h.Object("secret", "~data/other-login", quick.credential)
	h.Object("store", "~data/quick", "spec:\n"+strings.Replace(quick.spec, "~login", "other-login", 1))
	slow.Inject(storetest.Always(storetest.Hang, storetest.Inspect))
	h.Object(delivery, db, `spec: {source: {name: db}, to: [{store: {name: remote, key: db}}, {store: {name: quick, key: db, deletionPolicy: Delete}}]}`)
	h.AwaitNotReady(delivery, db, "SourceMissing")
	h.WhileDown(func() {})
	h.Settle()
	setSource(h, first)
	quick.await("db", firstJSON)
	equal(t, "failures so far", len(harness.Get[v1alpha1.SecretDelivery](h, delivery, db).Status.Problems), 0)

	slow.Inject(nil)
	h.AwaitReady(delivery, db)
	h.Delete(delivery, db)
	h.AwaitGone(delivery, db)
}

func TestTwoStoresThatAreOneService(t *testing.T) {
	h, m := withVault(t)
	h.Object("store", "~data/alias", "spec:\n"+m.spec)
	setSource(h, first)
	delivered(h, toStore(", deletionPolicy: Delete"))
	version := m.awaitVersion(firstJSON)

	delivered(h, `spec: {source: {name: db}, to: [{store: {name: alias, key: db, deletionPolicy: Delete}}]}`)
	setSource(h, second)
	h.Settle()
	if moved := m.await("db", secondJSON); moved == version {
		t.Fatalf("the secret was deleted in the move, and is at version %s again", moved)
	}

	h.Object(delivery, db, `spec: {source: {name: db}, to: [{store: {name: alias, key: db, deletionPolicy: Delete}}, {store: {name: remote, key: db, raw: password}}]}`)
	h.AwaitNotReady(delivery, db, "Conflict", "destination")

	// A destination that goes together with its store cannot be deleted, and is not waited for.
	h.Delete("store", "~data/alias")
	h.AwaitNotReady(delivery, db, "StoreMissing")
	delivered(h, `spec: {source: {name: db}, to: [{store: {name: remote, key: other}}]}`)
	m.await("db", secondJSON)
}

func TestAnotherClusterIsTakenOverFromOnce(t *testing.T) {
	h, m := withVault(t)
	take := func() {
		m.put("db", `{"theirs":"x"}`, true)
		state, err := m.client.Inspect(t.Context(), "db")
		must(t, err)
		must(t, m.client.SetRecord(t.Context(), "db", state, store.Record{Owner: h.Name("other-cluster:~data/db:0")}))
	}
	take()
	setSource(h, first)
	h.Object(delivery, db, toStore(""))
	h.AwaitNotReady(delivery, db, "Conflict")
	delivered(h, toStore(", adopt: true"))
	m.awaitVersion(firstJSON)
	h.WhileDown(take)
	h.AwaitNotReady(delivery, db, "Conflict")
	h.Delete(delivery, db)
}

func TestTheLastDeletionPolicyCounts(t *testing.T) {
	h, m := withVault(t)
	h.Object("secret", db, `stringData: {empty: ""}`)
	const both = `spec: {source: {name: db}, to: [{store: {name: remote, key: db, deletionPolicy: %s}}, {store: {name: remote, key: doomed, raw: empty, deletionPolicy: Delete}}]}`
	delivered(h, fmt.Sprintf(both, "Delete"))
	h.Settle()

	m.Inject(storetest.Always(storetest.Hang, storetest.Inspect))
	h.Object(delivery, db, fmt.Sprintf(both, "Retain"))
	h.AwaitNotReady(delivery, db, "Progressing")
	h.Crash()
	m.Inject(nil)
	h.Start()
	h.AwaitReady(delivery, db)

	h.Object(delivery, db, `spec: {source: {name: db}, suspend: true, to: [{store: {name: remote, key: twice}}, {store: {name: remote, key: twice}}]}`)
	h.AwaitNotReady(delivery, db, "InvalidSpec")
	h.Delete(delivery, db)
	h.AwaitGone(delivery, db)
	equal(t, "what is there", []bool{m.has("db"), m.has("doomed")}, []bool{true, false})
}

func TestPublishingToWhatIsPulledIsACycle(t *testing.T) {
	h, m := withVault(t)
	m.put("db", "the-first-value", false)
	produced(h, "spec: {values: {a: {store: {name: remote, key: db}}}}")
	h.Object(delivery, db, toStore(", adopt: true"))
	h.AwaitNotReady(delivery, db, "Cycle")
	m.await("db", "the-first-value")
}

func TestRemovingTheCRDsDeletesNothingRemote(t *testing.T) {
	h := harness.Alone(t, "--compat=all")
	m, _ := newVault(t, h)
	m.serve()
	setSource(h, first)
	delivered(h, toStore(", deletionPolicy: Delete"))
	h.Settle()
	h.Kubectl("", "delete", "crd", "secretdeliveries.keyward.dev")
	h.Stop()
	equal(t, "whether it is still there", m.has("db"), true)
}

func TestASlowStoreDelaysNothingElse(t *testing.T) {
	h, slow := withVault(t)
	quick, _ := newVault(t, h)
	h.Object("secret", "~data/other-login", quick.credential)
	h.Object("store", "~data/quick", "spec:\n"+strings.Replace(quick.spec, "~login", "other-login", 1))
	h.Namespace("~shop", "~data")
	setSource(h, first)

	slow.Inject(storetest.Always(storetest.Hang, storetest.Inspect, storetest.Read))
	to := "{namespaces: {names: [~shop]}}, {store: {name: quick, key: db}}"
	for i := range 40 {
		to += fmt.Sprintf(", {store: {name: remote, key: k%d}}", i)
		h.Object(managed, fmt.Sprint("~data/pull", i), fmt.Sprintf("spec: {values: {a: {store: {name: remote, key: k%d}}}}", i))
	}
	h.Object(delivery, db, "spec: {source: {name: db}, to: ["+to+"]}")
	setSource(h, second)
	h.AwaitData(shopDB, second)
	quick.await("db", secondJSON)
	h.Object(managed, "~data/plain", onePassword)
	h.AwaitReady(managed, "~data/plain")
	h.AwaitNotReady(delivery, db, "Progressing", "2 of 42")
	equal(t, "writes to the slow store", slow.Count(storetest.Write), 0)
	h.Crash()
}

func TestPublishingOnePropertyKeepsTheOthers(t *testing.T) {
	h, m := withVault(t)
	m.put("db", `{"port":5432,"user":"app"}`, true)
	setSource(h, first)
	h.Object(delivery, db, toStore(", properties: {user: password}"))
	h.AwaitNotReady(delivery, db, "Conflict", `"user"`, "adoption")

	delivered(h, toStore(", properties: {dbPassword: password}, deletionPolicy: Delete"))
	m.awaitVersion(`{"dbPassword":"the-first-value","port":5432,"user":"app"}`)
	m.put("db", `{"dbPassword":"the-first-value","port":5433,"user":"app"}`, true)
	setSource(h, second)
	m.awaitVersion(`{"dbPassword":"the-second-value","port":5433,"user":"app"}`)

	h.Delete(delivery, db)
	h.AwaitGone(delivery, db)
	m.await("db", `{"port":5433,"user":"app"}`)
}
