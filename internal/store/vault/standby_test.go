package vault_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

// lagging is one key of a Vault that is reached through a standby.
type lagging struct {
	*testing.T
	server
	standby *storetest.Standby
	clock   *clocktesting.FakePassiveClock
	// token has the least rights.
	token, key string
	client     store.Writer
}

func (s server) behindStandby(t *testing.T) *lagging {
	l := &lagging{
		T: t, server: s, standby: storetest.NewStandby(t, s.Address, s.Token), clock: clocktesting.NewFakePassiveClock(time.Now()),
		token: s.admin(t, "auth/token/create", object{"policies": []string{"keyward"}}).Auth["client_token"].(string), key: storetest.NewKey(),
	}
	l.restart()
	return l
}

func (l *lagging) restart() {
	c := config(l.standby.URL, l.token)
	c.Clock = l.clock
	l.client = connect(l.T, c)
}

func (l *lagging) publish(value, last string) (store.Published, error) {
	return store.Publish(l.Context(), l.client, store.Publication{Key: l.key, Owner: "us", Payload: storetest.Raw(value), Last: last})
}

func (l *lagging) mustPublish(value, last string) {
	l.Helper()
	_, err := l.publish(value, last)
	want(l.T, err, "")
}

func (l *lagging) atActiveNode() (store.Version, error) {
	return connect(l.T, config(l.Address, l.Token)).Read(l.Context(), l.key, "")
}

func (l *lagging) wantAtActiveNode(version, value string) {
	l.Helper()
	v, err := l.atActiveNode()
	if got := string(v.Payload.Bytes.Reveal()); err != nil || v.ID != version || got != value {
		l.Fatalf("got %q in version %s and %v, want %q in version %s", got, v.ID, err, value, version)
	}
}

