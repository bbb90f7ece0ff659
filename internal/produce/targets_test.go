package produce_test

import (
	"fmt"
	"testing"

	"keyward.dev/keyward/internal/produce"
)

func named(name string) option { return func(recipe *produce.Recipe) { recipe.SecretName = name } }

func unpublished(recipe *produce.Recipe) { recipe.Unpublished = true }

func TestASecretOfAnotherNameIsRepairedRenamedAndRemoved(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, password, named("one"))
		w.settle()
		first := w.key("shop/one", "password")
		w.want("the Secrets", w.keys(db)+", "+w.keys("shop/one"), "absent, password")
		w.want("the names that are taken", fmt.Sprint(w.engine.Lineage.Produced(w.Context(), refOf(db)), w.engine.Lineage.Produced(w.Context(), refOf("shop/one"))), "false true")

		w.remove("shop/one")
		w.settle()
		w.want("the restored value", w.key("shop/one", "password"), first)

		w.whileDown(func() { w.apply(db, password, named("two")) })
		w.want("the Secrets after a rename", w.key("shop/one", "password")+" "+w.key("shop/two", "password"), "absent "+first)

		w.whileDown(func() { w.deleteOwner(db, false) })
		w.want("what is left", w.keys("shop/two")+" "+w.keys(dbLedger), "absent absent")
	})
}

func TestARetainedSecretIsOnlyReleasedByARename(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, password, retained)
		w.settle()
		first := w.key(db, "password")
		w.apply(db, password, retained, named("two"))
		w.settle()
		w.want("the values", w.key(db, "password")+" "+w.key("shop/two", "password"), first+" "+first)
		w.want("the former Secret's annotations", fmt.Sprint(w.secret(db).Annotations), "map[]")
	})
}

func TestARecipeWithNoSecretKeepsItsValuesInTheLedger(t *testing.T) {
	inWorld(t, func(w *world) {
		w.setKey(db, "theirs", "kept")
		w.apply(db, password, unpublished)
		w.expect("the start", "POST ledger, PATCH ledger", "Ready password@1")
		w.start()
		w.expect("a restart", "GET ledger", "Ready password@1")
		w.want("the Secret of its name", w.keys(db), "theirs")
	})
}
