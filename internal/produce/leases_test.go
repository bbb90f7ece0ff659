package produce_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

const month = 30 * 24 * time.Hour

var tenMinutes = plan.Rotation{KeepPrevious: 10 * time.Minute}

func (w *world) ledgerLeases() (count int) {
	return strings.Count(w.keys(dbLedger), "lease.")
}

func TestALeaseIsRenewedAndThenReplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, w.leased(6*time.Hour, tenMinutes))
		w.begin()
		w.wait(20 * time.Minute)
		if calls := w.calls(); strings.Contains(calls, "PATCH") {
			w.Errorf("a check wrote something: %s", calls)
		}
		version := w.secret(db).ResourceVersion
		for range 5 {
			w.waitAndUse(time.Hour)
			w.start()
		}
		w.wantIssued("after renewals and restarts", "c1; 1 issued, alive: c1; Ready login@1")
		w.want("the Secret's version", w.secret(db).ResourceVersion, version)

		// The replacement leaves a third of a term for workloads to take it.
		w.waitAndUse(20 * time.Minute)
		w.want("the credential, twenty minutes before the maximum", w.key(db, "login"), "c2")
		w.waitAndUse(11 * time.Minute)
		w.wantIssued("after the overlap", "c2; 2 issued, alive: c2; Ready login@2")
		w.want("the leases in the ledger", fmt.Sprint(w.ledgerLeases()), "1")
	})
}

func TestAFormerLeaseIsRevokedAfterItsOverlap(t *testing.T) {
	for name, c := range map[string]struct {
		rotation plan.Rotation
		request  string
		overlap  time.Duration
	}{
		"by default":         {plan.Rotation{}, "now", time.Hour},
		"a short one":        {tenMinutes, "now", 10 * time.Minute},
		"longer than a term": {plan.Rotation{KeepPrevious: 5 * time.Hour}, "now", 5 * time.Hour},
		"until rolled out":   {plan.Rotation{KeepPrevious: 24 * time.Hour, UntilRolledOut: true, Grace: 5 * time.Minute}, "now", 5 * time.Minute},
		"a purge":            {tenMinutes, "now; purge", 0},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.apply(db, w.leased(month, c.rotation))
				w.request(db, c.request)
				if c.overlap > 0 {
					w.wait(c.overlap - time.Minute)
					w.start()
					w.wantIssued("near its end", "c2; 2 issued, alive: c1 c2; Ready login@2")
					w.wait(time.Minute)
				}
				w.wantIssued("at its end", "c2; 2 issued, alive: c2; Ready login@2")
			})
		})
	}
}

func TestALeaseOutlivesWhatStillUsesIt(t *testing.T) {
	invalid := func(recipe *produce.Recipe) { recipe.Invalid = problem.Stall(problem.InvalidSpec, "a typo") }
	for name, disturb := range map[string]func(*world, option){
		"an invalid spec":       func(w *world, _ option) { w.apply(db, invalid) },
		"a template that fails": func(w *world, login option) { w.apply(db, login, withKey("bad", "{{ .absent }}")) },
		"a missing input":       func(w *world, login option) { w.apply(db, login, input("shop/absent")) },
		"a refused ledger":      func(w *world, _ option) { w.refuseWrites(dbLedger) },
		"a refused rotation": func(w *world, _ option) {
			w.refuseWrites(db)
			w.request(db, "now; purge")
		},
		"a refused removal": func(w *world, _ option) {
			w.refuseWrites(db)
			w.apply(db, password)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				login := w.leased(month, tenMinutes)
				w.apply(db, login)
				disturb(w, login)
				w.waitAndUse(3 * time.Hour)
				w.want("the credential", w.key(db, "login"), "c1")
			})
		})
	}
	inWorld(t, func(w *world) {
		w.apply(db, w.leased(month, plan.Rotation{KeepPrevious: 24 * time.Hour, UntilRolledOut: true}))
		w.setWaitingFor("a workload")
		w.request(db, "now")
		w.wait(5 * time.Hour)
		w.wantIssued("during a slow rollout", "c2; 2 issued, alive: c1 c2; Ready login@2")
		w.setWaitingFor()
		w.wantIssued("after it", "c2; 2 issued, alive: c2; Ready login@2")
	})
}

func TestARevocationIsRetriedAcrossARestart(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, w.leased(month, tenMinutes))
		w.issuer.refuse("revoke")
		w.request(db, "now")
		w.wait(15 * time.Minute)
		w.wantIssued("while it fails", "c2; 2 issued, alive: c1 c2; Ready login@2 but Doubtful")
		w.wantMessage("cannot be revoked yet")
		w.whileDown(func() { w.issuer.refuse("") })
		w.wantIssued("after a restart", "c2; 2 issued, alive: c2; Ready login@2")
	})
}

func TestFormerLeasesDoNotPileUp(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, w.leased(month, plan.Rotation{}))
		rotate := func(times int) string {
			for range times {
				w.request(db, time.Now().String())
				w.wait(time.Second)
			}
			return fmt.Sprint(w.ledgerLeases())
		}
		w.want("the leases in an overlap", rotate(12), "9")
		w.want("those alive", w.issuer.state(), "13 issued, alive: c5 c6 c7 c8 c9 c10 c11 c12 c13")
		w.issuer.refuse("revoke")
		w.want("the leases while revocations fail", rotate(30), "33")
		w.whileDown(func() { w.wait(2 * time.Hour) })
		w.want("the leases once those have expired", rotate(0), "1")
	})
}

func TestALeaseThatCannotBeKeptIsReplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, w.leased(month, plan.Rotation{}))
		must(0, w.issuer.Revoke(w.life, sensitive.FromString("c1")))
		w.wait(5 * time.Minute)
		w.wantIssued("a lease that someone has revoked", "c2; 2 issued, alive: c2; Ready login@2")

		w.issuer.refuse("check")
		w.wait(10 * time.Minute)
		w.wantIssued("a check that fails", "c2; 2 issued, alive: c2; Ready login@2 but Doubtful")
		w.issuer.refuse("renew")
		w.wait(35 * time.Minute)
		w.wantIssued("a renewal that fails", "c2; 2 issued, alive: c2; Stale login@2")
		w.wait(6 * time.Minute)
		w.wantIssued("near its end", "c3; 3 issued, alive: c2 c3; Ready login@3")

		w.issuer.refuse(everyCall)
		w.wait(time.Hour)
		w.wantIssued("an issuer that is away", "c3; 3 issued, alive:; Expired login@3")
		w.whileDown(func() { w.issuer.refuse("") })
		w.wantIssued("once it is back", "c4; 4 issued, alive: c4; Ready login@4")
	})
}

func TestTheEndOfALeasesValue(t *testing.T) {
	inWorld(t, func(w *world) {
		login := w.leased(month, plan.Rotation{})
		w.apply(db, login)
		w.apply(db, password)
		w.wait(59 * time.Minute)
		w.wantIssued("a value that has left the spec", "absent; 1 issued, alive: c1; Ready password@2")
		w.wait(time.Minute)
		w.apply(db, login)
		w.wantIssued("its return", "c2; 2 issued, alive: c2; Ready login@3")
		w.apply(db, withValue(value.Whole, &plan.Generated{Named: "login", Generator: value.UUID{}}))
		w.wait(time.Hour + time.Minute)
		w.want("a value of another kind", fmt.Sprint(len(w.key(db, "login")), " ", w.issuer.state()), "36 2 issued, alive:")
	})
}

func TestAValueThatReturnsNeverGetsTheLeaseThatItGaveUp(t *testing.T) {
	for _, away := range []time.Duration{10 * time.Minute, 2 * time.Hour} {
		inWorld(t, func(w *world) {
			w.issuer.set(func(s *issuerSettings) { s.lifetime = 24 * time.Hour })
			login := w.leased(month, tenMinutes)
			w.apply(db, login)
			w.apply(db, password)
			w.wait(away)
			w.issuer.refuse("issue")
			w.apply(db, login, password)
			w.wait(time.Hour)
			w.wantIssued("while the issuer refuses", "absent; 1 issued, alive:; StoreError")
			w.issuer.refuse("")
			w.wait(time.Minute)
			w.wantIssued("afterwards", "c2; 2 issued, alive: c2; Ready login@3 password@2")
		})
	}
}

func TestTheEndOfALeasesOwner(t *testing.T) {
	inWorld(t, func(w *world) {
		login := w.leased(month, tenMinutes)
		w.apply(db, login, retained)
		w.deleteOwner(db, true)
		w.wait(30 * time.Minute)
		w.apply(db, login)
		w.waitAndUse(2 * time.Hour)
		w.wantIssued("an owner that has come back", "c1; 1 issued, alive: c1; Ready login@1")

		w.request(db, "now")
		w.issuer.refuse("revoke")
		w.deleteOwner(db, false)
		w.want("the ledger, while the issuer is away", w.keys(dbLedger), "absent")
		w.issuer.refuse("")
		w.wait(time.Minute)
		w.want("the leases of a deleted owner", w.issuer.state(), "2 issued, alive:")

		w.apply(db, login)
		w.whileDown(func() {
			w.deleteOwner(db, false)
			w.apply(db, login)
		})
		w.wantIssued("an owner that was created again", "c4; 4 issued, alive: c4; Ready login@1")
	})
}

func TestALeaseThatIsNeverStoredIsRevoked(t *testing.T) {
	inWorld(t, func(w *world) {
		w.refuseWrites(dbLedger)
		w.apply(db, w.leased(month, plan.Rotation{}))
		w.wantIssued("while it waits", "absent; 1 issued, alive: c1; APIError")
		w.apply(db, w.issuer.value(issuedSpec{parameters: "other"}))
		w.wantIssued("after the spec has changed", "absent; 2 issued, alive: c2; APIError")
		w.deleteOwner(db, true)
		w.want("after the owner has gone", w.issuer.state(), "2 issued, alive:")
	})
}

// Whatever happens to it, a published lease works, and no other is left alive in the end.
func TestAPublishedLeaseAlwaysWorks(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inWorld(t, func(w *world) {
				random := rand.New(rand.NewPCG(seed, 0))
				w.apply(db, w.leased(3*time.Hour, tenMinutes))
				briefly := func(start, end func()) func() {
					return func() {
						start()
						w.waitAndUse(5 * time.Minute)
						end()
					}
				}
				steps := []func(){
					w.start,
					func() { w.remove(db) },
					func() { w.remove(dbLedger) },
					func() { w.request(db, time.Now().String()) },
					func() { w.request(db, time.Now().String()+"; purge") },
					func() { w.apply(db, w.issuer.value(issuedSpec{parameters: time.Now().String(), Rotation: tenMinutes})) },
					briefly(func() { w.issuer.refuse(everyCall) }, func() { w.issuer.refuse("") }),
					briefly(func() { w.refuseWrites(dbLedger) }, func() { w.Intercept(nil) }),
					briefly(func() { w.refuseWrites(db) }, func() { w.Intercept(nil) }),
				}
				for range 30 {
					steps[random.IntN(len(steps))]()
					w.waitAndUse(time.Duration(2+random.IntN(40)) * time.Minute)
				}
				w.request(db, "last")
				w.waitAndUse(15 * time.Minute)
				_, alive, _ := strings.Cut(w.issuer.state(), "alive: ")
				w.want("the leases that are alive", alive, w.key(db, "login"))
			})
		})
	}
}
