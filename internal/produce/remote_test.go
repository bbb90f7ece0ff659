package produce_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// storeWatch counts the calls to a world's store, and can fail them.
type storeWatch struct {
	calls  atomic.Int64
	sealed atomic.Bool
}

// watchStore puts the store 100 ms away.
func (w *world) watchStore() *storeWatch {
	watch := &storeWatch{}
	w.vault.Intercept(func(context.Context) error {
		watch.calls.Add(1)
		time.Sleep(100 * time.Millisecond)
		if watch.sealed.Load() {
			return problem.Retry(problem.StoreError, "it is sealed")
		}
		return nil
	})
	return watch
}

// take returns the number of calls since the last time.
func (s *storeWatch) take() string { return fmt.Sprint(s.calls.Swap(0)) }

func TestAReadThatFindsNothingNewCostsNoCallToTheAPIServer(t *testing.T) {
	inWorld(t, func(w *world) {
		vault := w.watchStore()
		w.vault.Put("app", "first")
		w.apply(db, w.pulled("app"))
		w.begin()
		vault.take()
		w.wait(24 * time.Hour)
		w.expect("a day", "", "Ready")
		w.want("the reads", vault.take(), "24")
	})
}

func TestANewOwnerSaysThatItWaitsForASlowStore(t *testing.T) {
	inWorld(t, func(w *world) {
		w.vault.Intercept(func(context.Context) error {
			time.Sleep(18 * time.Second)
			return nil
		})
		w.vault.Put("app", "first")
		w.apply(db, w.pulled("app"))
		w.wait(16 * time.Second)
		w.want("the status", w.status(db), "Progressing")
		w.settle()
		w.want("the status", w.status(db), "Ready")
	})
}

func TestWhatARestartReadsAtOnce(t *testing.T) {
	withInputs := func(recipe *produce.Recipe) {
		if pulled, isPulled := recipe.Values[0].(*plan.Pulled); isPulled {
			pulled.Remote.StoreInputs = "another credential"
		} else {
			plan.AsGenerated(recipe.Values[0]).Shared.Remote.StoreInputs = "another credential"
		}
	}
	for name, test := range map[string]struct {
		whileDown func(*world, *object)
		reads     string
	}{
		"nothing has changed":    {func(*world, *object) {}, "0"},
		"the Secret was edited":  {func(w *world, _ *object) { w.setKey(db, "pulled", "edited") }, "0"},
		"it was not Ready":       {func(_ *world, o *object) { o.past.Ready = false }, "1"},
		"a new credential":       {func(_ *world, o *object) { o.options = append(o.options, withInputs) }, "1"},
		"a long downtime":        {func(w *world, _ *object) { w.wait(time.Hour) }, "1"},
		"the Secret is gone":     {func(w *world, _ *object) { w.remove(db) }, "1"},
		"the ledger is gone":     {func(w *world, _ *object) { w.remove(dbLedger) }, "1"},
		"a refresh":              {func(_ *world, o *object) { o.refreshes = []string{"now"} }, "1"},
		"status is ahead of all": {func(_ *world, o *object) { o.past.RemoteVersions = map[string]string{"pulled": "9", "password": "9"} }, "1"},
	} {
		for kind, source := range map[string]func(*world, string) option{"pulled": (*world).pulled, "shared": (*world).shared} {
			t.Run(name+", "+kind, func(t *testing.T) {
				inWorld(t, func(w *world) {
					vault := w.watchStore()
					w.vault.Put("app", "first")
					w.apply(db, source(w, "app"))
					w.settle()
					vault.take()
					w.whileDown(func() { test.whileDown(w, w.owners[ownerOf(db)]) })
					w.want("the reads", vault.take(), test.reads)

					w.vault.Put("app", "second")
					w.wait(time.Hour)
					w.want("the value an interval later", w.key(db, map[string]string{"pulled": "pulled", "shared": "password"}[kind]), "second")
				})
			})
		}
	}
}

