package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

var protectedKey = withValue(&plan.Generated{Named: "dek", Generator: value.UUID{}, Protected: true})

func (s *scene) storedLedger() *ledger.Ledger { return must(ledger.Decode(s.objects[ledgerRef].Data)) }

// origins describes each revision of a value that the ledger knows of, the oldest first.
func (s *scene) origins(name string) string {
	describe := func(origin ledger.Origin, fate ledger.Fate) string {
		return strings.Join(strings.Fields(fmt.Sprint(origin.Cause, " ", origin.Reason, " ", fate)), " ")
	}
	var all []string
	content := s.storedLedger()
	for _, record := range content.Forgotten {
		if record.Value == name {
			all = append(all, describe(record.Origin, record.Fate))
		}
	}
	if entry := content.Entries[name]; entry != nil {
		versions := entry.Versions()
		for i := range versions {
			all = append(all, describe(versions[len(versions)-1-i].Origin, ""))
		}
	}
	return strings.Join(all, ", ")
}

func TestOnlyARequestThatNamesAProtectedValueChangesIt(t *testing.T) {
	for requests, want := range map[string]string{
		"a":                        "created, request",
		"a; purge":                 "created, request",
		"a; force":                 "created, request",
		"a; rollback":              "created, request",
		"a; rollback=1":            "created, request",
		"a; values=dek":            "created, request, request",
		"a; values=dek; purge":     "created purged, request purged, purge",
		"a; values=dek; rollback":  "created, request, rollback",
		"a; values=dek | b; purge": "created, request, request",
	} {
		t.Run(requests, func(t *testing.T) {
			s := newScene(t, password, protectedKey)
			s.settle()
			s.request("both; values=password,dek")
			s.settle()
			before := s.key("dek")
			s.request(strings.Split(requests, "|")...)
			s.settle()
			s.want("its revisions", s.origins("dek"), want)
			s.want("whether it has changed", fmt.Sprint(s.key("dek") != before), fmt.Sprint(strings.Contains(requests, "dek")))
		})
	}
}

func TestARequestForAllIsRefusedIfAllAreProtected(t *testing.T) {
	s := newScene(t, protectedKey)
	s.settle()
	s.request("a; purge")
	s.settle()
	answer, _ := s.storedLedger().Answered("a")
	s.want("the refusal", answer.Refusal, "every generated value is protected; name the one to change, with --value or values=: dek")
	s.want("its revisions", s.origins("dek"), "created")
}

func TestALostProtectedValueIsNotRegenerated(t *testing.T) {
	s := newScene(t, protectedKey, regenerating)
	s.settle()
	before := s.key("dek")
	s.remove(ledgerRef, secretRef)
	s.settle()
	s.want("the value that the controller still remembers", s.key("dek"), before)
	s.remove(ledgerRef, secretRef)
	s.restart()
	if err := s.decide().Err; err == nil || !strings.Contains(err.Error(), "--value dek") {
		t.Errorf("the error is %v", err)
	}
}

func TestEachRevisionHasItsOrigin(t *testing.T) {
	s := newScene(t, daily, pin)
	s.settle()
	s.wait(2 * day)
	s.settle()
	for _, request := range []string{`a; reason="late; again"; values=password`, "b; rollback; reason = it broke"} {
		s.request(request)
		s.settle()
	}
	s.want("the password", s.origins("password"), "created, schedule, request late; again, rollback it broke")

	s.setSpec(daily)
	s.request("c; reason=in a log; purge")
	s.settle()
	s.want("after a purge", s.origins("password"), "created purged, schedule purged, request late; again purged, rollback it broke purged, purge in a log")
	s.want("a value that had left the spec", s.origins("pin"), "created purged")

	s.remove(ledgerRef)
	s.restart()
	s.settle()
	s.want("after the loss of the ledger", s.origins("password"), "recovered")

	s = newScene(t, ca, leaf)
	s.settle()
	s.wait(80 * day)
	s.settle()
	s.want("a certificate", s.origins("leaf"), "created, renewal")
}
