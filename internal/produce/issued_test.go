package produce_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

func TestACredentialIsIssuedOnlyWhenItMustBe(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, w.login())
		w.expect("the first credential", reads+", "+reads+", "+newLedger+", POST db", "Ready login@1")
		w.start()
		w.expect("a restart", reads, "Ready login@1")
		w.remove(db)
		w.expect("a repair", reads+", POST db", "Ready login@1")
		w.whileDown(func() { w.remove(db) })
		w.remove(dbLedger)
		w.apply(db, w.login(), withKey("url", "https://{{ .login }}@example.test"))
		w.wantIssued("repairs and a template edit", "c1; 1 issued, alive: c1; Ready login@1")

		w.wait(33 * time.Minute)
		w.wantIssued("before it is due", "c1; 1 issued, alive: c1; Ready login@1")
		w.wait(7 * time.Minute)
		w.wantIssued("after two thirds", "c2; 2 issued, alive: c1 c2; Ready login@2")
		w.request(db, "now")
		w.wantIssued("a rotation", "c3; 3 issued, alive: c1 c2 c3; Ready login@3")
		w.request(db, "undo; rollback")
		w.wantIssued("a rollback", "c3; 3 issued, alive: c1 c2 c3; Ready login@3 but RequestRefused")
		w.request(db, "now")
		w.apply(db, w.issuer.value(issuedSpec{parameters: "other"}))
		w.wantIssued("a changed spec", "c4; 4 issued, alive: c1 c2 c3 c4; Ready login@4")
		w.whileDown(func() { w.remove(dbLedger) })
		w.wantIssued("a ledger that is lost with the expiry", "c5; 5 issued, alive: c1 c2 c3 c4 c5; Ready login@5")
		w.waitAndUse(24 * time.Hour)
	})
}

func TestARetriedWriteIssuesNothing(t *testing.T) {
	for _, path := range []string{dbLedger, db} {
		inWorld(t, func(w *world) {
			w.refuseWrites(path)
			w.apply(db, w.login(), hashedLogin)
			w.wait(10 * time.Minute)
			w.wantIssued("while "+path+" is refused", "absent; 1 issued, alive: c1; APIError")
			w.Intercept(nil)
			w.wait(time.Minute)
			w.wantIssued("afterwards", "c1; 1 issued, alive: c1; Ready login@1")

			w.refuseWrites(path)
			w.request(db, "now")
			w.wait(10 * time.Minute)
			w.want("the Secret while a rotation is refused", w.key(db, "login"), "c1")
			w.Intercept(nil)
			w.wait(time.Minute)
			w.wantIssued("the rotation", "c2; 2 issued, alive: c1 c2; Ready login@2")
		})
	}
}

var hashedLogin = withKey("hash", "{{ bcrypt .login }}")

func TestACredentialWaitsForWhatElseIsMissing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, w.login(), withKey("bad", "{{ .absent }}"))
		w.wantIssued("a template that fails", "absent; 1 issued, alive: c1; TemplateError")
		w.apply(db, input("shop/input"), w.login(), rsaKey)
		w.wantIssued("a missing input", "absent; 1 issued, alive: c1; InputMissing")
		w.setKey("shop/input", "user", "a")
		w.wantIssued("at last", "c1; 1 issued, alive: c1; Ready key@1 login@1")
	})
}

func TestStatusSaysThatACredentialRunsOutBehindAnotherFailure(t *testing.T) {
	for reason, mistake := range map[string]option{"TemplateError": withKey("bad", "{{ .absent }}"), "InputMissing": input("shop/absent")} {
		for _, maxLifetime := range []time.Duration{0, time.Hour} {
			inWorld(t, func(w *world) {
				login := w.leased(maxLifetime, plan.Rotation{})
				end := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
				w.apply(db, login)
				w.apply(db, login, mistake)
				w.wait(45 * time.Minute)
				w.want("the status when it is due", w.status(db), reason)
				w.wantMessage("value login cannot be renewed, and expires at " + end)
				w.wait(15 * time.Minute)
				w.want("the status at its end", w.status(db), "Expired")
				w.wantMessage("absent")
			})
		}
	}
}

