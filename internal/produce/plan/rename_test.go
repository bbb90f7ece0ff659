package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/produce/value"
)

// named is a value under a key of its own name. from may be empty.
func named(name, from string) option {
	return withValue(&plan.Generated{Named: plan.Named(name), Generator: value.UUID{}, RenamedFrom: from})
}

func (s *scene) entry(name string) *ledger.Entry {
	return must(ledger.Decode(s.objects[ledgerRef].Data)).Entries[name]
}

// edited applies a spec until it has settled, and describes the first decision.
func (s *scene) edited(options ...option) string {
	s.Helper()
	s.wait(time.Minute)
	s.setSpec(options...)
	first := s.step()
	s.settle()
	return first
}

func (s *scene) requested(text string) {
	s.Helper()
	s.wait(time.Minute)
	s.request(text)
	s.settle()
}

func TestARenamedValueKeepsItsHistoryScheduleAndOverlap(t *testing.T) {
	rules := plan.Rotation{Schedule: rotation.Every(day), KeepPrevious: time.Hour}
	s := newScene(t, rotating(rules), previous)
	s.settle()
	first := s.key("password")
	s.requested("once")
	second, due := s.key("password"), s.now.Add(day)

	renamed := withValue(&plan.Generated{Named: "db", Generator: value.UUID{}, Rotation: rules, RenamedFrom: "password"})
	s.restart()
	s.adjust = recovering
	s.want("the rename", s.edited(renamed, withKey("old", `{{ previous "db" }}`)), "Publish: patch ledger, patch Secret (Renamed) => Ready")
	s.want("the value", s.key("db"), second)
	s.want("the overlap", s.key("old"), first)
	s.want("the next rotation", s.decide().Outcome.Values[0].NextRotation.String(), due.String())
	s.adjust = nil
	s.requested("undo; rollback")
	s.want("the value after a rollback", s.key("db"), first)
}

func TestARenameActsOnce(t *testing.T) {
	s := newScene(t, named("a", ""))
	s.settle()
	s.edited(named("b", "a"))
	s.requested("leak; purge")
	purged := s.key("b")

	s.want("using the old name again", s.edited(named("b", "a"), named("a", "")), "Publish: patch ledger, patch Secret (Generated) => Ready")
	s.edited(named("b", "a"))
	s.edited(named("b", ""))
	s.restart()
	s.want("putting the hint back", s.edited(named("b", "a")), "Publish => Ready")
	s.want("the value", s.key("b"), purged)
}

func TestRenamesInTurn(t *testing.T) {
	s := newScene(t, named("a", ""), named("b", ""))
	s.settle()
	a, b := s.key("a"), s.key("b")
	s.edited(named("spare", "a"), named("b", ""))
	s.edited(named("spare", "a"), named("a", "b"))
	s.edited(named("b", "spare"), named("a", "b"))
	s.want("the swapped values", s.key("a")+s.key("b"), b+a)

	s.edited(named("c", "b"), named("a", "b"))
	s.want("reverting a rename", s.edited(named("b", ""), named("a", "b")), "Publish: patch ledger, patch Secret (Renamed) => Ready")
	s.edited(named("c", "b"), named("a", "b"))
	s.want("the value", s.key("c"), a)
}

func TestABadRenameChangesNothing(t *testing.T) {
	tests := map[string]struct {
		spec          []option
		reason, cause string
	}{
		"a typo":                {[]option{named("c", "aa"), named("b", "")}, "SourceMissing", "but has a;"},
		"a swap":                {[]option{named("a", "b"), named("b", "a"), withKey("k", "{{ .b }}")}, "InvalidSpec", "still in the spec"},
		"a chain":               {[]option{named("b", "a"), named("c", "b")}, "InvalidSpec", "still in the spec"},
		"a name that stays":     {[]option{named("a", ""), named("b", ""), named("c", "a")}, "InvalidSpec", "still in the spec"},
		"two that want one":     {[]option{named("b", ""), named("c", "a"), named("d", "a")}, "InvalidSpec", "both have"},
		"a step that is missed": {[]option{named("b", ""), named("d", "c")}, "SourceMissing", "but has a;"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, named("a", ""), named("b", ""))
			s.settle()
			s.want("the edit", s.edited(test.spec...), "Preserve => "+test.reason)
			if err := s.decide().Err; !strings.Contains(err.Error(), test.cause) {
				t.Errorf("the error is %q", err)
			}
		})
	}
}

