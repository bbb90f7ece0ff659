package produce_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce"
)

// These tests pin the calls to the API server. One more is a cost for each Secret, and one fewer may be a lost safeguard.

const (
	// reads begins every job but the first. The Secret comes first, so that the ledger is never the older of the two.
	reads = "GET db, GET ledger"
	// newLedger has a second write, which records the UID that the first gave it.
	newLedger = "POST ledger, PATCH ledger"
)

func TestTheCallsInTheLifeOfAGeneratedValue(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, password)
		w.expect("the first generation", "GET db, "+newLedger+", POST db", "Ready password@1")
		first := w.key(db, "password")

		w.wait(48 * time.Hour)
		w.expect("two settled days", "", "Ready password@1")
		w.start()
		w.expect("a restart", reads, "Ready password@1")
		w.setKey(db, "password", "edited")
		w.expect("an edit", reads+", PATCH db", "Ready password@1")
		w.setKey(db, "theirs", "x")
		w.expect("another writer's key", reads, "Ready password@1")
		w.edit(db, func(secret *corev1.Secret) { secret.Annotations = nil })
		w.expect("a wiped mark", reads+", PATCH db", "Ready password@1")
		w.want("the keys", w.keys(db), "password theirs")
		w.remove(db)
		w.expect("a deleted Secret", reads+", POST db", "Ready password@1")
		w.remove(dbLedger)
		w.expect("a deleted ledger", reads+", "+newLedger, "Ready password@1")
		w.whileDown(func() { w.remove(dbLedger) })
		w.expect("a ledger that was deleted during downtime", reads+", "+newLedger, "Ready password@1")
		w.apply(db, password, withKey("url", "db://{{ .password }}"))
		w.expect("another template", reads+", PATCH db", "Ready password@1")

		w.want("the value", w.key(db, "url"), "db://"+first)
		w.want("the Events", w.eventReasons(), "Generated LedgerRebuilt Repaired Restored")
	})
}

func TestALostValueIsMadeAgainOnlyIfThePolicySaysSo(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, password)
		w.begin()
		w.whileDown(func() {
			w.remove(db)
			w.remove(dbLedger)
		})
		w.expect("the loss", reads, "ValueLost")
		w.apply(db, password, regenerating)
		w.expect("the policy", reads+", "+newLedger+", POST db", "Ready password@2")
	})
}

func TestALedgerThatIsSetBackIsBroughtUpToDate(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, password)
		older := w.secret(dbLedger)
		w.request(db, "now")
		w.begin()
		current := w.key(db, "password")

		w.Put(older)
		w.expect("an older ledger", reads+", PATCH ledger", "Ready password@2")
		w.whileDown(func() { w.Put(older) })
		w.expect("an older ledger during downtime", reads+", PATCH ledger", "Ready password@2")
		w.want("the value", w.key(db, "password"), current)
		w.whileDown(func() {
			w.Put(older)
			w.remove(db)
		})
		w.expect("an older ledger with no Secret", reads, "ValueLost")
	})
}

func TestTheCallsOfRequests(t *testing.T) {
	const change = reads + ", PATCH ledger, PATCH db"
	inWorld(t, func(w *world) {
		w.apply(db, password)
		w.begin()
		first := w.key(db, "password")
		w.request(db, "one")
		w.expect("a rotation", change, "Ready password@2")
		w.start()
		w.expect("a restart", reads, "Ready password@2")
		w.request(db, "two; rollback")
		w.expect("a rollback", change+", "+reads, "Ready password@3")
		w.want("the value", w.key(db, "password"), first)
		w.request(db, "three; purge")
		w.expect("a purge", change, "Ready password@4")
		w.want("the ledger", w.keys(dbLedger), "checksum index.json key r4.value.password")
		w.request(db, "four; rollback")
		w.expect("a refused request", change, "Ready password@4 but RequestRefused")
	})
}

func TestTheCallsOfAScheduledRotation(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, rotating(false), withKey("old", `{{ previous "password" }}`))
		w.begin()
		first := w.key(db, "password")
		w.wait(24 * time.Hour)
		w.expect("a day", reads+", PATCH ledger, PATCH db", "Ready password@2")
		w.want("the former value", w.key(db, "old"), first)
		w.want("the keys that will change", fmt.Sprint(len(w.engine.AfterOverlap(refOf(db)))), "1")
		w.wait(time.Hour)
		w.expect("the overlap", reads+", PATCH ledger, PATCH db", "Ready password@2")
		w.want("the former value", w.key(db, "old"), w.key(db, "password"))
	})
}

