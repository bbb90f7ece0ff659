package pattern

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
)

// bracketedName is a list of one name as YAML writes it, which reads as a character class.
var bracketedName = regexp.MustCompile(`^\[["']?[a-z0-9]{3}[-a-z0-9]*["']?\]$`)

func isNameCharacter(r rune) bool {
	return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '-'
}

func isPlainName(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !isNameCharacter(r) })
}

// CheckName says why text, which is meant as a namespace's name, can be none.
// wildcards has the other characters that may stand in it.
func CheckName(text, wildcards string) error {
	for _, r := range text {
		if !isNameCharacter(r) && !strings.ContainsRune(wildcards, r) {
			return strayCharacter(text, r, "namespace")
		}
	}
	return nil
}

// doubtAbout says why an expression hardly means what it says, or returns nil.
// literals is the characters in it that stand for themselves.
func (s Syntax) doubtAbout(text, literals string) error {
	chosen := "namespace"
	if s.ObjectNames {
		chosen = "object"
		literals = strings.ReplaceAll(literals, ".", "")
	}
	for _, r := range literals {
		if !isNameCharacter(r) {
			return strayCharacter(text, r, chosen)
		}
	}
	switch {
	case strings.HasSuffix(text, "-*"):
		return fmt.Errorf("%.80q is read as a regular expression, not a glob; end it in -.* to match any ending", text)
	case bracketedName.MatchString(text):
		return fmt.Errorf("%.80q matches a single character; write the list without brackets", text)
	}
	return nil
}

// strayCharacter names the character by its code too, as many cannot be seen or look like others.
func strayCharacter(text string, r rune, chosen string) error {
	remedy := "remove it"
	switch {
	case unicode.IsSpace(r):
		return fmt.Errorf("%.80q holds white space, which no name does; put commas between names", text)
	case strings.ContainsRune(",;；，、", r):
		remedy = "put commas between names"
	case strings.ContainsRune("\"'`´", r), unicode.Is(unicode.Quotation_Mark, r):
		remedy = "write it without quotes"
	case strings.ContainsRune("[]", r):
		remedy = "write it without brackets"
	case strings.ContainsRune("{}", r):
		remedy = "a comma ends an item, even between braces"
	case unicode.Is(unicode.Dash, r):
		remedy = "use a plain hyphen"
	case unicode.IsUpper(r):
		remedy = "write it in lower case"
	}
	return fmt.Errorf("%.80q holds %#U, which no %s's name does; %s", text, r, chosen, remedy)
}

// literalsOf returns the characters that an expression asks for one by one.
func literalsOf(tree *syntax.Regexp) string {
	var literals strings.Builder
	var visit func(*syntax.Regexp)
	visit = func(node *syntax.Regexp) {
		switch {
		case node.Op == syntax.OpLiteral && node.Flags&syntax.FoldCase != 0:
			literals.WriteString(strings.ToLower(string(node.Rune)))
		case node.Op == syntax.OpLiteral:
			literals.WriteString(string(node.Rune))
		}
		for _, part := range node.Sub {
			visit(part)
		}
	}
	visit(tree)
	return literals.String()
}
