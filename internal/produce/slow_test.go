package produce_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
)

var hashed = withKey("hash", "{{ bcrypt .password }}")

func (w *world) wantHashOfPassword() {
	w.Helper()
	if err := bcrypt.CompareHashAndPassword([]byte(w.key(db, "hash")), []byte(w.key(db, "password"))); err != nil {
		w.Error(err)
	}
}

func TestTheCallsForASlowTemplate(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, password, hashed)
		w.expect("the first hash", "GET db, GET db, "+newLedger+", POST db", "Ready password@1")
		w.want("the first status", describe(w.outcomes(db)[0]), "Ready password@1")
		w.wantHashOfPassword()
		first := w.key(db, "hash")

		// The ledger has the hash, so these are as quick as for any other template.
		w.remove(db)
		w.expect("a repair", reads+", POST db", "Ready password@1")
		w.start()
		w.expect("a restart", reads, "Ready password@1")

		w.whileDown(func() { w.remove(dbLedger) })
		w.expect("a lost ledger", reads+", "+reads+", "+newLedger, "Ready password@1")
		w.want("the hash", w.key(db, "hash"), first)
		w.request(db, "now")
		w.expect("a rotation", reads+", "+reads+", PATCH ledger, PATCH db", "Ready password@2")
		w.wantHashOfPassword()
	})
}

// slowComposer takes half a minute in the background to give the key text.
type slowComposer struct {
	text      string
	cancelled *atomic.Int32
}

func (c slowComposer) Compose(context.Context, func(kube.Ref)) (plan.Composition, error) {
	return plan.Composition{Slow: &queue.Computation{Key: c.text, Run: func(ctx context.Context) any {
		select {
		case <-ctx.Done():
			c.cancelled.Add(1)
		case <-time.After(30 * time.Second):
		}
		return plan.Answer[plan.Composition]{Value: plan.Composition{Type: "Opaque", Data: sensitive.Data{"text": sensitive.FromString(c.text)}}}
	}}}, nil
}

func slowly(text string, cancelled *atomic.Int32) option {
	return func(recipe *produce.Recipe) { recipe.Composer = slowComposer{text, cancelled} }
}

func TestAComputationEndsWhenNobodyWantsIt(t *testing.T) {
	inWorld(t, func(w *world) {
		var cancelled atomic.Int32
		w.apply(db, slowly("first", &cancelled))
		w.apply(db, slowly("second", &cancelled))
		w.wait(time.Minute)
		w.want("the content", w.key(db, "text"), "second")

		w.apply(db, slowly("third", &cancelled))
		w.remove(db)
		w.want("the repair while it runs", w.key(db, "text"), "second")
		w.deleteOwner(db, false)
		w.want("the cancelled computations", fmt.Sprint(cancelled.Load()), "2")
	})
}

func TestAFloodInOneNamespaceDelaysNoOther(t *testing.T) {
	for name, flood := range map[string]option{"slow computations": slowly("x", &atomic.Int32{}), "a webhook that hangs": password} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.Intercept(func(ctx context.Context, call kubetest.Call) error {
					if call.Ref.Namespace != "greedy" || !call.IsWrite() {
						return nil
					}
					select {
					case <-time.After(10 * time.Second):
					case <-ctx.Done():
					}
					return errRefused
				})
				for i := range 48 {
					w.apply(fmt.Sprint("greedy/app", i), flood)
				}
				// No time passes from here on.
				w.apply(db, password, rsaKey, hashed)
				w.want("the new Secret", w.keys(db), "hash key password")
				w.remove(db)
				w.want("its repair", w.keys(db), "hash key password")
			})
		})
	}
}

func TestAComputationDoesNotResetTheBackOff(t *testing.T) {
	inWorld(t, func(w *world) {
		w.refuseWrites(dbLedger)
		w.apply(db, password, hashed)
		w.wait(10 * time.Second)
		w.wantBackOff("POST ledger")
		w.Intercept(nil)
		w.wait(time.Minute)
		w.wantHashOfPassword()
	})
}
