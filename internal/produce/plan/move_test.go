package plan_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
)

var (
	formerOwner     = owner.Owner("shop", "old")
	formerSecretRef = kube.SecretRef("shop", "old")
	formerLedgerRef = ledger.Ref(formerOwner)
	moved           = movedAs(plan.Move{})
)

func movedAs(move plan.Move) option {
	move.From = formerOwner
	return func(recipe *plan.Recipe) { recipe.Move = &move }
}

// putFormer gives the scene the Secret and the ledger of another, as those of the former owner.
func (s *scene) putFormer(former *scene) {
	for from, to := range map[kube.Ref]kube.Ref{secretRef: formerSecretRef, ledgerRef: formerLedgerRef} {
		object := cloneObject(former.objects[from])
		mark := owned.Produced.Read(&object.Meta)
		mark.Owner = formerOwner
		object.Ref = to
		object.Annotations[string(owned.Produced)] = must(mark.Encode(to))
		if present := s.objects[to]; present != nil && to == formerLedgerRef {
			object.Annotations[ledger.MovedToAnnotation] = present.Annotations[ledger.MovedToAnnotation]
		}
		s.put(object)
	}
}

// newMove returns a former owner that has settled, and a new one that has yet to have a decision.
func newMove(t *testing.T, spec ...option) (former, s *scene) {
	former = newScene(t, spec...)
	former.settle()
	former.requested("once")
	s = newScene(t, append(spec, moved)...)
	s.now = former.now.Add(time.Minute)
	s.putFormer(former)
	return former, s
}

func TestAMoveCarriesEverything(t *testing.T) {
	former, s := newMove(t, daily, previous, ca, leaf, bundle, withKey("hash", "{{ bcrypt .password }}"))
	s.request("once")
	s.want("the last decision", s.settle(), "Publish => Ready")
	if !s.objects[secretRef].Data.Equal(former.objects[secretRef].Data) {
		t.Error("the Secrets differ")
	}
	s.want("the schedule", s.entry("password").Current.Since.String(), former.now.String())
	before := s.key("old")
	s.requested("undo; values=password; rollback")
	s.want("the value after a rollback", s.key("password"), before)
}

func TestAMoveWithARename(t *testing.T) {
	former, s := newMove(t, password)
	s.want("with a hint", s.edited(named("db", "password"), moved), "Publish: claim, create ledger, create Secret (Moved, Renamed) => Ready")
	s.want("the value", s.key("db"), former.key("password"))

	_, s = newMove(t, password)
	s.want("with none", s.edited(named("db", ""), moved), "Publish: claim, create ledger, create Secret (Moved, Generated, ValueReplaced) => Ready")

	former, s = newMove(t, password)
	s.edited(named("db", "password"))
	s.edited(named("db", "password"), moved)
	s.want("the value when the move comes last", s.key("db"), former.key("password"))
}

func TestAMoveCanBeAddedAfterwards(t *testing.T) {
	former, s := newMove(t, password, pin)
	s.edited(password, pin)
	s.requested("new pin; values=pin")
	rotated := s.key("pin")
	s.want("the hint", s.edited(password, pin, moved), "Publish: claim, patch ledger, patch Secret (SetAside, Moved, HintTooLate) => Ready")
	s.want("the value", s.key("password"), former.key("password"))
	s.want("the rotated value", s.key("pin"), rotated)
}

func TestAMoveActsOnce(t *testing.T) {
	former, s := newMove(t, password)
	s.settle()
	s.requested("leak; purge")
	purged := s.key("password")

	former.requested("again")
	s.putFormer(former)
	s.want("after the former owner has rotated", s.settle(), "Publish => Ready but Doubtful")
	s.want("the value", s.key("password"), purged)

	s.remove(ledgerRef)
	s.restart()
	s.settle()
	s.settle()
	s.want("the value after the ledger was rebuilt", s.key("password"), purged)

	again := newScene(t, password, moved)
	again.instance.UID = "second"
	again.objects[formerLedgerRef] = s.objects[formerLedgerRef]
	again.expect("Publish: create ledger, create Secret (HintUnmatched, Generated) => Ready but Doubtful")
}

