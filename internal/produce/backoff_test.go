package produce_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/kube/kubetest"
)

// Each attempt writes the replacement backup and then fails. The event of that write must not bring the next attempt.
func TestARefusedReplacementBacksOff(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, password)
		w.edit(db, func(secret *corev1.Secret) { secret.Immutable = new(true) })
		w.begin()
		first := w.key(db, "password")
		w.Intercept(func(_ context.Context, call kubetest.Call) error {
			// Each call takes time, so that a loop would not stop the test's clock.
			time.Sleep(time.Millisecond)
			if call.Method == http.MethodDelete && call.Ref == refOf(db) && !call.DryRun {
				return errRefused
			}
			return nil
		})
		w.request(db, "now")
		w.wait(10 * time.Second)
		if attempts := strings.Count(w.calls(), "DELETE db (dry run)"); attempts < 2 || attempts > 10 {
			w.Errorf("there were %d attempts", attempts)
		}
		w.want("the value meanwhile", w.key(db, "password"), first)

		w.Intercept(nil)
		w.wait(time.Minute)
		w.want("the status", w.status(db), "Ready password@2")
	})
}

func TestAnotherWritersChangeEndsABackOff(t *testing.T) {
	inWorld(t, func(w *world) {
		w.setKey("shop/in", "user", "ann")
		w.refuseWrites(db)
		w.apply(db, input("shop/in"))
		w.wait(5 * time.Minute)
		w.Intercept(nil)
		w.setKey("shop/in", "user", "bob")
		w.want("the Secret", w.key(db, "user"), "bob")
	})
}
