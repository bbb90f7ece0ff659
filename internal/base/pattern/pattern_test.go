package pattern_test

import (
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"keyward.dev/keyward/internal/base/pattern"
)

func TestListsMatchWholeNames(t *testing.T) {
	for _, test := range []struct {
		text, matches, misses string
		faults, doubts        int
	}{
		{text: ".*", matches: "a team-a"},
		{text: "", misses: "a"},
		{text: " ,, ", misses: "a"},
		{text: "team-.*,\n  ci-[0-9]+ ,", matches: "team-a ci-12", misses: "my-team-a ci-1x"},
		{text: "dev|prod", matches: "dev prod", misses: "devops preprod"},
		{text: "^dev$", matches: "dev", misses: "devops"},
		{text: "team-*", matches: "team", misses: "team-a", doubts: 1},
		{text: "a b", misses: "a b", doubts: 1},
		{text: "a{1,3}, ok", matches: "ok", misses: "a", doubts: 2},
		{text: "x)|(.*, (?!kube).*, *, ok", matches: "ok", misses: "x a", faults: 3},
		{text: strings.Repeat("(a{1000}){1}|", 200), misses: "a", faults: 1},
	} {
		list := pattern.Parse(test.text, pattern.Syntax{})
		if len(list.Faults) != test.faults || len(list.Doubts) != test.doubts {
			t.Errorf("%.40q: faults %v, doubts %v", test.text, list.Faults, list.Doubts)
		}
		for want, names := range map[bool]string{true: test.matches, false: test.misses} {
			for name := range strings.FieldsSeq(names) {
				if got, err := list.Match(name); got != want || err != nil {
					t.Errorf("%.40q on %s: want %v", test.text, name, want)
				}
			}
		}
	}
}

func TestSelectors(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, " \n": true, "tier in (gold),\n !frozen, ": true, "tier!=gold": false, "other notin (a)": true,
		",": false, "tier in (": false, "tier=gold\x00,absent": false,
	} {
		if selector, _ := pattern.ParseSelector(text); selector.Matches(labels.Set{"tier": "gold"}) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

// No text can make an item match more than its own expression does, in whole.
func FuzzParse(f *testing.F) {
	f.Add("dev|prod, a.*", "devops")
	f.Add(`\Qa, x)|(y`, "a")
	f.Fuzz(func(t *testing.T, text, name string) {
		for _, item := range pattern.Parse(text, pattern.Syntax{}).Items {
			model := regexp.MustCompile(item.Text)
			model.Longest()
			at := model.FindStringIndex(name)
			if got, _ := item.Match(name); got != (at != nil && at[0] == 0 && at[1] == len(name)) {
				t.Errorf("%q on %q: got %v", item.Text, name, got)
			}
		}
	})
}

func FuzzParseSelector(f *testing.F) {
	f.Add("a in (b), !c,")
	f.Fuzz(func(t *testing.T, text string) {
		selector, err := pattern.ParseSelector(text)
		if err != nil && selector.Matches(labels.Set{}) || err == nil && selector.Empty() && strings.TrimSpace(text) != "" {
			t.Errorf("%q matches more than it says: %v", text, err)
		}
	})
}