func TestWhileTheIssuerIsAway(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, w.login())
		end := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
		w.issuer.refuse(everyCall)
		w.wait(45 * time.Minute)
		w.remove(db)
		w.wantIssued("past its renewal", "c1; 1 issued, alive: c1; Stale login@1")
		w.wantMessage("until it expires at " + end + ": the issuer is away")

		seen := len(w.outcomes(db))
		w.start()
		w.issuer.takeAttempts()
		w.wait(10 * time.Minute)
		for _, outcome := range w.outcomes(db)[seen:] {
			w.want("each status after a restart", describe(outcome), "Stale login@1")
		}
		if attempts := w.issuer.takeAttempts(); attempts < 10 || attempts > 20 {
			w.Errorf("%d attempts in ten minutes", attempts)
		}

		w.wait(5 * time.Minute)
		w.wantIssued("past its end", "c1; 1 issued, alive:; Expired login@1")
		w.wantMessage("expired at " + end)
		w.issuer.refuse("")
		w.wait(time.Minute)
		w.wantIssued("once it is back", "c2; 2 issued, alive: c2; Ready login@2")
	})
}

func TestAnIssuerThatHangsHoldsUpNothingElse(t *testing.T) {
	inWorld(t, func(w *world) {
		hanging := &issuer{issuerSettings: issuerSettings{delay: 24 * time.Hour}}
		for i := range 300 {
			w.apply(fmt.Sprint("greedy/app", i), hanging.value(issuedSpec{}))
		}
		// No time passes in these steps.
		w.apply("greedy/other", w.login())
		w.want("the same tenant's other issuer", w.key("greedy/other", "login"), "c1")
		w.apply(db, w.login(), password)
		w.want("another tenant", w.key(db, "login"), "c2")
		w.issuer.set(func(s *issuerSettings) { s.delay = 24 * time.Hour })
		w.request(db, "now")
		w.remove(db)
		w.want("a repair during a rotation", w.key(db, "login"), "c2")

		w.wait(time.Hour + time.Minute)
		w.want("the status at its end", w.status(db), "Expired login@1 password@1")
	})
}

func TestARequestThatWaitsLetsNoOtherCredentialExpire(t *testing.T) {
	inWorld(t, func(w *world) {
		other := &issuer{issuerSettings: issuerSettings{lifetime: 24 * time.Hour}}
		w.apply(db, other.value(issuedSpec{name: "first"}), w.login())
		other.refuse(everyCall)
		w.request(db, "now")
		w.waitAndUse(3 * time.Hour)
		other.refuse("")
		w.wait(time.Minute)
		w.want("the rotation", w.key(db, "first"), "c2")
	})
}

func TestNoIssuerCausesAHotLoop(t *testing.T) {
	constant := value.Of(sensitive.FromString("constant"))
	for name, c := range map[string]struct {
		settings issuerSettings
		status   string
		most     int
	}{
		"expired long ago":  {issuerSettings{fixed: &credential.Credential{Parts: constant, NotAfter: time.Unix(1, 0)}}, "Ready login@1 but Doubtful", 3},
		"no expiry":         {issuerSettings{fixed: &credential.Credential{Parts: constant}}, "Ready login@1", 1},
		"a second of life":  {issuerSettings{lifetime: time.Second}, "", 62},
		"no part":           {issuerSettings{fixed: &credential.Credential{}}, "StoreError", 20},
		"a part's bad name": {issuerSettings{fixed: &credential.Credential{Parts: sensitive.Data{value.Whole: {}, "a.b": {}}}}, "InvalidSource", 4},
		"an oversized part": {issuerSettings{fixed: &credential.Credential{Parts: value.Of(sensitive.New(make([]byte, 1<<17)))}}, "TooLarge", 20},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.issuer.set(func(s *issuerSettings) { *s = c.settings })
				w.apply(db, w.login())
				w.begin()
				w.wait(10 * time.Minute)
				if attempts := w.issuer.takeAttempts(); attempts > c.most {
					w.Errorf("%d attempts in ten minutes", attempts)
				}
				if c.status == "" {
					return
				}
				w.want("the status", w.status(db), c.status)
				if calls := w.calls(); strings.Contains(calls, "PATCH db") {
					w.Errorf("the Secret was written again: %s", calls)
				}
			})
		})
	}
}

