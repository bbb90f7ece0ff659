package pool

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

func wantNoProblemEver(t *testing.T, pullers []*puller) {
	t.Helper()
	for _, p := range pullers {
		if problems := p.allProblems(); len(problems) > 0 {
			t.Fatalf("got %q", problems)
		}
	}
}

func TestAllUsersOfAHangingStoreHearOfItTogether(t *testing.T) {
	for name, namespaces := range map[string]int{"in one namespace": 1, "each in its own": 100} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, server := startReader(t), newServer(nearby)
				var pullers []*puller
				for i := range 100 {
					pullers = append(pullers, pull(t, r, fmt.Sprint("team", i%namespaces), server.secret(shared, fmt.Sprint("key", i)), time.Second))
				}
				wantReadyPromptly(t, pullers...)

				server.behave(hanging)
				time.Sleep(time.Second + store.Timeout + promptly)
				if failed := count(pullers, (*puller).hasFailed); failed != len(pullers) {
					t.Fatalf("%d of %d have heard of the outage", failed, len(pullers))
				}
				// Each hears only of its own key, and in the same words when its read has had its turn.
				time.Sleep(15 * time.Minute)
				for i, p := range pullers {
					want := fmt.Sprintf(`ClusterStore shared: reading "key%d": the store did not answer in time`, i)
					if got := p.allProblems(); !slices.Equal(got, []string{want}) {
						t.Fatalf("got %q, want only %q", got, want)
					}
				}

				// The calls that are under way have to end first.
				server.behave(nearby)
				time.Sleep(store.Timeout)
				wantReadyPromptly(t, pullers...)
			})
		})
	}
}

func TestANewUserAndAnOfferHearOfAHangingStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, server := startReader(t), newServer(missing)
		empty, user := server.secret(ownStore, "empty"), User{Namespace: "shop", Name: "app"}
		r.Get(Request{Remote: empty, Interval: time.Hour}, user, func() {})
		time.Sleep(time.Second)

		server.behave(hanging)
		pullers := pullMany(t, r, "shop", server, ownStore, "key", 100, time.Hour)
		synctest.Wait()
		r.Offer(empty, payloadOf("generated"), user, func() {})
		time.Sleep(store.Timeout + promptly)
		if failed := count(pullers, (*puller).hasFailed); failed != len(pullers) {
			t.Errorf("%d of %d have heard of the outage", failed, len(pullers))
		}
		if got := r.Get(Request{Remote: empty, Interval: time.Hour}, user, func() {}); got.Pending || got.Absent || !problem.Is(got.Problem, problem.StoreError) {
			t.Errorf("the offered key gives %+v", got)
		}
	})
}

func TestAStoreThatFailsSlowlyIsNamedWithoutAnotherUsersKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startReader(t)
		server := newServer(behaviour{delay: 10 * time.Second, err: problem.Retry(problem.StoreError, "HTTP 504")})
		pullMany(t, r, "bank", server, shared, "private", 50, time.Hour)
		synctest.Wait()
		last := pull(t, r, "bank", server.secret(shared, "db"), time.Hour)
		time.Sleep(store.Timeout + promptly)
		want := `ClusterStore shared: reading "db": the store answers slowly, and only with errors`
		if got := last.allProblems(); !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestTheFailuresOfAFormerSetupAreNotBlamedOnTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, dead := startReader(t), newServer(hanging)
		user := User{Namespace: "shop", Name: "app"}
		for i := range 2 * CallsPerStore {
			r.Get(Request{Remote: dead.secret(ownStore, fmt.Sprint("key", i)), Interval: time.Hour}, user, func() {})
		}
		time.Sleep(time.Second)
		mended := newServer(nearby).secret(ownStore, "db")
		mended.Setup = "second"
		p := pull(t, r, "shop", mended, time.Hour)
		time.Sleep(2 * store.Timeout)
		wantReadyPromptly(t, p)
		wantNoProblemEver(t, []*puller{p})
	})
}

func TestOnlyAnOutageMakesOthersStale(t *testing.T) {
	for name, test := range map[string]struct {
		usual, bad behaviour
		badKeys    int
	}{
		"a busy store":                      {usual: behaviour{delay: 5 * time.Second}},
		"a busy store and a hanging key":    {usual: behaviour{delay: 5 * time.Second}, bad: hanging, badKeys: 1},
		"hanging keys that fill every call": {usual: distant, bad: hanging, badKeys: CallsPerStore},
		"denied keys":                       {usual: distant, bad: behaviour{delay: 5 * time.Second, err: denying.err}, badKeys: 50},
		"missing keys":                      {usual: distant, bad: behaviour{delay: 5 * time.Second, err: missing.err}, badKeys: 50},
		"a key that fails":                  {usual: distant, bad: behaviour{err: problem.Retry(problem.StoreError, "HTTP 500")}, badKeys: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, server := startReader(t), newServer(test.usual)
				for i := range test.badKeys {
					server.behaveFor(fmt.Sprint("bad", i), test.bad)
				}
				pullMany(t, r, "shop", server, shared, "bad", test.badKeys, time.Second)
				synctest.Wait()
				others := pullMany(t, r, "shop", server, shared, "good", 100, 10*time.Second)
				time.Sleep(5 * time.Minute)
				wantReadyPromptly(t, others...)
				wantNoProblemEver(t, others)
			})
		})
	}
}
