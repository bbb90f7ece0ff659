package pool

import (
	"testing"
	"testing/synctest"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

func TestAStoreOnDemandLastsWhileItIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := startPool(t)
		id, user := Store{Kind: otherKind, Namespace: "shop", Name: "shared"}, userAPI.Owner("shop", "app")
		definition := d.define(id, newServer(nearby))
		definition.IsOnDemand = true
		d.definitions[id] = definition
		use := func() {
			t.Helper()
			d.pool.AddUser(user, id)
			if err := d.pool.Open(t.Context(), id); err != nil {
				t.Fatal(err)
			}
			if _, err := d.pool.RemoteSecret(definition, "db").Connect(t.Context()); err != nil {
				t.Fatal(err)
			}
		}

		use()
		time.Sleep(time.Hour + 10*time.Minute)
		use()
		d.wantClosed(id, false)
		time.Sleep(maxIdle + checkInterval)
		d.wantClosed(id, true)

		// Its credentials are followed even while it has no client.
		d.editCredential(id, "2")
		d.wantRefreshed("app")
		use()
		d.pool.ForgetUser(user)
		d.wantClosed(id, true, true)
		d.editCredential(id, "3")
		d.wantRefreshed()

		use()
		d.mu.Lock()
		delete(d.definitions, id)
		d.mu.Unlock()
		d.set(Store{Kind: otherKind, Name: "shared"}, nil)
		d.wantClosed(id, true, true, true)
		if reports := d.reportsOf(id); len(reports) > 0 {
			t.Errorf("it has no object, and was reported on %d times", len(reports))
		}
	})
}

func TestAStoresOwnCheckInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := startPool(t)
		definition := d.define(ownStore, newServer(nearby))
		definition.CheckInterval = 10 * time.Second
		d.set(ownStore, definition)
		time.Sleep(25 * time.Second)
		if checks := len(d.reportsOf(ownStore)); checks != 3 {
			t.Errorf("%d checks, want 3", checks)
		}
	})
}

func TestRetries(t *testing.T) {
	failing := behaviour{err: problem.Retry(problem.StoreError, "HTTP 500")}
	for name, test := range map[string]struct {
		server  behaviour
		retries Retries
		took    time.Duration
	}{
		"none by default":         {failing, Retries{}, 0},
		"as many as are wanted":   {failing, Retries{Count: 3, Interval: time.Second}, 3 * time.Second},
		"not too many":            {failing, Retries{Count: 1000, Interval: time.Millisecond}, maxRetries * time.Millisecond},
		"not for too long":        {failing, Retries{Count: 5, Interval: 4 * time.Second}, 8 * time.Second},
		"not with a long pause":   {failing, Retries{Count: 5, Interval: time.Hour}, 0},
		"not after a real answer": {behaviour{err: store.ErrNotFound}, Retries{Count: 5, Interval: time.Second}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			d := startPool(t)
			definition := d.define(ownStore, newServer(test.server))
			definition.Retries = test.retries
			d.set(ownStore, definition)
			result := readCall{Request: Request{Remote: d.pool.RemoteSecret(definition, "db")}}.timed(t.Context())
			if result.err == nil || result.took != test.took {
				t.Errorf("%s: %v after %v, want an error after %v", name, result.err, result.took, test.took)
			}
		})
	}
}
