package produce_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/produce"
)

// refuseDeletion lets a dry run through, so that a replacement fails only after it has written its backup.
func (w *world) refuseDeletion(path string) {
	w.Intercept(func(_ context.Context, call kubetest.Call) error {
		// Each call takes time, so that a loop would not stop the test's clock.
		time.Sleep(time.Millisecond)
		if call.Method == http.MethodDelete && call.Ref == refOf(path) && !call.DryRun {
			return errRefused
		}
		return nil
	})
}

// wantBackOff checks that a call was made as often as a back-off allows in ten seconds.
func (w *world) wantBackOff(call string) {
	w.Helper()
	if attempts := strings.Count(w.calls(), call); attempts < 2 || attempts > 10 {
		w.Errorf("there were %d attempts", attempts)
	}
}

// Each attempt writes the replacement backup and then fails. The event of that write must not bring the next attempt.
func TestARefusedReplacementBacksOff(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, password)
		w.edit(db, func(secret *corev1.Secret) { secret.Immutable = new(true) })
		w.begin()
		first := w.key(db, "password")
		w.refuseDeletion(db)
		w.request(db, "now")
		w.wait(10 * time.Second)
		w.wantBackOff("DELETE db (dry run)")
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

func TestARefusedRepairBacksOffWhileARenderingIsAwaited(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, slowly("first", &atomic.Int32{}))
		w.wait(time.Minute)
		w.apply(db, slowly("second", &atomic.Int32{}))
		w.begin()
		w.refuseDeletion(db)
		w.edit(db, func(secret *corev1.Secret) {
			secret.Data["text"] = []byte("edited")
			secret.Immutable = new(true)
		})
		w.wait(10 * time.Second)
		w.wantBackOff("DELETE db (dry run)")
	})
}

// everChangingStatus is a dialect each of whose reports is a write, as when a webhook's refusal quotes the time.
type everChangingStatus struct {
	*world
	// delay is how long the event of a write takes. With none, it comes before the reply.
	delay time.Duration
}

func (d everChangingStatus) Report(_ context.Context, outcome produce.Outcome) (bool, error) {
	time.Sleep(time.Millisecond)
	notify := func() { d.engine.RefreshStatus(outcome.Recipe.Owner) }
	if d.delay == 0 {
		notify()
	} else {
		time.AfterFunc(d.delay, notify)
	}
	return true, nil
}

func TestOurOwnStatusWriteDoesNotEndABackOff(t *testing.T) {
	for _, delay := range []time.Duration{0, 5 * time.Millisecond} {
		t.Run(fmt.Sprint("the event takes ", delay), func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.load()
				w.engine.Register(api, everChangingStatus{w, delay})
				w.engine.Open(api)
				w.inBackground(w.engine.Run)
				w.refuseWrites(db)
				w.apply(db, password)
				w.wait(10 * time.Second)
				w.wantBackOff("POST db")
			})
		})
	}
}

func TestAnotherWritersStatusEndsABackOff(t *testing.T) {
	inWorld(t, func(w *world) {
		w.refuseWrites(db)
		w.apply(db, password)
		w.wait(5 * time.Minute)
		reports := len(w.outcomes(db))
		w.engine.RefreshStatus(ownerOf(db))
		w.wait(0)
		w.want("the new reports", fmt.Sprint(len(w.outcomes(db))-reports), "1")
	})
}
