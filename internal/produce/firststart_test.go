package produce_test

import (
	"context"
	"net/http"
	"sync"
	"testing"

	"keyward.dev/keyward/internal/kube/kubetest"
)

func TestALedgerThatTheCacheLacksKeepsItsValue(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, password, retained)
		w.begin()
		value, stored := w.key(db, "password"), w.secret(dbLedger)
		w.deleteOwner(db, true)
		w.whileDown(func() {
			w.remove(db)
			w.remove(dbLedger)
		})
		w.begin()

		// The ledger is restored too late for the cache to show it.
		var once sync.Once
		w.Intercept(func(_ context.Context, call kubetest.Call) error {
			if call.Method == http.MethodPost && call.Ref == refOf(dbLedger) {
				once.Do(func() { w.Put(stored) })
			}
			return nil
		})
		w.apply(db, password, retained)
		w.expect("a refused create", "GET db, POST ledger, GET ledger, "+reads+", PATCH ledger, POST db", "Ready password@1")
		w.want("the value", w.key(db, "password"), value)
	})
}