func TestRenewalsAreSpreadAndSurviveARestart(t *testing.T) {
	inWorld(t, func(w *world) {
		next := func() sets.Set[time.Time] {
			times := sets.New[time.Time]()
			for i := range 20 {
				outcomes := w.outcomes(fmt.Sprint("shop/app", i))
				times.Insert(outcomes[len(outcomes)-1].Values[0].NextRotation)
			}
			return times
		}
		for i := range 20 {
			w.apply(fmt.Sprint("shop/app", i), w.login())
		}
		before := next()
		w.start()
		if len(before) < 10 || !before.Equal(next()) {
			w.Errorf("renewals were due at %v, and then at %v", before, next())
		}
	})
}

func TestAChangedInputIsNoticed(t *testing.T) {
	inWorld(t, func(w *world) {
		const login = "shop/login"
		w.issuer.refuse(everyCall)
		w.apply(db, w.issuer.value(issuedSpec{login: login}))
		w.wait(10 * time.Minute)
		w.issuer.refuse("")
		w.setKey(login, "user", "a")
		w.want("the credential, with no pause", w.key(db, "login"), "c1")

		w.wait(time.Minute)
		w.setKey(login, "other", "b")
		w.remove(login)
		w.settle()
		w.setKey(login, "user", "a\n")
		w.wantIssued("the same content", "c1; 1 issued, alive: c1; Ready login@1")
		w.whileDown(func() { w.setKey(login, "user", "b") })
		w.wantIssued("a change while down", "c2; 2 issued, alive: c1 c2; Ready login@2")

		w.Intercept(func(_ context.Context, call kubetest.Call) error {
			if call.Ref == refOf(login) {
				return errRefused
			}
			return nil
		})
		w.remove(db)
		w.wantIssued("an input that cannot be read", "c2; 2 issued, alive: c1 c2; APIError login@2")
	})
}

func TestADryRunIssuesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, w.leased(2*time.Hour, plan.Rotation{}))
		w.load()
		w.apply("shop/new", w.login())
		w.request(db, "now")
		w.wait(50 * time.Minute)
		w.issuer.takeAttempts()
		verdicts := sets.New[string]()
		for _, finding := range must(w.engine.DryRun(w.life)) {
			verdicts.Insert(fmt.Sprint(finding.Object.Name, " ", finding.Verdict))
		}
		w.settle()
		w.want("the findings and the calls", fmt.Sprint(sets.List(verdicts), w.issuer.takeAttempts()), "[db keep new create] 0")
	})
}

func TestPartsThatOnlyTheIssuerKnows(t *testing.T) {
	inWorld(t, func(w *world) {
		gives := func(names ...string) {
			parts := sensitive.Data{}
			for _, name := range names {
				parts[name] = sensitive.FromString("the " + name)
			}
			w.issuer.set(func(s *issuerSettings) { s.fixed = &credential.Credential{Parts: parts, Lifetime: 24 * time.Hour} })
		}
		gives("username", "certificate")
		w.apply(db, func(recipe *produce.Recipe) {
			v := plan.NewIssued("login", credential.Source{Connect: func(context.Context) (credential.Issuer, error) { return w.issuer, nil }})
			v.AsKeys = true
			v.KeepPrevious = time.Hour
			recipe.Values = append(recipe.Values, v)
		})
		w.want("the keys", w.keys(db), "login.certificate login.username")
		gives("value")
		w.request(db, "first")
		w.want("the keys in an overlap", w.keys(db), "login.previous.certificate login.previous.username login.value")
		w.wait(time.Hour)
		w.want("the keys afterwards", w.keys(db), "login.value")
		gives("a.b")
		w.request(db, "second")
		w.want("the keys after a bad name", w.keys(db), "login.value")
		w.wantMessage("a part whose name is not")
	})
}

func TestACredentialThatEndedDuringDowntimeIsReportedAtOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, w.login())
		w.issuer.set(func(s *issuerSettings) { s.delay = 24 * time.Hour })
		w.whileDown(func() { time.Sleep(2 * time.Hour) })
		w.want("the status while the issuer has yet to answer", w.status(db), "Expired login@1")
	})
}
