package sensitive

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Shorter values occur in ordinary words, where blanking them would garble the
// text and point at the value.
const minScrubbed = 4

// Scrub blanks each of d's values, plain, quoted or in base64, in text that
// came from elsewhere, such as the refusal of an admission webhook.
func (d Data) Scrub(text string) string {
	// Longest first: blanking a password inside a URL would hide the URL from us.
	values := slices.SortedFunc(maps.Values(d), func(a, b Value) int { return cmp.Compare(b.Len(), a.Len()) })
	for _, v := range values {
		if v.Len() < minScrubbed {
			continue
		}
		plain := string(v.Reveal())
		quoted := strconv.Quote(plain)
		for _, form := range []string{base64.StdEncoding.EncodeToString(v.Reveal()), quoted[1 : len(quoted)-1], plain} {
			text = strings.ReplaceAll(text, form, Redacted)
		}
	}
	return text
}
