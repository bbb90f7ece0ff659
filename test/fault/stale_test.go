package fault

import (
	"errors"
	"net/http"
	"path"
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
	s.shareEverywhere()
	s.Object(managed, "~data/made", twoValues+"  deletionPolicy: Delete")
	s.Object("password", "~data/generated", "")
	s.AwaitReady(managed, "~data/made")
	s.AwaitTrue("password", "~data/generated", secretgen.ReconcileSucceeded)
	s.Settle()
	return s
}

// sameHistories fails if any Secret has been changed or deleted since before.
func (s *stage) sameHistories(before outcome) {
	s.T.Helper()
	s.Settle()
	if diff := cmp.Diff(before.Histories, s.outcome().Histories); diff != "" {
		s.T.Fatalf("Secrets were changed (-before +now):\n%s", diff)
	}
}

func TestADeniedListDeletesNothing(t *testing.T) {
	t.Parallel()
	resources := []string{"secrets", "secretexports", "namespaces", "secretdeliveries", "secretimports", "managedsecrets", "passwords"}
	if !thorough {
		resources = resources[:2]
	}
	for _, resource := range resources {
		for _, when := range []string{"at the start", "later"} {
			t.Run(resource+" "+when, func(t *testing.T) {
				s := shared(t)
				before, since := s.outcome(), time.Now()
				lists := func(call harness.Call) bool { return call.Method == http.MethodGet && path.Base(call.Path) == resource }
				if s.Proxy.Refuse(http.StatusForbidden, lists); when == "later" {
					s.Proxy.Sever()
				} else {
					s.Stop()
					s.Launch()
				}
				// By the second plain list, the controller has acted on the first refusal.
				s.Eventually(func() error {
					if len(s.Proxy.Since(since, func(call harness.Call) bool { return lists(call) && !call.IsWatch() })) < 2 {
						return errors.New("it was not asked for twice")
					}
					return nil
				})
				s.sameHistories(before)

				s.stopIntercepting()
				s.Eventually(func() error {
					if diff := cmp.Diff(before, s.outcome()); diff != "" {
						return errors.New(diff)
					}
					return s.Probe("/readyz")
				})
				s.sameHistories(before)
			})
		}
	}
}

func TestADeniedListOnAMemberDeletesNothing(t *testing.T) {
	t.Parallel()
	s := newStage(t, nil, "")
	flowCalled("revoke a minted token").arrange(s)
	s.Settle()
	before := s.outcome()
	s.member.Proxy.Refuse(http.StatusForbidden, func(call harness.Call) bool { return path.Base(call.Path) == "secrets" })
	s.member.Proxy.Sever()
	s.AwaitNotReady(delivery, db, "MemberDenied")
	s.stopIntercepting()
	s.AwaitReady(delivery, db)
	s.AwaitReady("membercluster", "~one", "accepts the credential")
	s.sameHistories(before)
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
	s.Settle()
	for _, path := range []string{"~pushed/db", "~pulls/db", "~mirrors/db"} {
		for _, version := range s.History(path) {
			if harness.DataOf(version)["password"] == second["password"] {
				t.Errorf("%s got the value of a source that never offered it", path)
			}
		}
	}
}
