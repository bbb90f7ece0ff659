package pool

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

// largeStore answers every read with one MiB.
type largeStore struct{ store.Client }

var oneMiB = sensitive.New(make([]byte, 1<<20))

func (largeStore) Accepts(string, *store.Payload) error { return nil }

func (largeStore) Read(context.Context, string, string) (store.Version, error) {
	return store.Version{ID: "1", Payload: store.Payload{Bytes: oneMiB}}, nil
}

// readKeys has user read that many keys, and counts those that were refused as too large.
func readKeys(r *Reader, user User, prefix string, keys int) (refused int) {
	for i := range keys {
		remote := RemoteSecret{
			Store: Store{Name: "shared"}, Key: fmt.Sprint(prefix, i), Setup: "one",
			Connect: func(context.Context) (store.Client, error) { return largeStore{}, nil },
		}
		answered := make(chan struct{}, 1)
		r.Get(Request{Remote: remote, Interval: 0}, user, func() { answered <- struct{}{} })
		<-answered
		if p := r.Get(Request{Remote: remote, Interval: time.Hour}, user, func() {}).Problem; p != nil && p.Reason == problem.TooLarge {
			refused++
		}
	}
	return refused
}

func TestAnswersAreLimitedAndGivenBack(t *testing.T) {
	r := NewReader(clock.RealClock{}, logr.Discard())
	go r.Run(t.Context())
	var users []User
	check := func(namespace, name, prefix string, keys, wantRefused int) {
		t.Helper()
		users = append(users, User{namespace, name})
		if refused := readKeys(r, User{namespace, name}, prefix, keys); refused != wantRefused {
			t.Fatalf("%s/%s was refused %d of %d keys, want %d", namespace, name, refused, keys, wantRefused)
		}
	}
	for _, name := range []string{"a", "b", "c", "d"} {
		check("greedy", name, name, 64, 56)
	}
	check("greedy", "fifth", "e", 1, 1)
	// Another namespace is served, also with the keys that the greedy one was refused.
	check("modest", "a", "e", 1, 0)

	r.Release(User{"greedy", "a"}, nil)
	check("greedy", "sixth", "f", 8, 0)
	for _, user := range users {
		r.Release(user, nil)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if left := len(r.answers) + len(r.backlogs) + len(r.budget); left > 0 {
		t.Errorf("%d entries are left: %v", left, r.budget)
	}
}

func TestFailedReadsBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, server := startReader(t), newServer(behaviour{err: denying.err})
		var pauses []time.Duration
		for range 8 {
			r.Get(Request{Remote: server.secret(shared, "db"), Interval: time.Hour}, User{Namespace: "shop", Name: "app"}, func() {})
			synctest.Wait()
			pause := time.Until(r.Get(Request{Remote: server.secret(shared, "db"), Interval: time.Hour}, User{Namespace: "shop", Name: "app"}, func() {}).Again)
			pauses = append(pauses, pause/time.Second)
			time.Sleep(pause)
		}
		if want := []time.Duration{1, 2, 4, 8, 16, 32, 60, 60}; !slices.Equal(pauses, want) {
			t.Errorf("the pauses were %d seconds, want %d", pauses, want)
		}
	})
}

func TestUsersShareAReadAndOneThatNobodyWantsIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, server := startReader(t), newServer(distant)
		for i := range CallsPerStore {
			for _, namespace := range []string{"shop", "bank"} {
				pull(t, r, namespace, server.secret(shared, fmt.Sprint("key", i)), time.Hour)
				synctest.Wait()
			}
		}
		leaving := User{Namespace: "shop", Name: "leaving"}
		r.Get(Request{Remote: server.secret(shared, "unwanted"), Interval: time.Hour}, leaving, func() {})
		r.Release(leaving, nil)
		time.Sleep(time.Minute)
		if wanted, unwanted := server.readsOf("key0"), server.readsOf("unwanted"); wanted != 1 || unwanted != 0 {
			t.Errorf("the shared key had %d reads, and the released one %d", wanted, unwanted)
		}
	})
}
