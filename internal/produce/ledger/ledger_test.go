package ledger_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

var now = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

func parts(text string) sensitive.Data { return sensitive.Data{"value": sensitive.FromString(text)} }

func full(t testing.TB) (*ledger.Ledger, sensitive.Data) {
	l := ledger.New()
	l.Put("with.dots", ledger.Version{Revision: 1, Since: now, Parts: parts("first")})
	l.Put("with.dots", ledger.Version{Revision: 2, Since: now, Parameters: "password", Parts: parts("second\xff")})
	l.Put("pair", ledger.Version{Revision: 2, Since: now, Parts: sensitive.Data{"privateKey": sensitive.FromString("private"), "publicKey": sensitive.FromString("")}})
	l.Answers = []ledger.Answer{{Token: "once"}}
	l.Salted = sensitive.Data{"0123": sensitive.FromString("hash")}
	l.Verbatim = &ledger.Verbatim{Data: sensitive.Data{strings.Repeat("k", 253): sensitive.FromString("as it was")}, Type: "Opaque"}
	data, err := l.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return l, data
}

func TestRoundTrip(t *testing.T) {
	want, data := full(t)
	for key := range data {
		if faults := validation.IsConfigMapKey(key); len(faults) > 0 {
			t.Errorf("key %q: %v", key, faults)
		}
	}
	data["r9.value.left-by-an-apply"] = sensitive.FromString("ignored")
	got, err := ledger.Decode(data)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestAnyDamageIsFound(t *testing.T) {
	_, good := full(t)
	for key, content := range good {
		damaged := maps.Clone(good)
		damaged[key] = sensitive.FromString(string(content.Reveal()) + " ")
		if _, err := ledger.Decode(damaged); err == nil {
			t.Errorf("an edit of %s went unnoticed", key)
		}
		delete(damaged, key)
		if _, err := ledger.Decode(damaged); err == nil {
			t.Errorf("the loss of %s went unnoticed", key)
		}
	}
	good["index.json"] = sensitive.FromString(`{"format":2}`)
	if _, err := ledger.Decode(good); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("a later format gave %v", err)
	}
}

func TestRetiredValuesAreBounded(t *testing.T) {
	l := ledger.New()
	for i := range 40 {
		name := fmt.Sprint("v", i)
		l.Put(name, ledger.Version{Parts: parts("x")})
		l.Retire(sets.New(name), now.Add(time.Duration(i)*time.Minute))
	}
	if len(l.Entries) != 17 || l.Entries["v23"] == nil || l.Entries["v22"] != nil {
		t.Errorf("kept %d values", len(l.Entries))
	}
}

func TestLongNamesGetValidDistinctLedgers(t *testing.T) {
	api, seen := owned.API{Kind: "ManagedSecret"}, sets.New[string]()
	for _, name := range []string{"db", strings.Repeat("a", 253), strings.Repeat("a", 252) + "b", strings.Repeat("a.", 126) + "a", "b" + strings.Repeat("a.", 125) + "a"} {
		got := ledger.Ref(api.Owner("ns", name)).Name
		if faults := validation.IsDNS1123Subdomain(got); len(faults) > 0 || seen.Has(got) {
			t.Errorf("%s: %v", got, faults)
		}
		seen.Insert(got)
	}
}

func TestHistoryAndAnswersAreBounded(t *testing.T) {
	l := ledger.New()
	l.Answer(ledger.Answer{Token: "in git"}, nil)
	for i := range int64(300) {
		l.Put("v", ledger.Version{Revision: i + 1, Parts: parts("x")})
		l.Answer(ledger.Answer{Token: fmt.Sprint(i)}, func(token string) bool { return token == "in git" })
	}
	_, standing := l.Answered("in git")
	_, oldest := l.Entries["v"].At(290)
	_, beyond := l.Entries["v"].At(289)
	if !standing || len(l.Answers) != 256 || !oldest || beyond {
		t.Errorf("standing token %v, %d answers, revision 290 %v, revision 289 %v", standing, len(l.Answers), oldest, beyond)
	}
	for l.Shrink() {
	}
	if len(l.Entries["v"].History) != 1 {
		t.Errorf("shrunk to %d former versions, want the last one", len(l.Entries["v"].History))
	}
}

func TestPartsCanHaveAnyNamesAndAValueCanHaveNone(t *testing.T) {
	odd := sensitive.Data{}
	for _, name := range []string{"plain", "tls.crt", "", "a/b é", "--none", strings.Repeat("k", 253)} {
		odd[name] = sensitive.FromString("of " + name)
	}
	l := ledger.New()
	l.Put("odd", ledger.Version{Revision: 1, Since: now, Parts: odd})
	l.Put("empty", ledger.Version{Revision: 1, Since: now})
	data, err := l.Encode()
	if err != nil {
		t.Fatal(err)
	}
	for key := range data {
		if faults := validation.IsConfigMapKey(key); len(faults) > 0 {
			t.Errorf("key %q: %v", key, faults)
		}
	}
	got, err := ledger.Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	if !got.Entries["odd"].Current.Parts.Equal(odd) || len(got.Entries["empty"].Current.Parts) != 0 || data["r1.plain.odd"].Len() == 0 {
		t.Errorf("got %v from the keys %v", got.Entries["odd"].Current.Parts, sets.List(sets.KeySet(data)))
	}
}
