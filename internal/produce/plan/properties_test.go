package plan_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/plan"
)

// Two more properties are checked for every Decision of every test, in scene.decide:
// Decide does not change its Snapshot, and no text for users shows a value.

// happening is one step of a random history.
type happening struct {
	name   string
	happen func(*scene)
}

// mishaps ask for no new value. None of them leaves the Secret as the only copy of a value and then damages it.
var mishaps = []happening{
	{"restart", restart},
	{"a week", waiting(7 * day)},
	{"edit", func(s *scene) {
		if s.objects[secretRef] != nil && s.objects[ledgerRef] != nil {
			theirSecret(s)
		}
	}},
	{"delete the Secret", removing(secretRef)},
	{"delete the Secret during downtime", inTurn(removing(secretRef), restart)},
	{"delete the ledger", removing(ledgerRef)},
	{"delete the ledger during downtime", func(s *scene) {
		if s.key("password") != theirContent {
			s.remove(ledgerRef)
			s.restart()
		}
	}},
	{"change the input", func(s *scene) { s.setKey(inputRef, "user", fmt.Sprint("the user of write ", s.writes)) }},
	{"delete the input", removing(inputRef)},
	{"change the store", func(s *scene) {
		s.putInStore(app.Key, int64(s.writes+1), fmt.Sprint("the content of write ", s.writes))
	}},
	{"an outage", storeFails},
	{"the plain spec", setSpec(password)},
	{"other parameters", setSpec(otherPassword)},
	{"one more value", setSpec(password, pin)},
	{"a template", setSpec(password, url)},
	{"a broken template", setSpec(password, brokenKey)},
	{"an input", setSpec(password, input)},
	{"a pull", setSpec(password, pulled)},
	{"an invalid spec", setSpec(password, invalid)},
}

var changes = []happening{
	{"rotate", func(s *scene) { s.request(fmt.Sprint(s.writes)) }},
	{"purge", func(s *scene) { s.request(fmt.Sprint(s.writes, "; purge")) }},
	{"roll back", func(s *scene) { s.request(fmt.Sprint(s.writes, "; rollback")) }},
	{"a schedule", setSpec(daily, previous)},
	{"a rollout", setSpec(untilRolledOut, previous)},
	{"the end of the rollout", finishRollout},
	{"certificates", setSpec(password, ca, leaf, bundle)},
	{"a policy to regenerate", setSpec(password, regenerating)},
	{"an hour", waiting(time.Hour)},
	{"a year", waiting(365 * day)},
}

// inHistories settles a password, and then calls check after each of some random happenings.
func inHistories(t *testing.T, newCheck func(*scene) func(), happenings ...[]happening) {
	seeds := uint64(40)
	if testing.Short() {
		seeds = 6
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newScene(t, password)
			s.settle()
			check, random := newCheck(s), rand.New(rand.NewPCG(seed, 0))
			for range 25 {
				group := happenings[random.IntN(len(happenings))]
				next := group[random.IntN(len(group))]
				t.Log(next.name)
				next.happen(s)
				check()
			}
		})
	}
}

func TestDecidingAgainAfterApplyingGivesNothingToDo(t *testing.T) {
	inHistories(t, func(s *scene) func() {
		wantSilence := func(when string) {
			// A description has a colon before its writes, and its Events in parentheses.
			if next := s.step(); strings.ContainsAny(next, ":(") {
				s.Fatalf("%s, the next decision is %s", when, next)
			}
		}
		return func() {
			for decision := s.decide(); ; decision = s.decide() {
				s.Log(s.apply(decision))
				if !asksForAnother(decision) {
					break
				}
			}
			wantSilence("in the same process")
			memory := s.memory
			s.restart()
			wantSilence("after a restart")
			s.memory = memory
		}
	}, mishaps, changes)
}

func TestAGeneratedValueSurvivesEveryMishap(t *testing.T) {
	inHistories(t, func(s *scene) func() {
		first := s.key("password")
		return func() {
			// Someone's edit stays while the spec cannot be served, but we never write anything else.
			if write := s.decide().Secret; write != nil && string(write.Goal.Content.Data["password"].Reveal()) != first {
				s.Fatal("the value has changed")
			}
			s.Log(s.settle())
		}
	}, mishaps)
}

func TestAValueIsInTheLedgerBeforeItIsPublished(t *testing.T) {
	inHistories(t, func(s *scene) func() {
		return func() {
			decision := s.decide()
			s.apply(decision)
			if decision.Secret == nil {
				return
			}
			for _, stored := range s.objects[ledgerRef].Data {
				if stored.Equal(decision.Secret.Goal.Content.Data["password"]) {
					return
				}
			}
			s.Fatal("the ledger lacks the value")
		}
	}, mishaps, changes)
}

func TestNoDecisionTouchesAForeignKey(t *testing.T) {
	inHistories(t, func(s *scene) func() {
		return func() {
			// Some of the specs want this key too. It is foreign if another writer has it first.
			if s.objects[secretRef] != nil && s.key("url") == "" {
				s.setKey(secretRef, "url", theirContent)
			}
			wasForeign := s.key("url") == theirContent
			s.Log(s.settle())
			if wasForeign && s.key("url") != theirContent {
				s.Fatal("the foreign key has changed")
			}
		}
	}, mishaps, changes)
}

func TestNoDecisionTouchesAForeignSecret(t *testing.T) {
	for _, ref := range []kube.Ref{secretRef, ledgerRef} {
		t.Run(ref.Name, func(t *testing.T) {
			inHistories(t, func(s *scene) func() {
				return func() {
					s.settle()
					ours := s.objects[ref]
					s.remove(ref)
					s.setKey(ref, "password", theirContent)
					theirs := s.objects[ref]

					decision := s.decide()
					s.Log(s.apply(decision))
					if s.objects[ref] != theirs || decision.Action == plan.Publish {
						s.Fatal("the foreign Secret was taken for ours")
					}
					s.remove(ref)
					if ours != nil {
						s.put(ours)
					}
				}
			}, mishaps, changes)
		})
	}
}
