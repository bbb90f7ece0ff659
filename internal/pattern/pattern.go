// Package pattern reads the lists of regular expressions, and the selectors, by
// which annotations choose namespaces.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/labels"
)

const (
	maxText = 64 << 10
	// maxProgram bounds a list's compiled size, which a{1000} multiplies.
	maxProgram = 100_000
)

// Item is one regular expression of a list.
type Item struct {
	Text  string
	whole *regexp.Regexp
}

// List matches a name if any of its items matches all of it.
type List struct {
	Items []Item
	// Faults are items that cannot be read, and match nothing.
	Faults []error
	// Doubts are items that can, but hardly mean what they say.
	Doubts []error
}

// Parse splits text at commas and compiles each item that is not blank, after
// passing it through mend, which may be nil.
func Parse(text string, mend func(string) string) (list List) {
	if len(text) > maxText {
		return List{Faults: []error{fmt.Errorf("it is longer than %d KiB", maxText>>10)}}
	}
	size := 0
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		expression := item
		if mend != nil {
			expression = mend(item)
		}
		// Alone first: ")(" would compile inside the group.
		parsed, err := syntax.Parse(expression, syntax.Perl)
		var whole *regexp.Regexp
		if err == nil {
			program, _ := syntax.Compile(parsed.Simplify()) // cannot fail once parsed
			if size += len(program.Inst); size > maxProgram {
				return List{Faults: []error{errors.New("its expressions are too large")}}
			}
			whole, err = regexp.Compile("^(?:" + expression + ")$")
		}
		switch {
		case err != nil:
			list.Faults = append(list.Faults, fmt.Errorf("%.80q is not a regular expression in RE2 syntax", item))
			continue
		case strings.ContainsFunc(item, unicode.IsSpace):
			list.Doubts = append(list.Doubts, fmt.Errorf("%.80q holds white space, which no name does; put commas between names", item))
		case strings.HasSuffix(item, "-*"):
			list.Doubts = append(list.Doubts, fmt.Errorf("%.80q is read as a regular expression, not a glob; end it in -.* to match any ending", item))
		}
		list.Items = append(list.Items, Item{item, whole})
	}
	return list
}

// Match reports whether the item matches all of name.
func (i Item) Match(name string) bool { return i.whole.MatchString(name) }

// Match reports whether any item matches all of name.
func (l List) Match(name string) bool {
	return slices.ContainsFunc(l.Items, func(i Item) bool { return i.Match(name) })
}

// ParseSelector reads a label selector. A blank one matches everything, and one
// that cannot be read matches nothing.
func ParseSelector(text string) (labels.Selector, error) {
	tidy := strings.TrimRightFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	// A lone comma must not come to mean all namespaces.
	if len(text) > maxText || tidy == "" && strings.TrimSpace(text) != "" {
		return labels.Nothing(), fmt.Errorf("%.80q is not a label selector", text)
	}
	// The parser stops at a NUL, and would drop the terms after it.
	selector, err := labels.Parse(strings.ReplaceAll(tidy, "\x00", "?"))
	if err != nil {
		return labels.Nothing(), fmt.Errorf("%.80q is not a label selector: %.200s", text, err.Error())
	}
	return selector, nil
}