func TestARenameInANewClusterGeneratesAndWarns(t *testing.T) {
	s := newScene(t, named("b", "a"), named("a", ""))
	s.expect("Publish: create ledger, create Secret (HintUnmatched, Generated) => Ready but Doubtful", "Publish => Ready but Doubtful")
	b := s.key("b")
	s.edited(named("b", "a"))
	s.want("the value, once the other has left", s.key("b"), b)
	s.want("without the hint", s.edited(named("b", "")), "Publish: patch ledger => Ready")
}

func TestARenameCanBeAddedAfterwards(t *testing.T) {
	s := newScene(t, named("a", ""))
	s.settle()
	s.requested("once")
	old := s.key("a")
	s.edited(named("b", ""))
	stopgap := s.key("b")
	s.want("a mistyped hint", s.edited(named("b", "aa")), "Publish: patch ledger (HintUnmatched) => Ready but Doubtful")

	s.want("the hint", s.edited(named("b", "a")), "Publish: patch ledger, patch Secret (Renamed, SetAside) => Ready")
	s.want("the value", s.key("b"), old)
	if history := s.entry("b").History; len(history) != 1 {
		t.Errorf("the value has %d former versions", len(history))
	}
	s.edited(named("b", "b.replaced"))
	s.want("the value that was set aside", s.key("b"), stopgap)
}

func TestALateRenameUndoesNoRotation(t *testing.T) {
	for _, request := range []string{"once", "leak; values=b; purge", "leak; purge"} {
		s := newScene(t, named("a", ""))
		s.settle()
		s.edited(named("b", ""))
		s.requested(request)
		rotated := s.key("b")
		if got := s.edited(named("b", "a")); !strings.Contains(got, "(Hint") {
			t.Errorf("after %q the hint gave no warning: %s", request, got)
		}
		s.want("the value after "+request, s.key("b"), rotated)
	}
}

func TestARenameBesideALossGeneratesNothing(t *testing.T) {
	s := newScene(t, named("a", ""))
	s.settle()
	s.remove(ledgerRef)
	s.restart()
	s.want("the edit", s.edited(named("b", "a")), "Preserve => ValueLost")
}

func TestARenameOverAnOlderLedgerPublishesNoOlderValue(t *testing.T) {
	s := newScene(t, named("a", ""))
	s.settle()
	older := s.objects[ledgerRef]
	s.requested("leak; purge")
	s.put(cloneObject(older))
	s.remove(secretRef)
	s.restart()
	if got := s.edited(named("b", "a")); !strings.HasSuffix(got, "ValueLost") || s.key("b") != "" {
		t.Errorf("the edit gave: %s", got)
	}
}

func TestARenamedCAKeepsWhatItSigned(t *testing.T) {
	spec := func(name, from string) []option {
		return []option{
			withValue(&plan.Generated{Named: plan.Named(name), Generator: caCertificate, RenamedFrom: from}),
			withValue(&plan.Generated{Named: "leaf", Generator: leafCertificate, IssuerValue: name}), bundle,
		}
	}
	s := newScene(t, spec("ca", "")...)
	s.settle()
	roots, signed := s.key("bundle"), s.key("leaf.certificate")
	s.edited(spec("root", "ca")...)
	s.want("the bundle and the leaf", s.key("bundle")+s.key("leaf.certificate"), roots+signed)

	s.edited(spec("other", "")...)
	s.want("a late hint", s.edited(spec("other", "root")...), "Publish: patch ledger, patch Secret (Renamed, SetAside, Renewed) => Ready")
	s.want("the bundle", s.key("bundle"), roots)
	parsed := func(key string) []byte { return []byte(s.key(key)) }
	certificates := slices.Concat(must(value.ParseCertificates(parsed("leaf.certificate"))), must(value.ParseCertificates(parsed("bundle"))))
	if err := certificates[0].CheckSignatureFrom(certificates[len(certificates)-1]); err != nil {
		t.Error(err)
	}
}
