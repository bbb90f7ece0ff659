package produce_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
)

// slowCopy takes half a minute in the background to copy the key user of shop/in.
type slowCopy struct{ w *world }

func (c slowCopy) Compose(ctx context.Context, follow func(kube.Ref)) (plan.Composition, error) {
	follow(refOf("shop/in"))
	return slowComposer{c.w.key("shop/in", "user"), &atomic.Int32{}}.Compose(ctx, follow)
}

func (w *world) publishSlowCopy() {
	w.setKey("shop/in", "user", "first")
	w.apply(db, func(recipe *produce.Recipe) { recipe.Composer = slowCopy{w} })
	w.wait(time.Minute)
	w.want("the content", w.key(db, "text"), "first")
}

func TestASecretThatWaitsForARenderingIsNotReady(t *testing.T) {
	for name, change := range map[string]func(*world){
		"its source has changed": func(w *world) { w.setKey("shop/in", "user", "second") },
		"it is gone":             func(w *world) { w.whileDown(func() { w.remove(db) }) },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.publishSlowCopy()
				change(w)
				w.settle()
				w.want("the status meanwhile", w.status(db), "Progressing")
				w.wait(time.Minute)
				w.want("the status afterwards", w.status(db), "Ready")
				if strings.Contains(w.eventReasons(), "Repaired") {
					w.Error("an Event speaks of an edit, and there was none")
				}
			})
		})
	}
}

func TestARestartThatWaitsForARenderingChangesNoStatus(t *testing.T) {
	inWorld(t, func(w *world) {
		w.publishSlowCopy()
		w.start()
		w.want("the status", w.status(db), "Ready")
	})
}

func TestASourceThatKeepsChangingDoesNotStarveASlowSecret(t *testing.T) {
	inWorld(t, func(w *world) {
		w.publishSlowCopy()
		w.setKey("shop/in", "user", "second")
		w.remove(db)
		for i := range 30 {
			w.setKey("shop/in", "user", fmt.Sprint(i))
			w.wait(20 * time.Second)
		}
		if got := w.key(db, "text"); got == "absent" || got == "first" {
			t.Errorf("after ten minutes, the content is %s", got)
		}
		w.want("the status while it is behind", w.status(db), "Progressing")
		w.wait(2 * time.Minute)
		w.want("the content in the end", w.key(db, "text"), "29")
		w.want("the status in the end", w.status(db), "Ready")
	})
}

func TestARefusedLedgerDoesNotStopTheRepairOfASlowTemplate(t *testing.T) {
	for name, text := range map[string]string{"quick": "x", "slow": "{{ range 6000 }}x{{ end }}"} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.apply(db, password, withKey("long", text))
				w.settle()
				w.want("the first status", w.status(db), "Ready password@1")
				first := w.key(db, "password")
				w.refuseWrites(dbLedger)
				w.request(db, "now")
				w.whileDown(func() { w.remove(db) })
				w.wait(5 * time.Minute)
				w.want("the password", w.key(db, "password"), first)
			})
		})
	}
}
