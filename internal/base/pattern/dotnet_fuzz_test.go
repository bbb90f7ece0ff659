package pattern_test

import (
	"errors"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/pattern"
)

// FuzzDotNet is for the syntax that backtracks, in which each match must end within its budget.
func FuzzDotNet(f *testing.F) {
	for _, seed := range []string{"(?!kube-).*", "(a+)+b", `(?<n>a)\k<n>`, "(?i)TEAM-[a-c]{2}", "(a{30}){30}", "a)|(b", "(?x) a # b", `\p{L}+`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		list := pattern.Parse(text, pattern.Syntax{DotNet: true})
		for _, name := range []string{"team-ab", strings.Repeat("a", 63)} {
			if matched, err := list.Match(name); err != nil && (matched || !errors.Is(err, pattern.ErrTooMuchWork)) {
				t.Errorf("%q on %q: got %v, %v", text, name, matched, err)
			}
		}
	})
}