func TestWhatAMoveFinds(t *testing.T) {
	nothing := func(s *scene) { s.remove(formerSecretRef, formerLedgerRef) }
	asItIs := func(*scene) {}
	claimedBy := func(claim string) func(*scene) {
		return func(s *scene) {
			s.edit(formerLedgerRef, func(object *kube.Object) { object.Annotations[ledger.MovedToAnnotation] = claim })
		}
	}
	const generates = "Publish: create ledger, create Secret (HintUnmatched, Generated) => Ready but Doubtful"
	tests := map[string]struct {
		move    plan.Move
		arrange func(*scene)
		want    string
	}{
		"a new cluster":                {plan.Move{}, nothing, generates},
		"no such namespace":            {plan.Move{NoNamespace: true}, asItIs, generates},
		"a typo":                       {plan.Move{Lookalikes: []string{"olde"}}, nothing, "Preserve => SourceMissing"},
		"an owner with no values yet":  {plan.Move{Exists: true}, nothing, "Preserve => SourceMissing"},
		"no consent":                   {plan.Move{Refusal: problem.Wait(problem.NoConsent, "no")}, asItIs, "Preserve => NoConsent"},
		"a swap":                       {plan.Move{Exists: true, Earlier: &owner}, asItIs, "Preserve => InvalidSpec"},
		"a chain that is under way":    {plan.Move{Exists: true, Earlier: new(owner.Owner("shop", "older"))}, asItIs, "Preserve => SourceMissing"},
		"another object was first":     {plan.Move{}, claimedBy("shop/other uid"), "Preserve => Conflict"},
		"a crash after the claim":      {plan.Move{}, claimedBy("shop/db first"), "Publish: create ledger, create Secret (Moved) => Ready"},
		"a Secret without its ledger":  {plan.Move{}, func(s *scene) { s.remove(formerLedgerRef) }, "Preserve => ValueLost"},
		"a ledger without its Secret":  {plan.Move{}, func(s *scene) { s.remove(formerSecretRef) }, "Publish: claim, create ledger, create Secret (Moved) => Ready"},
		"a recovery":                   {plan.Move{}, func(s *scene) { s.adjust = recovering }, "Preserve => Recovering"},
		"a damaged ledger":             {plan.Move{}, func(s *scene) { s.setKey(formerLedgerRef, "checksum", "0") }, "Preserve => LedgerDamaged"},
		"a ledger that cannot be read": {plan.Move{}, failingRead(formerLedgerRef), "Preserve => APIError"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			_, s := newMove(t, password)
			test.arrange(s)
			s.setSpec(password, movedAs(test.move))
			s.expect(test.want)
		})
	}
}

var errRead = errors.New("the API server is away")

func failingRead(ref kube.Ref) func(*scene) {
	return func(s *scene) {
		s.adjust = func(snapshot *plan.Snapshot) {
			snapshot.Answers.Objects[ref] = plan.Answer[*kube.Object]{Err: errRead}
		}
	}
}

func TestARefusedMoveHoldsUpNoRotation(t *testing.T) {
	s := newScene(t, daily)
	s.settle()
	s.setSpec(daily, movedAs(plan.Move{Refusal: problem.Wait(problem.NoConsent, "no")}))
	s.wait(day)
	if got := s.step(); !strings.HasSuffix(got, "(Rotated) => NoConsent") {
		t.Errorf("the decision is: %s", got)
	}
}

func TestALateMoveWithARenameUndoesNoRotation(t *testing.T) {
	for _, request := range []string{"again", "leak; purge"} {
		_, s := newMove(t, password)
		s.edited(named("db", "password"))
		s.requested(request)
		rotated := s.key("db")
		if got := s.edited(named("db", "password"), moved); !strings.Contains(got, "HintTooLate") {
			t.Errorf("after %q the hint gave no warning: %s", request, got)
		}
		s.want("the value after "+request, s.key("db"), rotated)
	}
}

func TestAMoveThatWasRevertedIsMadeAgainOnceReleased(t *testing.T) {
	former, s := newMove(t, password)
	s.settle()
	former.requested("again")
	s.putFormer(former)
	if caveat := s.decide().Outcome.Caveat; caveat == nil || !strings.Contains(caveat.Message, "reverted") {
		t.Errorf("the warning is: %v", caveat)
	}

	again := newScene(t, password, moved)
	again.instance.UID = "second"
	again.now = former.now
	again.putFormer(former)
	again.settle()
	again.want("the value", again.key("password"), former.key("password"))
}
