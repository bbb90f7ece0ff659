package produce_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/internal/store/pool"
)

// keyPerValue is a layout that publishes each value under its name. A slow one takes a minute.
type keyPerValue struct{ isSlow bool }

func (k keyPerValue) Layout(*plan.Inputs) (plan.Layout, error) { return k, nil }
func (keyPerValue) Claim(*kube.Object) plan.Claim              { return plan.Claim{} }
func (keyPerValue) Continues(string, string) bool              { return false }
func (keyPerValue) Fingerprint() string                        { return "" }

func (k keyPerValue) Render(effort render.Effort, values render.Values, _ *render.Salts) (plan.Rendered, error) {
	if k.isSlow && effort == render.Quick() {
		return plan.Rendered{}, render.ErrSlow
	}
	if k.isSlow {
		time.Sleep(time.Minute)
	}
	data := sensitive.Data{}
	for name, parts := range values {
		data[name] = parts[value.Whole]
	}
	return plan.Rendered{Data: data}, nil
}

func (keyPerValue) ReadBack(render.Effort, sensitive.Data, render.Values, []string) (render.Values, error) {
	return nil, nil
}

// hourly syncs one remote secret into the key name, an hour after the last sync. It refuses the content "unfit".
func (w *world) hourly(name, key string) option {
	return func(recipe *produce.Recipe) {
		recipe.Policy.Retain, recipe.Policy.DropLedger = true, true
		recipe.Values = append(recipe.Values, &plan.Fetched{Named: plan.Named(name), Pull: plan.Pull{Remote: w.remote(key)}, Extract: func(reading pool.Reading) (sensitive.Data, error) {
			switch {
			case reading.Problem != nil:
				return nil, reading.Problem
			case string(reading.Version.Payload.Bytes.Reveal()) == "unfit":
				return nil, problem.Wait(problem.InvalidSource, "it is unfit")
			}
			return value.Of(reading.Version.Payload.Bytes), nil
		}})
		last := w.owners[recipe.Owner].synced
		recipe.Sync = &plan.Sync{MaxAge: 30 * time.Second, Next: last.Add(time.Hour), Syncer: keyPerValue{}}
		if !time.Now().Before(recipe.Sync.Next) {
			recipe.Sync.Due, recipe.Sync.Next = last.String(), time.Time{}
		}
	}
}

func merging(recipe *produce.Recipe) { recipe.SecretName, recipe.Policy.Merge = "shared", true }

func TestASyncCostsOneReadAndNoWriteUnlessSomethingHasChanged(t *testing.T) {
	inWorld(t, func(w *world) {
		vault := w.watchStore()
		w.vault.Put("app", "first")
		w.apply(db, w.hourly("a", "app"), w.hourly("b", "app"))
		w.expect("the first sync", "POST ledger, POST db", "Ready")
		w.want("its reads", vault.take(), "1")

		w.wait(time.Hour)
		w.expect("the next", "GET db, GET ledger", "Ready")
		w.want("its reads", vault.take(), "1")

		w.vault.Put("app", "second")
		w.wait(30 * time.Minute)
		w.start()
		w.expect("a restart", "GET db, GET ledger", "Ready")
		w.wait(29 * time.Minute)
		w.want("what was read early", vault.take()+" "+w.key(db, "a"), "0 first")
		w.wait(time.Minute)
		w.want("what was read in time", vault.take()+" "+w.key(db, "a"), "1 second")

		w.deleteOwner(db, false)
		w.settle()
		w.want("what the owner leaves", w.keys(db)+", "+w.keys(dbLedger), "a b, absent")
	})
}

func TestOwnersThatSyncAtAboutTheSameTimeShareARead(t *testing.T) {
	inWorld(t, func(w *world) {
		vault := w.watchStore()
		w.vault.Put("app", "first")
		for i := range 20 {
			w.apply(fmt.Sprint("shop/user-", i), w.hourly("a", "app"))
			w.wait(time.Second)
		}
		w.want("the first reads", vault.take(), "1")
		w.start()
		w.wait(3 * time.Hour)
		w.want("the reads of three hours", vault.take(), "3")

		w.wait(time.Minute)
		w.vault.Put("app", "second")
		w.apply(db, w.hourly("a", "app"))
		w.settle()
		w.want("what a later owner gets", w.key(db, "a"), "second")
	})
}

