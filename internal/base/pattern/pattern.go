// Package pattern reads the lists of regular expressions, and the selectors, by
// which annotations choose namespaces. Tenants write them, so each is weighed
// before it is compiled. Nothing is cached: a list's memory goes with the list.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// maxText bounds a list, and a selector.
const maxText = 64 << 10

// Syntax says how a tool writes the items of a list. The zero value is RE2.
type Syntax struct {
	// Rewrite, unless nil, turns an item into the expression that it stands for.
	Rewrite func(item string) string
	// DotNet reads an item that is not valid RE2 as .NET does. An item that is
	// valid in both keeps RE2's meaning, and its guarantee of linear time.
	DotNet bool
	// ObjectNames says that the list chooses objects and not namespaces. Their names can hold dots.
	ObjectNames bool
}

// Item is one regular expression of a list.
type Item struct {
	Text string
	// Doubtful says that the list's Doubts mention it.
	Doubtful bool

	// At most one of these is set. With neither, Text is a plain name.
	linear       *regexp.Regexp
	backtracking *backtracking
}

// List matches a name if any of its items matches all of it.
type List struct {
	Items []Item
	// Faults are items that cannot be read, and match nothing.
	Faults []error
	// Doubts are items that can, but hardly mean what they say.
	Doubts []error

	// names and expressions divide Items by how they are matched.
	names       map[string]bool
	expressions []Item
	dotNet      *backtracking
}

// maxReported bounds a list's Faults, and its Doubts.
const maxReported = 16

// Parse splits text at commas and compiles each item that is not blank. A list
// that passes a limit has one fault and no items.
func Parse(text string, dialect Syntax) List {
	if len(text) > maxText {
		return List{Faults: []error{fmt.Errorf("it is longer than %d KiB", maxText>>10)}}
	}
	if err := checkUnicodeClasses(text); err != nil {
		return List{Faults: []error{err}}
	}
	p := parser{syntax: dialect, list: List{names: map[string]bool{}}}
	for item := range strings.SplitSeq(text, ",") {
		err := p.add(strings.TrimSpace(item))
		if errors.Is(err, errTooLarge) {
			return List{Faults: []error{err}}
		}
		if err != nil && len(p.list.Faults) < maxReported {
			p.list.Faults = append(p.list.Faults, err)
		}
	}
	return p.list
}

// parser builds one list, and counts what it has cost so far.
type parser struct {
	syntax Syntax
	list   List
	budget budget
}

func (p *parser) add(text string) error {
	switch {
	case text == "" || p.list.names[text]:
		return nil
	case isPlainName(text):
		p.list.names[text] = true
		p.list.Items = append(p.list.Items, Item{Text: text})
		return nil
	}
	expression := text
	if p.syntax.Rewrite != nil {
		expression = p.syntax.Rewrite(text)
	}
	if err := p.budget.spendOnText(expression); err != nil {
		return err
	}
	// It is parsed alone first, because ")(" would compile inside a group.
	tree, err := syntax.Parse(expression, syntax.Perl)
	switch {
	case err == nil:
		return p.addLinear(text, expression, tree)
	case p.syntax.DotNet:
		return p.addDotNet(text, expression)
	}
	return unreadable(text, "RE2")
}

func (p *parser) addLinear(text, expression string, tree *syntax.Regexp) error {
	if err := p.budget.spendOnTree(tree); err != nil {
		return err
	}
	whole, err := CompileLinear("^(?:" + expression + ")$")
	if err != nil {
		return unreadable(text, "RE2")
	}
	item := p.keep(Item{Text: text, linear: whole}, p.syntax.doubtAbout(text, literalsOf(tree)))
	p.list.expressions = append(p.list.expressions, item)
	return nil
}

func (p *parser) keep(item Item, doubt error) Item {
	item.Doubtful = doubt != nil
	if item.Doubtful && len(p.list.Doubts) < maxReported {
		p.list.Doubts = append(p.list.Doubts, doubt)
	}
	p.list.Items = append(p.list.Items, item)
	return item
}

func unreadable(text, syntaxName string) error {
	return fmt.Errorf("%.80q is not a regular expression in %s syntax", text, syntaxName)
}

// CompileLinear compiles an RE2 expression whose size has been checked.
//
// The group around it keeps Go from building its one-pass matcher. That copies a
// character class for each repetition, so \pL{990} alone would take megabytes.
func CompileLinear(expression string) (*regexp.Regexp, error) {
	return regexp.Compile("(" + expression + ")")
}

// Match reports whether the item matches all of name. The error is ErrTooMuchWork.
func (i Item) Match(name string) (bool, error) {
	switch {
	case i.linear != nil:
		return i.linear.MatchString(name), nil
	case i.backtracking != nil:
		return i.backtracking.match(name)
	}
	return i.Text == name, nil
}

// Match reports whether any item matches all of name. The error is
// ErrTooMuchWork, and only a list with .NET's syntax can return it.
func (l List) Match(name string) (bool, error) {
	if l.names[name] {
		return true, nil
	}
	for _, item := range l.expressions {
		if item.linear.MatchString(name) {
			return true, nil
		}
	}
	if l.dotNet == nil {
		return false, nil
	}
	return l.dotNet.match(name)
}

// FirstMatch returns the test that a tool makes if it searches a name for the
// item, and only then asks whether the first match was the whole name.
func (i Item) FirstMatch() func(name string) (bool, error) {
	if i.backtracking != nil {
		return firstMatchInDotNet(i.Text)
	}
	unanchored, err := CompileLinear(i.Text)
	return func(name string) (bool, error) { return err == nil && unanchored.FindString(name) == name, nil }
}