func TestAnOverlapEndsWithTheRollout(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, rotating(true), withKey("old", `{{ previous "password" }}`))
		first := w.key(db, "password")
		w.setWaitingFor("Deployment shop/web")
		w.request(db, "now")
		w.begin()
		w.want("the former value", w.key(db, "old"), first)
		w.setWaitingFor()
		w.expect("the rollout", reads+", PATCH ledger, PATCH db", "Ready password@2")
		w.want("the former value", w.key(db, "old"), w.key(db, "password"))
		w.want("the Events", w.eventReasons(), "Generated RolledOut Rotated")
	})
}

func TestTheCallsForAnInput(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, input("shop/in"))
		w.expect("a missing input", reads+", GET in", "InputMissing")
		w.setKey("shop/in", "user", "ann")
		w.expect("the input", reads+", GET in, POST db", "Ready")
		w.want("what is made from it", fmt.Sprint(w.engine.MadeFrom(refOf("shop/in"))), "[Secret shop/db]")
		w.setKey("shop/in", "user", "bob")
		w.expect("its change", reads+", GET in, PATCH db", "Ready")

		w.refuseWrites(db)
		w.setKey("shop/in", "user", "cy")
		lagging, _ := w.engine.Lagging(refOf("shop/in"))
		w.want("what lags", fmt.Sprint(lagging), "map[Secret shop/db:has not been made from it yet]")
		w.Intercept(nil)
		w.begin()

		w.remove("shop/in")
		w.remove(db)
		w.expect("a withdrawn input", reads+", GET in, "+reads+", GET in", "InputMissing")
		w.apply(db, input(db))
		w.want("the status of a Secret that is its own input", w.status(db), "InputMissing")
	})
}

func TestTheCallsForAKeyAndAToken(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, rsaKey)
		w.expect("a slow key", "GET db, GET db, "+newLedger+", POST db", "Ready key@1")
		w.want("the first status", describe(w.outcomes(db)[0]), "Progressing")

		w.Put(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "robot", Annotations: map[string]string{kube.AllowTokens: "true"}}})
		w.begin()
		w.apply(db, accountToken)
		w.want("the calls for a token", w.calls(), reads+", GET ServiceAccount shop/robot, POST ServiceAccount shop/robot/token, PATCH ledger, PATCH db")
	})
}

func TestTheCallsForAPulledValue(t *testing.T) {
	inWorld(t, func(w *world) {
		// The store takes a moment, so that its answer always comes after the job that asked.
		var outage error
		w.vault.Intercept(func(context.Context) error {
			time.Sleep(time.Millisecond)
			w.mu.Lock()
			defer w.mu.Unlock()
			return outage
		})
		w.vault.Put("app", "first")
		w.apply(db, w.pulled("app"))
		w.expect("the first pull", reads+", "+newLedger+", POST db", "Ready")
		w.vault.Put("app", "second")
		w.wait(time.Hour)
		w.expect("a new version", reads+", PATCH ledger, PATCH db", "Ready")
		w.start()
		w.expect("a restart", reads, "Ready")

		w.mu.Lock()
		outage = problem.Retry(problem.StoreError, "it is sealed")
		w.mu.Unlock()
		w.wait(2 * time.Hour)
		w.TakeCalls()
		w.remove(db)
		w.want("the calls for a repair during an outage", w.calls(), reads+", POST db")
		w.want("the status", w.status(db), "Stale")
		w.want("the value", w.key(db, "pulled"), "second")
	})
}

func TestASharedValueIsInItsStoreBeforeItIsPublished(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, w.shared("app"))
		w.settle()
		w.want("the store", strings.Join(w.vault.Versions("app"), " "), w.key(db, "password"))
		w.vault.Put("app", "theirs")
		w.wait(2 * time.Hour)
		w.want("the value", w.key(db, "password"), "theirs")
		w.request(db, "now")
		w.want("the status", w.status(db), "Ready password@3")
	})
}

