package sensitive_test

import (
	"strings"
	"testing"
	"unicode"

	"keyward.dev/keyward/internal/base/sensitive"
)

// FuzzServerText puts a value among any other text, as a server's refusal may.
func FuzzServerText(f *testing.F) {
	f.Add("the key ", "hunter2", " is refused")
	f.Add(`got "`, "correct horse", `".`)
	f.Add("", "pass\"word\n", "")
	f.Add("x", "lowercase", "y")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		// A shorter value is left in on purpose, and one that overlaps the word in its place is there by chance.
		placeholder := sensitive.Redacted
		if len(value) < 4 || strings.ContainsAny(value, "[]") || strings.Contains(placeholder, value) {
			return
		}
		data := sensitive.Data{"key": sensitive.FromString(value)}
		if scrubbed := data.Scrub(before + value + after); strings.Contains(scrubbed, value) {
			t.Errorf("%q is left in %q", value, scrubbed)
		}
		if strings.ContainsAny(value, " \t\n\f\r") {
			// Its words are looked for one by one, so they must be words of the text too.
			before, after = before+" ", " "+after
		}
		censored := strings.ReplaceAll(sensitive.Censor(before+value+after, nil, data), "redacted", "[]")
		if strings.ContainsFunc(value, unicode.IsLetter) && strings.Contains(censored, value) {
			t.Errorf("%q is left in %q", value, censored)
		}
	})
}
