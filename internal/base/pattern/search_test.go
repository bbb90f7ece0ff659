package pattern

import (
	"strings"
	"testing"
)

func TestASearchReplacesEachMatch(t *testing.T) {
	for _, test := range []struct{ expression, replacement, name, want string }{
		{"/", ".", "a/b/c", "a.b.c"},
		{`^(\w+)/(?P<last>\w+)$`, "${last}_of_$1", "db/user", "user_of_db"},
		{"^", "APP_", "db", "APP_db"},
		{"x", "y", "db", "db"},
		{"b", "$$1", "db", "d$1"},
	} {
		search, err := NewSearch(test.expression)
		if err != nil {
			t.Fatal(err)
		}
		steps := Steps(10_000)
		if got := search.Replace(test.name, test.replacement, &steps); got != test.want || steps.RanOut() || search.CheckReplacement(test.replacement) != nil {
			t.Errorf("%+v gives %q", test, got)
		}
	}
}

func TestASearchIsBounded(t *testing.T) {
	for _, expression := range []string{"(", `(a{30}){30}`, `\pL{100}`, `(?i)[a-\x{10000}]`} {
		if _, err := NewSearch(expression); err == nil {
			t.Errorf("%s was accepted", expression)
		}
	}
	search, _ := NewSearch("(a)")
	if search.CheckReplacement("$1_x") == nil || search.CheckReplacement("${2}") == nil {
		t.Error("a group that does not exist was accepted")
	}
	steps := Steps(10_000)
	search.Replace(strings.Repeat("a", 1000), "b", &steps)
	if !steps.RanOut() || search.Match("a", &steps) {
		t.Errorf("%d steps are left", steps)
	}
}
