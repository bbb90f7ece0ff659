package glob_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"keyward.dev/keyward/internal/base/glob"
)

// FuzzMatch compares each pattern with a regular expression that says the same.
func FuzzMatch(f *testing.F) {
	f.Add("team-*, ?b\tc", "team-a")
	f.Add("*a*a*b", "aaaaaa")
	f.Add("[a].+", "[a].+")
	f.Fuzz(func(t *testing.T, text, name string) {
		if !utf8.ValidString(text) || len(text) > 1000 || strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
			return
		}
		list := glob.Parse(text)
		want := slices.ContainsFunc(list, func(pattern string) bool {
			model := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
			return regexp.MustCompile("(?s)^" + model + "$").MatchString(name)
		})
		if got := list.Match(name); got != want {
			t.Errorf("%q on %q: got %v", text, name, got)
		}
	})
}