func TestTheCallsOfAnAdoption(t *testing.T) {
	inWorld(t, func(w *world) {
		w.setKey(db, "password", "theirs")
		w.apply(db, password)
		w.expect("a foreign Secret", reads, "Conflict")
		w.apply(db, password, adopting)
		w.expect("its adoption", reads+", "+newLedger+", PATCH db, "+reads, "Ready password@1")
		w.want("the value", w.key(db, "password"), "theirs")
	})
}

func TestARefusedChangeStopsNoRepair(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, password)
		first := w.key(db, "password")
		w.refuseWrites(dbLedger)
		w.request(db, "now")
		w.remove(db)
		w.want("the value while the ledger is refused", w.key(db, "password"), first)
		w.want("the status", w.status(db), "APIError password@1")
		w.Intercept(nil)
		w.begin()
		second := w.key(db, "password")

		w.apply(db, password, func(recipe *produce.Recipe) { recipe.Invalid = problem.Stall(problem.InvalidSpec, "it is wrong") })
		w.begin()
		w.remove(db)
		w.expect("a deleted Secret", reads+", POST db", "InvalidSpec")
		w.remove(dbLedger)
		w.expect("a deleted ledger", reads+", "+newLedger, "InvalidSpec")
		w.want("the value while the spec is invalid", w.key(db, "password"), second)
	})
}

func TestTheCallsAsAnOwnerEnds(t *testing.T) {
	for name, test := range map[string]struct {
		policy      []option
		end         func(*world)
		calls, keys string
	}{
		"it is deleted": {
			end:   func(w *world) { w.deleteOwner(db, false) },
			calls: reads + ", DELETE db, DELETE ledger", keys: "absent",
		},
		"it is deleted during downtime": {
			end:   func(w *world) { w.whileDown(func() { w.deleteOwner(db, false) }) },
			calls: reads + ", DELETE db, DELETE ledger", keys: "absent",
		},
		"its policy is to retain": {
			policy: []option{retained},
			end:    func(w *world) { w.deleteOwner(db, true) },
			keys:   "password",
		},
		"it asks to retain as it goes": {
			end:   func(w *world) { w.deleteOwner(db, true) },
			calls: "PATCH db, PATCH ledger", keys: "password",
		},
		"its Secret has another writer's key": {
			end: func(w *world) {
				w.setKey(db, "theirs", "x")
				w.begin()
				w.deleteOwner(db, false)
			},
			calls: reads + ", PATCH db, DELETE ledger", keys: "theirs",
		},
		"another of its name comes during downtime": {
			end: func(w *world) {
				w.whileDown(func() {
					w.deleteOwner(db, false)
					w.apply(db, password)
				})
			},
			calls: reads + ", DELETE db, DELETE ledger, GET db, " + newLedger + ", POST db", keys: "password",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.apply(db, append(test.policy, password)...)
				w.begin()
				test.end(w)
				w.settle()
				// The event of the first write can bring a job that finds the second object still in the cache.
				if calls := w.calls(); !strings.HasPrefix(calls, test.calls) || test.calls == "" && calls != "" {
					w.want("the calls", calls, test.calls)
				}
				w.want("the keys", w.keys(db), test.keys)
			})
		})
	}
}

func TestADryRunOnlyReads(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(*world)
		finding string
	}{
		"a settled Secret": {func(*world) {}, "keep []"},
		"an edited Secret": {func(w *world) { w.setKey(db, "password", "edited") }, "repair [password]"},
		"a deleted Secret": {func(w *world) { w.remove(db) }, "create [password]"},
		"a slow key":       {func(w *world) { w.apply(db, password, rsaKey) }, "create []"},
		"a slow template":  {func(w *world) { w.apply(db, password, withKey("hash", "{{ bcrypt .password }}")) }, "repair [hash]"},
		"a missing input":  {func(w *world) { w.apply(db, input("shop/in")) }, "refuse []"},
		"a bad request":    {func(w *world) { w.request(db, "now; values=other") }, "keep [], warn []"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.apply(db, password)
				w.begin()
				w.load()
				test.arrange(w)
				findings, err := w.engine.DryRun(w.Context())
				if err != nil {
					w.Fatal(err)
				}
				var texts []string
				for _, finding := range findings {
					texts = append(texts, fmt.Sprint(finding.Verdict, " ", finding.Keys))
				}
				w.want("the findings", strings.Join(texts, ", "), test.finding)
				for _, call := range w.TakeCalls() {
					if call.IsWrite() {
						w.Errorf("it called %s", call)
					}
				}
			})
		})
	}
}