func TestASearchIsReadAtOnceIfStatusIsAheadOfItsLedger(t *testing.T) {
	for name, test := range map[string]struct {
		shown plan.ShownMatches
		calls string
	}{
		"nothing is shown": {plan.ShownMatches{}, "0"},
		"the same":         {plan.ShownMatches{Count: 1, Versions: map[string]string{"apps/a": "1"}}, "0"},
		"another version":  {plan.ShownMatches{Count: 1, Versions: map[string]string{"apps/a": "2"}}, "2"},
		"another name":     {plan.ShownMatches{Count: 1, Versions: map[string]string{"apps/b": "1"}}, "2"},
		"more matches":     {plan.ShownMatches{Count: 2, Versions: map[string]string{"apps/a": "1"}}, "2"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				vault := w.watchStore()
				w.vault.Put("apps/a", "first")
				w.apply(db, func(recipe *produce.Recipe) {
					pull := plan.Pull{Remote: w.remote("apps/"), Interval: time.Hour, All: true, Find: &plan.Find{Search: pool.Search{Prefix: "apps/"}}}
					recipe.Values = []plan.Value{&plan.Pulled{Named: "all", Pull: pull, AsKeys: true}}
				})
				w.settle()
				vault.take()
				w.whileDown(func() { w.owners[ownerOf(db)].past.RemoteMatches = map[string]plan.ShownMatches{"all": test.shown} })
				w.want("the calls", vault.take(), test.calls)
			})
		})
	}
}

func TestARefreshIsAnsweredOnceByAReadThatBeganAfterIt(t *testing.T) {
	inWorld(t, func(w *world) {
		vault := w.watchStore()
		refresh := func(token string) { w.change(db, func(o *object) { o.refreshes = []string{token} }) }
		answered := func() string {
			w.mu.Lock()
			defer w.mu.Unlock()
			return strings.Join(w.owners[ownerOf(db)].past.Refreshed, " ")
		}
		w.vault.Put("app", "first")
		w.apply(db, w.pulled("app"))
		w.settle()
		vault.take()

		refresh("one")
		w.wait(50 * time.Millisecond)
		refresh("two")
		w.wait(100 * time.Millisecond)
		w.want("the answer after the earlier read", answered(), "")
		w.vault.Put("app", "second")
		w.settle()
		w.want("the answer", answered(), "two")
		w.want("the value", w.key(db, "pulled"), "second")
		w.want("the reads", vault.take(), "2")
		w.start()
		w.want("the reads after a restart", vault.take(), "0")

		vault.sealed.Store(true)
		refresh("three")
		w.settle()
		w.want("the answer during an outage", answered()+" "+w.status(db), "three Stale")
	})
}

func TestAFolderOfAThousandSecretsIsFollowed(t *testing.T) {
	inWorld(t, func(w *world) {
		vault := w.watchStore()
		for i := range store.MaxMatches {
			w.vault.Put(fmt.Sprint("apps/", i), "first")
		}
		w.apply(db, func(recipe *produce.Recipe) {
			find := &plan.Find{Search: pool.Search{Prefix: "apps/"}, TrimPrefix: "apps/"}
			pull := plan.Pull{Remote: w.remote("apps/"), Interval: time.Hour, All: true, Find: find}
			recipe.Values = []plan.Value{&plan.Pulled{Named: "all", Pull: pull, AsKeys: true}}
		})
		w.wait(time.Minute)
		w.want("the keys", fmt.Sprint(len(w.secret(db).Data)), "1000")
		w.want("the calls", vault.take(), "1001")
		w.start()
		w.want("the calls after a restart", vault.take(), "0")

		w.vault.Put("apps/1", "second")
		if err := w.vault.Delete(w.Context(), "apps/2", store.State{}); err != nil {
			t.Fatal(err)
		}
		w.wait(time.Hour + time.Minute)
		w.want("the Secret", w.key(db, "0")+" "+w.key(db, "1")+" "+w.key(db, "2")+" "+w.status(db), "first second absent Ready")
		w.wait(time.Hour)
		vault.take()
		w.TakeCalls()
		w.wait(time.Hour)
		w.want("the calls in a settled interval", vault.take()+w.calls(), "1000")
	})
}
