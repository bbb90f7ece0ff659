package produce_test

import (
	"fmt"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce"
)

func TestABrokenObjectHoldsUpAnotherNamespaceOnlyWithItsConsent(t *testing.T) {
	const root = "pki/root"
	invalid := func(recipe *produce.Recipe) { recipe.Invalid = problem.Stall(problem.InvalidSpec, "it is broken") }
	consenting := func(recipe *produce.Recipe) { recipe.ConsentingCAs = []kube.Ref{refOf(root)} }
	inWorld(t, func(w *world) {
		w.setKey(root, "user", "ann")
		w.apply(db, input(root), consenting)
		w.settle()
		lagging := func(options ...option) string {
			w.apply(db, options...)
			w.settle()
			lagging, _ := w.engine.Lagging(refOf(root))
			return fmt.Sprint(lagging)
		}
		w.want("what lags with consent", lagging(invalid, consenting), "map[Secret shop/db:has not been made from it yet]")
		w.want("what lags without", lagging(invalid), "map[]")
	})
}
