package produce_test

import (
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

func uuidNamed(name string) option {
	return withValue(value.Whole, &plan.Generated{Named: plan.Named(name), Generator: value.UUID{}})
}

func TestARenamedCredentialKeepsItsLease(t *testing.T) {
	inWorld(t, func(w *world) {
		w.leased(month, plan.Rotation{})
		w.apply(db, w.issuer.value(issuedSpec{name: "old"}))
		w.apply(db, w.login(), func(recipe *produce.Recipe) { recipe.Generated()[0].RenamedFrom = "old" })
		w.waitAndUse(3 * time.Hour)
		w.wantIssued("long after the rename", "c1; 1 issued, alive: c1; Ready login@1")
	})
}

func TestAMovedOwnerSharesNoLease(t *testing.T) {
	inWorld(t, func(w *world) {
		const old = "shop/old"
		login := w.leased(month, plan.Rotation{})
		w.apply(old, uuidNamed("id"), login)
		id := w.key(old, "id")
		w.apply(db, uuidNamed("id"), login, func(recipe *produce.Recipe) { recipe.Move = &plan.Move{From: ownerOf(old)} })
		w.deleteOwner(old, false)
		w.settle()
		w.want("the generated value", w.key(db, "id"), id)
		w.want("the credentials", w.key(db, "login")+"; "+w.issuer.state(), "c2; 2 issued, alive: c2")
	})
}

func TestAValueThatAnIssuerReplacesCanBeHadBack(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(db, uuidNamed("login"))
		generated := w.key(db, "login")
		w.apply(db, w.login())
		w.settle()
		if events := strings.Join(w.Events(), "\n"); strings.Count(events, "--value login --to-revision 1") != 1 {
			w.Fatalf("the Events are:\n%s", events)
		}
		w.apply(db, uuidNamed("login"))
		w.request(db, "undo; values=login; rollback=1")
		w.want("the value", w.key(db, "login"), generated)
	})
}
