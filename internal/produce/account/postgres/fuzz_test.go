package postgres

import (
	"regexp"
	"testing"
)

// These are a quoted identifier and an escape string constant, as PostgreSQL's lexer reads them.
var (
	oneIdentifier = regexp.MustCompile(`^"([^"]|"")*"$`)
	oneConstant   = regexp.MustCompile(`^E'([^'\\]|''|\\\\)*'$`)
)

func FuzzQuoting(f *testing.F) {
	for _, seed := range []string{"app", `a"; DROP ROLE b`, `a\'`, `''\`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !oneIdentifier.MatchString(quote(text)) || !oneConstant.MatchString(literal(text)) {
			t.Errorf("%q ends its quotes in %s or %s", text, quote(text), literal(text))
		}
	})
}
