package plan

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
)

func TestARefusedPatchIsNotQuoted(t *testing.T) {
	const patched = `{"spec": {"template": "typed-by-hand, strict decoding error: unknown field \"typed-by-hand\""}}`
	for _, test := range []struct {
		kind         kube.Kind
		detail, want string
	}{
		{"ManagedSecret", `strict decoding error: unknown field "spec.templat"`, `unknown field "spec.templat"`},
		{kube.Secret, `strict decoding error: unknown field "strngData", unknown field "typ"`, `unknown field "strngData", unknown field "typ"`},
		{"SecretStore", "cannot unmarshal typed-by-hand", "at patch"},
	} {
		refusal := apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{field.Invalid(field.NewPath("patch"), patched, test.detail)})
		if got := explain(kube.Ref{Kind: test.kind}, refusal).Error(); !strings.Contains(got, test.want) || strings.Contains(got, "typed-by-hand") {
			t.Errorf("for a %s, got %s", test.kind, got)
		}
	}
}

func TestARenamedValueIsLostOnlyIfNoLedgerKeepsIt(t *testing.T) {
	version := func(content string) ledger.Version {
		return ledger.Version{Parts: sensitive.Data{"": sensitive.FromString(content)}}
	}
	for name, test := range map[string]struct {
		after        ledger.Entry
		ofOld, ofNew Action
	}{
		"renamed":             {ledger.Entry{Current: version("first")}, "", Keep},
		"renamed and rotated": {ledger.Entry{Current: version("second"), History: []ledger.Version{version("first")}}, "", Rotate},
		"renamed and purged":  {ledger.Entry{Current: version("second")}, Lose, Generate},
	} {
		l := ledgerChange{
			before: &ledger.Ledger{Entries: map[string]*ledger.Entry{"old": {Current: version("first")}}},
			after:  &ledger.Ledger{Entries: map[string]*ledger.Entry{"new": &test.after}},
		}
		c, all := &comparison{}, []ledgerChange{l}
		if ofOld, ofNew := c.valueChange(l, "old", all), c.valueChange(l, "new", all); ofOld.Action != test.ofOld || ofNew.Action != test.ofNew {
			t.Errorf("%s: got %+v and %+v", name, ofOld, ofNew)
		}
	}
}

func TestARotationThatWaitsForAStagedOneIsShownOnce(t *testing.T) {
	withRoot := func(isQueued bool) *ledger.Ledger {
		root := ledger.Version{Staging: ledger.Staging{Stage: ledger.Publishing, Queued: isQueued}}
		return &ledger.Ledger{Entries: map[string]*ledger.Entry{"ca": {Current: root}}}
	}
	for wasQueued, want := range map[bool]Action{false: Rotate, true: ""} {
		l := ledgerChange{before: withRoot(wasQueued), after: withRoot(true)}
		if got := (&comparison{}).valueChange(l, "ca", []ledgerChange{l}); got.Action != want {
			t.Errorf("if it was queued before (%t): got %+v, want %q", wasQueued, got, want)
		}
	}
}
