package plan_test

import (
	"fmt"
	"testing"
	"time"

	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

func TestAnOlderLedgerDoesNotEndAnOverlap(t *testing.T) {
	for name, requests := range map[string][]string{
		"a rotation":               {""},
		"two rotations":            {"", ""},
		"a rollback to its value":  {"", "; rollback"},
		"a rotation after a purge": {"; purge", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, daily, url, previous)
			s.settle()
			var current, former string
			s.setLedgerBack(func() {
				for i, options := range requests {
					s.ask(fmt.Sprint("request-", i, options))
				}
				current, former = s.key("url"), s.key("old")
			})
			s.want("the current value", s.key("url"), current)
			s.want("the former value", s.key("old"), former)

			s.wait(2 * time.Hour)
			s.settle()
			s.want("the former value after the overlap", "db://"+s.key("old"), current)

			s.ask("undo; rollback")
			s.want("the value after a rollback", s.key("url"), "db://"+former)
		})
	}
}

// setLedgerBack runs meanwhile, and then restarts with the ledger from before it.
func (s *scene) setLedgerBack(meanwhile func()) {
	older := cloneObject(s.objects[ledgerRef])
	meanwhile()
	s.put(older)
	s.restart()
	s.settle()
}

// ask makes a request, and lets it be answered.
func (s *scene) ask(request string) {
	s.request(request)
	s.settle()
}

func TestAnOverlapGoesOnIfOnlyTheOlderLedgerHasTheFormerValue(t *testing.T) {
	signingKey := func(name plan.Named) option {
		return withValue(&plan.Generated{Named: name, Generator: value.KeyPair{Key: ecdsa, Format: value.PKCS8}, Rotation: plan.Rotation{KeepPrevious: time.Hour}})
	}
	for name, options := range map[string][]option{
		"a public key":    {signingKey("key"), withKey("old", `{{ (previous "key").publicKey }}`)},
		"two in one text": {signingKey("a"), signingKey("b"), withKey("old", `{{ (previous "a").publicKey }}{{ (previous "b").publicKey }}`)},
		"a hash":          {daily, withKey("old", `{{ previous "password" | sha256sum }}`)},
		"a slow hash":     {daily, withKey("old", `{{ previous "password" | bcrypt }}`)},
	} {
		for _, age := range []time.Duration{0, 2 * time.Hour} {
			t.Run(fmt.Sprint(name, " after ", age), func(t *testing.T) {
				s := newScene(t, options...)
				s.settle()
				var published string
				s.setLedgerBack(func() {
					s.ask("one")
					s.wait(age)
					s.settle()
					published = s.key("old")
				})
				s.want("the key with the former value", s.key("old"), published)
			})
		}
	}
}

func TestAnOverlapInAnOlderLedgerIsNotTakenForALaterOne(t *testing.T) {
	s := newScene(t, daily, previous)
	s.settle()
	first := s.key("password")
	s.ask("one")
	s.setLedgerBack(func() {
		s.wait(3 * time.Hour)
		s.ask("back; rollback")
		s.ask("forth; rollback")
	})
	s.want("the former value", s.key("old"), first)
}

func TestAnOlderLedgerDoesNotBringBackAnOverlapThatHasEnded(t *testing.T) {
	s := newScene(t, untilRolledOut, previous)
	s.settle()
	first := s.key("password")
	s.ask("one")
	s.want("during the overlap", s.key("old"), first)
	s.setLedgerBack(func() {
		finishRollout(s)
		s.settle()
		s.wait(2 * time.Minute)
		s.settle()
	})
	s.want("after the overlap", s.key("old"), s.key("password"))
}

func TestARollbackAfterAnOlderLedgerGivesThatRevisionOrIsRefused(t *testing.T) {
	const current = 4
	for _, test := range []struct {
		// age is how old the last rotation is. The Secret has the former value for an hour.
		age     time.Duration
		request string
		want    int
	}{
		{0, "rollback", 3},
		{0, "rollback=3", 3},
		{0, "rollback=2", current},
		{0, "rollback=1", 1},
		{2 * time.Hour, "rollback", current},
		{2 * time.Hour, "rollback=2", current},
		{2 * time.Hour, "rollback=1", 1},
	} {
		t.Run(fmt.Sprint(test.request, " after ", test.age), func(t *testing.T) {
			s := newScene(t, daily, previous)
			s.settle()
			revisionOf := map[string]int{s.key("password"): 1}
			s.setLedgerBack(func() {
				for revision := 2; revision <= current; revision++ {
					s.ask(fmt.Sprint("to-", revision))
					revisionOf[s.key("password")] = revision
				}
				s.wait(test.age)
				s.settle()
			})
			s.want("the revision in status", fmt.Sprint(s.past.Revisions["password"]), fmt.Sprint(current))
			s.ask("undo; " + test.request)
			s.want("the revision of the published value", fmt.Sprint(revisionOf[s.key("password")]), fmt.Sprint(test.want))
		})
	}
}

func TestAnOlderLedgerWithTheCurrentValueDoesNotLowerItsRevision(t *testing.T) {
	s := newScene(t, daily, previous)
	s.settle()
	s.setLedgerBack(func() {
		s.ask("one")
		s.ask("undo; rollback")
		s.wait(2 * time.Hour)
		s.settle()
	})
	s.want("the revision in status", fmt.Sprint(s.past.Revisions["password"]), "3")
}
