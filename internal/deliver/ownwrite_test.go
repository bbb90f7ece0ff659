package deliver_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"keyward.dev/keyward/internal/kube/kubetest"
)

func TestADeletionDuringARefusedWriteIsNotTakenForOurOwn(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deliver("data/db", to("shop"))
		w.settle()
		hanging := make(chan struct{})
		w.Intercept(func(_ context.Context, call kubetest.Call) error {
			if call.Method != http.MethodPatch {
				return nil
			}
			select {
			case hanging <- struct{}{}:
				time.Sleep(time.Second)
			default:
			}
			return errRefused
		})
		w.putSecret("data/db", "password=second")
		w.wait(2 * time.Minute)

		<-hanging
		w.Delete(refOf("shop/db"))
		w.settle()
		w.wantData("shop/db", "password=second")
	})
}