func TestASyncThatFailsIsTriedAgainLessAndLessOften(t *testing.T) {
	inWorld(t, func(w *world) {
		vault := w.watchStore()
		w.vault.Put("app", "unfit")
		w.apply(db, w.hourly("a", "app"))
		w.wait(10 * time.Minute)
		if reads := vault.calls.Swap(0); reads < 10 || reads > 25 {
			t.Errorf("ten minutes took %d reads", reads)
		}
		w.want("the calls and the status", w.calls()+w.status(db), "InvalidSource")

		w.vault.Put("app", "first")
		w.wait(time.Minute + time.Second)
		w.want("the outcome", w.key(db, "a")+" "+w.status(db), "first Ready")
		vault.take()
		w.wait(50 * time.Minute)
		w.want("the reads afterwards", vault.take(), "0")
	})
}

// servedBefore is a layout under which any Secret is what another controller has made for the owner.
type servedBefore struct{ keyPerValue }

func (servedBefore) Claim(*kube.Object) plan.Claim {
	return plan.Claim{Served: true, Created: true, Unedited: true, Intact: true, Wrote: owned.Mark{Keys: []string{"hash"}}}
}

func TestAStoreIsReadOnceToHelpReadAValueBack(t *testing.T) {
	inWorld(t, func(w *world) {
		vault := w.watchStore()
		vault.sealed.Store(true)
		w.vault.Put("app", "first")
		w.setKey(db, "hash", "theirs")
		w.apply(db, w.hourly("a", "app"), func(recipe *produce.Recipe) {
			recipe.Sync = &plan.Sync{Syncer: servedBefore{}}
			recipe.Values = append(recipe.Values, &plan.Generated{Named: "password", Generator: value.UUID{}})
		})
		w.wait(time.Minute)
		w.want("the status during an outage", w.status(db), "Ready password@0")
		vault.take()
		vault.sealed.Store(false)
		w.wait(time.Hour)
		w.start()
		w.want("the reads and the Secret", vault.take()+" "+w.keys(db), "1 hash")
	})
}

func TestASyncedSecretIsRepairedWhileItsStoreHangs(t *testing.T) {
	inWorld(t, func(w *world) {
		w.vault.Put("app", "first")
		w.apply(db, w.hourly("a", "app"))
		w.settle()
		w.vault.Intercept(func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		})
		w.wait(time.Hour)
		w.remove(db)
		w.want("the value at once", w.key(db, "a"), "first")
	})
}

func TestASlowLayoutIsRenderedInTheBackgroundWithTheValueThatIsThenStored(t *testing.T) {
	inWorld(t, func(w *world) {
		slow := func(recipe *produce.Recipe) {
			recipe.Sync.Syncer = keyPerValue{isSlow: true}
			recipe.Values = append(recipe.Values, &plan.Generated{Named: "password", Generator: value.UUID{}})
		}
		w.vault.Put("app", "first")
		w.apply(db, w.hourly("a", "app"), slow)
		w.wait(70 * time.Second)
		w.want("the Secret", w.keys(db)+" "+w.key(db, "password"), "a password "+w.key(dbLedger, "r1.value.password"))

		w.vault.Put("app", "second")
		w.wait(time.Hour)
		w.remove(db)
		w.want("the repair during a rendering", w.key(db, "a"), "first")
		w.wait(time.Minute)
		w.want("its result", w.key(db, "a")+" "+w.status(db), "second Ready password@1")
	})
}

func TestOwnersThatMergeIntoOneSecretDoNotFight(t *testing.T) {
	inWorld(t, func(w *world) {
		w.vault.Put("one", "1")
		w.vault.Put("two", "2")
		w.apply("shop/first", w.hourly("a", "one"), merging)
		w.settle()
		w.apply(db, w.hourly("a", "two"), w.hourly("b", "two"), merging)
		w.setKey("shop/shared", "theirs", "kept")
		w.begin()
		w.wait(10 * time.Minute)
		w.want("the Secret", w.keys("shop/shared")+" "+w.key("shop/shared", "a")+" "+w.status(db), "a b theirs 1 KeyConflict")
		if calls := w.calls(); strings.Contains(calls, "PATCH") {
			t.Errorf("they kept writing: %s", calls)
		}

		w.deleteOwner("shop/first", false)
		w.wait(20 * time.Minute)
		w.want("the Secret once the rival has gone", w.key("shop/shared", "a")+" "+w.status(db), "2 Ready")
	})
}

func TestASyncedSecretIsRepairedWhileItsLedgerRefusesNewContent(t *testing.T) {
	inWorld(t, func(w *world) {
		w.vault.Put("app", "first")
		w.apply(db, w.hourly("a", "app"))
		w.settle()
		w.refuseWrites(dbLedger)
		w.vault.Put("app", "second")
		w.wait(time.Hour)
		w.remove(db)
		w.settle()
		w.want("the outcome", w.key(db, "a")+" "+w.status(db), "first APIError")
		w.Intercept(nil)
		w.wait(10 * time.Minute)
		w.want("the outcome afterwards", w.key(db, "a")+" "+w.status(db), "second Ready")
	})
}
