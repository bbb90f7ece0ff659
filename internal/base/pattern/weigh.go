package pattern

import (
	"errors"
	"regexp/syntax"
)

// maxExpression bounds a single expression.
const maxExpression = 4 << 10

// ErrNotRE2 says that an expression is refused for its syntax, and not for its size.
var ErrNotRE2 = errors.New("it is not a regular expression of RE2")

// Weigh returns about how many instructions an RE2 expression compiles to, without compiling it.
// A search runs each of them at most once for each byte of the text. The error does not quote the expression.
func Weigh(expression string) (instructions int, err error) {
	if len(expression) > maxExpression {
		return 0, errTooLarge
	}
	var spent budget
	if err := errors.Join(checkUnicodeClasses(expression), spent.spendOnText(expression)); err != nil {
		return 0, errTooLarge
	}
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return 0, ErrNotRE2
	}
	instructions = instructionsOf(tree)
	return instructions, spent.spend(instructions)
}
