package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

func uuid(name plan.Named, keepPrevious time.Duration) option {
	return withValue(&plan.Generated{Named: name, Generator: value.UUID{}, Rotation: plan.Rotation{KeepPrevious: keepPrevious}})
}

// dropRevisionsFromMark makes the Secret's mark one that the first release could have written.
func (s *scene) dropRevisionsFromMark() {
	s.edit(secretRef, func(secret *kube.Object) {
		mark := owned.Produced.Read(&secret.Meta)
		mark.Revisions = nil
		secret.Annotations[string(owned.Produced)] = must(mark.Encode(secretRef))
	})
}

func TestASecretThatIsOlderThanStatusIsNotTakenForCurrent(t *testing.T) {
	for _, test := range []struct {
		name         string
		ledgerIsGone bool
		change       func(*scene)
	}{
		{name: "a purge", change: func(s *scene) { s.ask("leak; purge") }},
		{name: "a purge, with no ledger", ledgerIsGone: true, change: func(s *scene) { s.ask("leak; purge") }},
		{name: "a rotation on schedule", change: func(s *scene) { s.wait(day); s.settle() }},
	} {
		for _, remedy := range []string{"accept; rollback", "replace"} {
			t.Run(test.name+", "+remedy, func(t *testing.T) {
				s := newScene(t, daily)
				s.settle()
				olderLedger := cloneObject(s.objects[ledgerRef])
				s.ask("one")
				olderSecret, olderValue := cloneObject(s.objects[secretRef]), s.key("password")
				test.change(s)

				s.put(olderSecret)
				s.put(olderLedger)
				if test.ledgerIsGone {
					s.remove(ledgerRef)
				}
				s.restart()
				s.want("the status", s.settle(), "Preserve => ValueLost")
				s.want("the value, which is left as it is", s.key("password"), olderValue)

				s.request(remedy)
				s.want("the status after the remedy", s.settle(), "Publish => Ready")
				if got, want := s.key("password") == olderValue, strings.HasSuffix(remedy, "rollback"); got != want {
					t.Errorf("that the older value is published is %v, want %v", got, want)
				}
				if revision := s.past.Revisions["password"]; revision <= 3 {
					t.Errorf("revision %d has been used again", revision)
				}
			})
		}
	}
}

func TestTheMarkGivesARecoveredValueItsRevision(t *testing.T) {
	for name, shown := range map[string]map[string]int64{"no status": nil, "a status that is behind": {"password": 3}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, password)
			s.settle()
			s.setLedgerBack(func() {
				for _, request := range []string{"to-2", "to-3", "to-4"} {
					s.ask(request)
				}
				s.past.Revisions = shown
			})
			current := s.key("password")
			s.want("the revision", fmt.Sprint(s.past.Revisions["password"]), "4")
			s.ask("undo; rollback")
			s.want("the value after a rollback to a revision that the ledger missed", s.key("password"), current)
		})
	}
}

func TestAMarkWithoutRevisionsGainsThemOnlyWithAChange(t *testing.T) {
	s := newScene(t, password)
	s.settle()
	s.dropRevisionsFromMark()
	s.restart()
	writes := s.writes
	s.settle()
	s.want("the writes after an upgrade", fmt.Sprint(s.writes-writes), "0")
	s.ask("one")
	s.want("the revisions", fmt.Sprint(owned.Produced.Read(&s.objects[secretRef].Meta).Revisions), "map[password:2]")
}

func TestARollbackIsRefusedIfARecoveredValueCannotGoBack(t *testing.T) {
	a := []option{uuid("a", time.Hour), withKey("former", `{{ previous "a" }}`)}
	both := append([]option{uuid("b", 0)}, a...)
	for name, test := range map[string]struct {
		before, missed func(*scene)
	}{
		"the last change was a purge of another value": {
			before: func(s *scene) { s.setSpec(both...); s.settle(); s.ask("one; values=a") },
			missed: func(s *scene) { s.ask("two; values=b; purge") },
		},
		"a value was added, and rotated with the other": {
			before: func(*scene) {},
			missed: func(s *scene) { s.setSpec(both...); s.settle(); s.ask("one") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, a...)
			s.settle()
			test.before(s)
			s.setLedgerBack(func() { test.missed(s) })
			published := s.key("a") + s.key("b")
			s.ask("undo; rollback")
			s.want("the values", s.key("a")+s.key("b"), published)
		})
	}
}

