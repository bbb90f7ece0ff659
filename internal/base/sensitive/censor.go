package sensitive

import (
	"encoding/base64"
	"encoding/hex"
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// maxCensored is more than a message can show, and bounds the search.
const maxCensored = 1000

var (
	term = regexp.MustCompile(`\S+`)
	// prose matches a word, a name such as example.test/team, or a small number.
	prose = regexp.MustCompile(`^(?:[A-Z]?[a-z]{1,20}(?:[-./_'][a-z]{1,20}){0,5}|[A-Z]{1,3}|[0-9]{1,3})$`)
	// spelledOut matches a row of very short terms, which can be a value letter by letter.
	spelledOut = regexp.MustCompile(`(?:^|\s)(?:\S{1,2},?\s+){4,}`)
	// encoded matches a run of text that may be base64 or hex.
	encoded = regexp.MustCompile(`[-+/_0-9A-Za-z]{6,}`)
)

// Censor makes text from a server that has seen values safe to show. The server may
// quote any part of a value, decode it or hash it, so looking for the values is not
// enough. A term is kept only if it is in public, or if it looks like prose and none
// of its words occurs in a value.
func Censor(text string, public []string, values ...Data) string {
	if len(text) > maxCensored {
		text = text[:maxCensored] + " ..."
	}
	text = spelledOut.ReplaceAllString(text+" ", " "+Redacted+" ")
	text = strings.TrimSuffix(text, " ")
	forms := readableForms(values)
	held := partsIn(text, forms)
	return term.ReplaceAllStringFunc(text, func(whole string) string {
		core := strings.TrimRight(strings.TrimLeft(whole, `"'([`+"`"), `"')].,:;`+"`")
		quoted := !strings.HasPrefix(whole, core)
		if core == "" || strings.Trim(Redacted, "[]") == core || slices.Contains(public, core) {
			return whole
		}
		if prose.MatchString(core) && !sharesWord(core, quoted, forms) && !holdsAny(whole, held) {
			return whole
		}
		return Redacted
	})
}

// partsIn returns the lines and words of values that text contains, even joined to other letters. forms is from readableForms.
func partsIn(text, forms string) (held []string) {
	text = strings.ToLower(text)
	for _, parts := range []iter.Seq[string]{strings.Lines(forms), strings.FieldsFuncSeq(forms, isSeparator)} {
		for part := range parts {
			if part = strings.TrimSpace(part); len(part) >= minScrubbed && strings.Contains(text, part) && !slices.Contains(held, part) {
				held = append(held, part)
			}
		}
	}
	return held
}

func holdsAny(text string, parts []string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// readableForms returns each value as it is and as a server might decode it, in lower case.
func readableForms(values []Data) string {
	var forms strings.Builder
	add := func(form string) { forms.WriteString(strings.ToLower(form) + "\n") }
	for _, data := range values {
		for _, v := range data {
			plain := string(v.Reveal())
			add(plain)
			if unescaped, err := url.QueryUnescape(plain); err == nil && unescaped != plain {
				add(unescaped)
			}
			for _, run := range encoded.FindAllString(plain, -1) {
				for _, decode := range []func(string) ([]byte, error){base64.RawStdEncoding.DecodeString, base64.RawURLEncoding.DecodeString, hex.DecodeString} {
					if decoded, err := decode(run); err == nil {
						add(string(decoded))
					}
				}
			}
		}
	}
	return forms.String()
}

// sharesWord reports whether a word of text occurs in forms. A short word occurs in
// any long value by chance, so it counts only if it is quoted or stands alone there.
func sharesWord(text string, quoted bool, forms string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), isSeparator) {
		if quoted || len(word) >= minScrubbed {
			if strings.Contains(forms, word) {
				return true
			}
		} else if standsAlone(word, forms) {
			return true
		}
	}
	return false
}

func standsAlone(word, forms string) bool {
	for other := range strings.FieldsFuncSeq(forms, isSeparator) {
		if other == word {
			return true
		}
	}
	return false
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