func TestStandby(t *testing.T) {
	s := startWithAppRole(t)
	for name, test := range map[string]func(*lagging){
		"a short lag is waited out": func(l *lagging) {
			l.standby.Lag(l.key, 4)
			l.mustPublish("A", "")
			l.standby.Lag(l.key, 4)
			l.mustPublish("B", "1")
			l.wantAtActiveNode("2", "B")
		},
		"a new first value is read back": func(l *lagging) {
			want(l.T, l.client.(store.Creator).Create(l.Context(), l.key, store.Record{Owner: "us"}), "")
			l.standby.Lag(l.key, 5)
			v, err := store.GetOrCreate(l.Context(), l.client, l.key, "us", storetest.Raw("ours"))
			if err != nil || v.ID != "1" {
				l.Fatalf("got version %s, %v", v.ID, err)
			}
		},
		"another cluster's first value is not replaced": func(l *lagging) {
			l.standby.Lag(l.key, 0)
			_, err := store.GetOrCreate(l.Context(), connect(l.T, config(l.Address, l.Token)), l.key, "them", storetest.Raw("theirs"))
			want(l.T, err, "")
			if _, err := store.GetOrCreate(l.Context(), l.client, l.key, "us", storetest.Raw("ours")); !problem.IsTransient(err) {
				l.Fatalf("got %v", err)
			}
			l.wantAtActiveNode("1", "theirs")
		},
		"a read does not go back behind our write": func(l *lagging) {
			l.mustPublish("A", "")
			l.standby.Lag(l.key, 0)
			l.mustPublish("B", "1")
			for _, version := range []string{"", "2"} {
				_, err := l.client.Read(l.Context(), l.key, version)
				wantText(l.T, err, "standby")
			}
		},
		"going back to a value that the standby still shows": func(l *lagging) {
			l.mustPublish("A", "")
			l.standby.Lag(l.key, 0)
			l.mustPublish("B", "1")
			l.restart()
			if published, err := l.publish("A", "2"); !problem.IsTransient(err) {
				l.Fatalf("got %+v, %v, while B is current", published, err)
			}
			l.standby.CatchUp()
			l.mustPublish("A", "2")
			l.wantAtActiveNode("3", "A")
		},
		"a secret that has yet to arrive is not taken for deleted": func(l *lagging) {
			l.standby.Lag(l.key, 0)
			_, _ = l.publish("A", "")
			want(l.T, storetest.Withdraw(l.Context(), l.client, l.key, "us"), problem.StoreError)
			l.standby.CatchUp()
			want(l.T, storetest.Withdraw(l.Context(), l.client, l.key, "us"), "")
			if _, err := connect(l.T, config(l.Address, l.Token)).Inspect(l.Context(), l.key); !errors.Is(err, store.ErrNotFound) {
				l.Fatalf("got %v", err)
			}
		},
		"a secret that someone deleted is put back": func(l *lagging) {
			l.mustPublish("A", "")
			l.mustPublish("B", "1")
			want(l.T, storetest.Withdraw(l.Context(), connect(l.T, config(l.Address, l.Token)), l.key, "us"), "")
			l.clock.SetTime(l.clock.Now().Add(time.Minute))
			l.mustPublish("B", "2")
			l.wantAtActiveNode("1", "B")
		},
		"a new token is not replaced": func(l *lagging) {
			r := s.newRole(l.T, object{})
			r.proxy = storetest.NewProxy(l.T, l.standby.URL)
			l.standby.Lag(l.key, 2)
			want(l.T, connect(l.T, r.config(rightSecretID)).Check(l.Context()), "")
			r.wantLogins(l.T, 1)

			l.standby.Lag(l.key, 0)
			client := connect(l.T, r.config(rightSecretID))
			for range 3 {
				want(l.T, client.Check(l.Context()), problem.StoreDenied)
				r.pass(30 * time.Second)
			}
			l.standby.CatchUp()
			want(l.T, client.Check(l.Context()), "")
			r.wantLogins(l.T, 2)
		},
		"Vault's index":   func(l *lagging) { withIndexes(l, http.StatusPreconditionFailed) },
		"OpenBao's index": func(l *lagging) { withIndexes(l, http.StatusTooManyRequests) },
	} {
		t.Run(name, func(t *testing.T) { test(s.behindStandby(t)) })
	}
}

// withIndexes changes only the record, whose lag nothing but the index can show.
func withIndexes(l *lagging, status int) {
	l.standby.UseIndexes(status)
	l.mustPublish("A", "")
	change := func(owner string, staleAnswers int) (store.State, error) {
		state, err := l.client.Inspect(l.Context(), l.key)
		want(l.T, err, "")
		l.standby.Lag(l.key, staleAnswers)
		want(l.T, l.client.SetRecord(l.Context(), l.key, state, store.Record{Owner: owner}), "")
		return l.client.Inspect(l.Context(), l.key)
	}
	if state, err := change("second", 3); err != nil || state.Record.Owner != "second" {
		l.Fatalf("got %+v, %v", state, err)
	}
	_, err := change("third", 0)
	wantText(l.T, err, "standby")

	// A Vault that is restored from a snapshot never reaches the index.
	l.clock.SetTime(l.clock.Now().Add(2 * time.Minute))
	_, err = l.client.Inspect(l.Context(), l.key)
	want(l.T, err, "")
}

// A load balancer can send the deletion alone to a standby that has nothing to delete.
func TestADeletionThatDidNothingIsNotDone(t *testing.T) {
	s := start(t)
	proxy := storetest.NewProxy(t, s.Address)
	client := connect(t, config(proxy.URL, s.Token))
	_, err := store.Publish(t.Context(), client, store.Publication{Key: "db", Owner: "us", Payload: storetest.Raw("A")})
	want(t, err, "")
	proxy.Inject(storetest.Nth(1, storetest.Write, http.StatusNoContent))
	want(t, storetest.Withdraw(t.Context(), client, "db", "us"), "")
	if _, err := client.Inspect(t.Context(), "db"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}
