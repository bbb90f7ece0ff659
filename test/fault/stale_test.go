package fault

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keyward.dev/keyward/api/compat/secretgen"
	"keyward.dev/keyward/test/harness"
)

// The tests here give the controller a view in which something is gone, or
// allowed, and is not so in truth.

func shared(t *testing.T) *stage {
	t.Helper()
	t.Parallel()
	s := newStage(t, nil, "")
	s.furnish()
	s.Settle()
	return s
}

// furnish has copies and generated values of the dialects that stay in one cluster.
func (s *stage) furnish() {
	s.T.Helper()
	s.shareEverywhere()
	s.Object(managed, "~data/made", twoValues+"  deletionPolicy: Delete")
	s.Object("password", "~data/generated", "")
	s.AwaitReady(managed, "~data/made")
	s.AwaitTrue("password", "~data/generated", secretgen.ReconcileSucceeded)
}

// sameHistories fails if any Secret has been changed or deleted since before.
func (s *stage) sameHistories(before outcome) {
	s.T.Helper()
	s.Settle()
	if diff := cmp.Diff(before.Histories, s.outcome().Histories); diff != "" {
		s.T.Fatalf("Secrets were changed (-before +now):\n%s", diff)
	}
}

func TestANewOwnerNeedsConsentOfItsOwn(t *testing.T) {
	t.Parallel()
	s := newStage(t, nil, "")
	s.source(first, "")
	s.deliver("~shop")
	s.Object("secret", "~data/other", "stringData: {password: "+second["password"]+"}")
	s.Object(delivery, "~data/other", "spec: {source: {name: other}, to: [{namespaces: {names: [~shop]}, name: db}]}")
	s.AwaitNotReady(delivery, "~data/other", "Conflict")
	d := s.dam()
	d.close(only("namespaces"))
	s.Patch("namespace", "~shop", `{metadata: {annotations: {keyward.dev/accept-from: null}}}`)
	s.Delete(delivery, db)
	s.Settle()
	d.open()
	s.AwaitGone("secret", "~shop/db")
	s.neverHad("~shop/db", second)
}

func (s *stage) neverHad(path string, data harness.Data) {
	s.T.Helper()
	s.Settle()
	for _, version := range s.History(path) {
		if harness.DataOf(version)["password"] == data["password"] {
			s.T.Errorf("%s got a value that it was never to have", path)
		}
	}
}

func TestAnOldDeletionDoesNotHitASuccessor(t *testing.T) {
	t.Parallel()
	for kind, body := range map[string]string{delivery: to("~shop"), "secretexport": "spec: {toNamespace: ~imports}"} {
		t.Run(kind, func(t *testing.T) {
			s := shared(t)
			before, d := s.outcome(), s.dam()
			// The controller hears of the deletion, but cannot act before there is a successor, of which it does not hear.
			succeeded := make(chan struct{})
			s.Proxy.Intercept(func(call harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
				select {
				case <-succeeded:
				case <-call.Abandoned:
				}
				d.intercept(call, w, next)
			})
			since := time.Now()
			s.Delete(kind, db)
			s.Eventually(func() error {
				if len(s.Proxy.Since(since, func(call harness.Call) bool { return !call.IsWatch() })) == 0 {
					return errors.New("the controller has not reacted")
				}
				return nil
			})
			d.close(everything)
			s.Object(kind, db, body)
			close(succeeded)
			s.sameHistories(before)
			d.open()
			s.AwaitReady(delivery, db)
			s.sameHistories(before)
		})
	}
}

func TestANamespaceDoesNotInheritItsPredecessorsConsent(t *testing.T) {
	t.Parallel()
	s := newStage(t, nil, "")
	s.source(first, "")
	s.deliver("~shop")
	d := s.dam()
	d.close(only("namespaces"))
	s.Delete("namespace", "~shop")
	s.AwaitGone("namespace", "~shop")
	s.Namespace("~shop")
	s.source(second, "")
	s.Absent("~shop/db")
	d.open()
	s.AwaitNotReady(delivery, db, "NoConsent")
	s.Absent("~shop/db")
}

func TestASourceDoesNotInheritItsPredecessorsPermission(t *testing.T) {
	s := shared(t)
	d := s.dam()
	d.close(only("secrets"))
	s.Delete("secret", db)
	s.source(second, "")
	// The restart of a route has the source read anew, while the cache has its old annotations.
	s.Patch("namespace", "~mirrors", "{metadata: {labels: {touched: yes-it-was}}}")
	s.Patch(delivery, db, "{metadata: {labels: {touched: yes-it-was}}}")
	s.Settle()
	d.open()
	s.AwaitData("~shop/db", second)
	s.AwaitGone("secret", "~pushed/db")
	s.AwaitGone("secret", "~mirrors/db")
	for _, path := range []string{"~pushed/db", "~pulls/db", "~mirrors/db"} {
		s.neverHad(path, second)
	}
}