func TestAnOlderLedgerDoesNotCostTheBackupItsHistory(t *testing.T) {
	for _, rotations := range []int{2, 3} {
		t.Run(fmt.Sprint(rotations, " rotations"), func(t *testing.T) {
			s := newBackedUpScene(t, password)
			s.settle()
			olderLedger := s.objects[ledgerRef]
			var former string
			for i := range rotations {
				former = s.key("password")
				s.request(fmt.Sprint("request-", i))
				s.settle()
			}

			s.objects[ledgerRef] = olderLedger
			s.restart()
			known := s.backup
			s.backup = plan.Backup{Wait: storeIsAway}
			s.settle()
			s.backup = known
			s.want("the status", s.settle(), "Publish => Ready")
			s.request("undo; rollback")
			s.settle()
			s.want("the value after a rollback", s.key("password"), former)
		})
	}
}

func TestAnOlderLedgerDoesNotBringBackASyncedSecret(t *testing.T) {
	for name, meanwhile := range map[string]func(*synced){
		"nothing":                  func(*synced) {},
		"a sync has become due":    func(s *synced) { s.due = "next" },
		"the value has a new name": func(s *synced) { s.generated = []string{"password2"} },
		"the target of a merge has been made again": func(s *synced) {
			s.policy.Merge = true
			s.setKey(secretRef, "theirs", "their content")
		},
	} {
		for remedy, keepsValue := range map[string]bool{"accept; rollback": true, "replace": false} {
			t.Run(name+", "+remedy, func(t *testing.T) {
				s := newSynced(t, "password")
				s.sync()
				olderLedger, olderValue := cloneObject(s.objects[ledgerRef]), s.key("password")
				s.request("leak; purge")
				s.sync()

				s.put(olderLedger)
				s.remove(secretRef)
				s.restart()
				meanwhile(s)
				keys := s.keys()
				s.sync()
				s.want("the decision", s.sync(), "Preserve => ValueLost")
				s.want("the keys", s.keys(), keys)

				s.request(remedy)
				s.sync()
				s.want("the decision after the remedy", s.sync(), "Publish => Ready")
				if got := s.key(s.generated[0]) == olderValue; got != keepsValue {
					t.Errorf("that the older value is published is %v, want %v", got, keepsValue)
				}
			})
		}
	}
}

func TestARequestFromBeforeALedgerWasRebuiltIsNoSignOfAnOlderOne(t *testing.T) {
	s := newSynced(t, "password")
	s.sync()
	s.request("one")
	s.sync()
	current, answered := s.key("password"), s.past.Honoured
	// An ExternalSecret goes on showing its last answer after the request has been removed.
	s.options = append(s.options, func(recipe *plan.Recipe) { recipe.Past.Answered, recipe.Past.Honoured = answered, answered })
	s.request()
	s.remove(ledgerRef)
	s.restart()
	s.sync()

	s.remove(secretRef)
	s.sync()
	s.want("the value", s.key("password"), current)
}

func TestAnObjectThatIsOlderThanItsSecretKeepsTheValue(t *testing.T) {
	s := newScene(t, password, retained)
	s.settle()
	s.ask("one")
	restored := s.past
	s.ask("two")
	current := s.key("password")

	restored.Revisions = nil
	s.past = restored
	s.request("one")
	s.remove(ledgerRef)
	s.restart()
	s.want("the status", s.settle(), "Publish => Ready")
	s.want("the value", s.key("password"), current)
}

func TestALoginInAnOlderSecretCanBeAcceptedOrReplaced(t *testing.T) {
	onBothKinds(t, func(t *testing.T, takesTurns bool) {
		for _, ledgerIsGone := range []bool{false, true} {
			for remedy, keepsPassword := range map[string]bool{"accept; rollback": true, "replace": false} {
				s := withFirstLogin(t, takesTurns)
				olderLedger := cloneObject(s.objects[ledgerRef])
				s.request("one")
				s.run()
				s.endPods()
				s.run()
				olderSecret, older := cloneObject(s.objects[secretRef]), s.published()
				s.request("two")
				s.run()

				s.put(olderSecret)
				s.put(olderLedger)
				if ledgerIsGone {
					s.remove(ledgerRef)
				}
				s.crash()
				if status := s.run(); !strings.HasPrefix(status, "ValueLost") {
					t.Fatalf("with an older Secret: %s", status)
				}
				s.request(remedy)
				status := s.run()
				works, isOlder := s.server.accepts(s.published()), s.published().password == older.password
				if !strings.HasPrefix(status, "Ready") || !works || isOlder != keepsPassword {
					t.Errorf("after %q (no ledger: %v): %s, the login works: %v, and is the older one: %v", remedy, ledgerIsGone, status, works, isOlder)
				}
			}
		}
	})
}
