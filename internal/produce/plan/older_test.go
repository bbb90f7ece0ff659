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
		name                     string
		ledgerIsGone, hasOldMark bool
		change                   func(*scene)
	}{
		{name: "a purge", change: func(s *scene) { s.ask("leak; purge") }},
		{name: "a purge, with a mark of the first release", hasOldMark: true, change: func(s *scene) { s.ask("leak; purge") }},
		{name: "a purge, with no ledger", ledgerIsGone: true, change: func(s *scene) { s.ask("leak; purge") }},
		{name: "a rotation on schedule", change: func(s *scene) { s.wait(day); s.settle() }},
	} {
		for _, remedy := range []string{"accept; rollback", "replace"} {
			t.Run(test.name+", "+remedy, func(t *testing.T) {
				s := newScene(t, daily)
				s.settle()
				olderLedger := cloneObject(s.objects[ledgerRef])
				s.ask("one")
				if test.hasOldMark {
					s.dropRevisionsFromMark()
				}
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

func TestAnOlderLedgerKeepsAnUnreadableValueThatHasNotChanged(t *testing.T) {
	onlyHashed := func(recipe *plan.Recipe) { delete(recipe.Template, "b") }
	for request, want := range map[string]string{
		"one; values=a":        "Publish => Ready",
		"one; values=a; purge": "Publish => Ready",
		"one; values=b":        "Preserve => ValueLost",
	} {
		t.Run(request, func(t *testing.T) {
			s := newScene(t, uuid("a", 0), uuid("b", 0), onlyHashed, withKey("hash", "{{ sha256sum .b }}"))
			s.settle()
			var hash string
			s.setLedgerBack(func() {
				s.ask(request)
				hash = s.key("hash")
			})
			s.want("the status", s.settle(), want)
			s.want("the hash", s.key("hash"), hash)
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
	for _, due := range []string{"", "next"} {
		for remedy, keepsValue := range map[string]bool{"accept; rollback": true, "replace": false} {
			t.Run(fmt.Sprintf("%s with %q due", remedy, due), func(t *testing.T) {
				s := newSynced(t, "password")
				s.sync()
				olderLedger, olderValue := cloneObject(s.objects[ledgerRef]), s.key("password")
				s.request("leak; purge")
				s.sync()

				s.put(olderLedger)
				s.remove(secretRef)
				s.restart()
				s.due = due
				s.want("the decision", s.sync(), "Preserve => ValueLost")
				s.want("the keys", s.keys(), "absent")

				s.request(remedy)
				s.sync()
				s.want("the decision after the remedy", s.sync(), "Publish => Ready")
				if got := s.key("password") == olderValue; got != keepsValue {
					t.Errorf("that the older value is published is %v, want %v", got, keepsValue)
				}
			})
		}
	}
}
