package pattern

import (
	"fmt"
	"regexp"
	"regexp/syntax"
)

// maxSearchInstructions bounds a Search, which runs on longer names than a List does, and on more of them.
const maxSearchInstructions = 500

// Search is one RE2 expression that may match anywhere in a name.
type Search struct {
	expression   *regexp.Regexp
	instructions int
}

// NewSearch weighs an expression, and then compiles it.
func NewSearch(text string) (*Search, error) {
	tooLarge := fmt.Errorf("%.80q is too large a regular expression; use fewer repetitions, and classes such as [a-z]", text)
	if len(text) > maxText || checkUnicodeClasses(text) != nil || new(budget).spendOnText(text) != nil {
		return nil, tooLarge
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, unreadable(text, "RE2")
	}
	instructions := instructionsOf(tree)
	if instructions > maxSearchInstructions {
		return nil, tooLarge
	}
	// CompileLinear would add a group, and so change the numbers by which a replacement names the others.
	expression, err := regexp.Compile(text)
	if err != nil {
		return nil, unreadable(text, "RE2")
	}
	return &Search{expression, instructions}, nil
}

// String is the expression as it was written. It is empty for a nil Search.
func (s *Search) String() string {
	if s == nil {
		return ""
	}
	return s.expression.String()
}

// Steps is how much work a caller has left for all its names together. Once it has run out, no Search matches.
type Steps int

// RanOut reports whether some result was wrong for lack of steps.
func (s *Steps) RanOut() bool { return *s < 0 }

func (s *Search) spend(left *Steps, name string, passes int) {
	*left -= Steps((len(name) + 1) * s.instructions * passes)
}

// Match reports whether name has a match.
func (s *Search) Match(name string, left *Steps) bool {
	s.spend(left, name, 1)
	return !left.RanOut() && s.expression.MatchString(name)
}

// Replace replaces each match in name. In replacement, $1 and ${name} stand for the expression's groups.
func (s *Search) Replace(name, replacement string, left *Steps) string {
	if !s.Match(name, left) {
		return name
	}
	// To find one match can take a pass over all the rest of the name. So only as many are looked for as can be paid.
	affordable := int(*left)/((len(name)+1)*s.instructions) + 1
	matches := s.expression.FindAllStringSubmatchIndex(name, affordable)
	s.spend(left, name, len(matches))
	var replaced []byte
	end := 0
	for _, match := range matches {
		replaced = append(replaced, name[end:match[0]]...)
		replaced = s.expression.ExpandString(replaced, replacement, name, match)
		end = match[1]
	}
	return string(replaced) + name[end:]
}

// CheckReplacement refuses a replacement that names a group which the expression lacks. That would stand for nothing, in silence.
func (s *Search) CheckReplacement(replacement string) error {
	for _, reference := range groupReference.FindAllStringSubmatch(replacement, -1) {
		if group := reference[1] + reference[2]; group != "" && !s.hasGroup(group) {
			return fmt.Errorf("%.80q has no group %.40q; where text follows a group, write it as in ${1}_text", s.String(), group)
		}
	}
	return nil
}

var groupReference = regexp.MustCompile(`\$(?:\$|\{(\w+)\}|(\w+))`)

func (s *Search) hasGroup(group string) bool {
	for number, name := range s.expression.SubexpNames() {
		if group == name || group == fmt.Sprint(number) {
			return true
		}
	}
	return false
}
