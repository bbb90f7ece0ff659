package produce_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce"
)

// mishap is something that can happen to a Secret, and that asks for no new value.
type mishap struct {
	name   string
	happen func(*world)
}

func mishaps(w *world) []mishap {
	spec := func(options ...option) func(*world) {
		return func(w *world) { w.apply(db, append([]option{password}, options...)...) }
	}
	return []mishap{
		{"restart", (*world).start},
		{"edit", func(w *world) { w.setKey(db, "password", "edited") }},
		{"wipe the mark", func(w *world) { w.edit(db, func(secret *corev1.Secret) { secret.Annotations = nil }) }},
		{"delete the Secret", func(w *world) { w.remove(db) }},
		{"delete the ledger", func(w *world) { w.remove(dbLedger) }},
		{"delete the Secret during downtime", func(w *world) { w.whileDown(func() { w.remove(db) }) }},
		{"delete the ledger during downtime", func(w *world) { w.whileDown(func() { w.remove(dbLedger) }) }},
		{"change the input", func(w *world) { w.setKey("shop/in", "user", time.Now().String()) }},
		{"delete the input", func(w *world) { w.remove("shop/in") }},
		{"change the store", func(w *world) {
			w.vault.Put("app", time.Now().String())
			w.wait(time.Hour)
		}},
		{"plain spec", spec()},
		{"retain", spec(retained)},
		{"template", spec(withKey("url", "db://{{ .password }}"))},
		{"broken template", spec(withKey("url", "{{ .missing }}"))},
		{"input", spec(input("shop/in"))},
		{"pull", spec(w.pulled("app"))},
		{"invalid spec", spec(func(recipe *produce.Recipe) { recipe.Invalid = problem.Stall(problem.InvalidSpec, "it is wrong") })},
	}
}

func TestAValueChangesOnlyOnRequestWhateverHappens(t *testing.T) {
	seeds := uint64(40)
	if testing.Short() {
		seeds = 8
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.vault.Intercept(func(context.Context) error {
					time.Sleep(time.Millisecond)
					return nil
				})
				w.vault.Put("app", "first")
				w.apply(db, password)
				w.begin()
				all, random := mishaps(w), rand.New(rand.NewPCG(seed, 0))
				// A Secret that someone has made or edited may hold "edited" while the spec cannot be served.
				allowed := []string{w.key(db, "password"), "absent", "edited"}
				for step := range 15 {
					next := all[random.IntN(len(all))]
					next.happen(w)
					w.settle()
					w.Logf("%s: %s => %s; %s; %s", next.name, w.calls(), w.status(db), w.keys(db), w.Events())
					if !slices.Contains(allowed, w.key(db, "password")) {
						w.Fatal("the value has changed")
					}
					if step%5 == 4 && strings.HasPrefix(w.status(db), "Ready") {
						w.request(db, fmt.Sprint(step))
						allowed[0] = w.key(db, "password")
					}
				}
			})
		})
	}
}
