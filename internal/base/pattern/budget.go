package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

const (
	// positions is the number of places in the longest name of a namespace.
	positions = 64
	// maxSteps bounds the work of matching one name against a whole list.
	maxSteps = 500_000
	// maxInstructions bounds the memory of a compiled list.
	maxInstructions = 100_000
	// itemInstructions is charged for each expression, however short, and so bounds their number.
	itemInstructions = 100
	// maxUnicodeClasses bounds \p and \P, for each of which a parser copies a table.
	maxUnicodeClasses = 32
)

var errTooLarge = errors.New("its expressions are too large")

// foldedWideRange finds a range that ends outside ASCII after the flag i. To
// parse one such range takes a step for each of up to 125,000 characters.
var foldedWideRange = regexp.MustCompile(`(?s)\(\?[-a-zA-Z+]*[iI].*-(\\x\{|\\u|\\?[^\x00-\x7f])`)

// budget is what a list has spent.
type budget struct {
	steps, instructions int
	// dotNetText is the length of the items that need .NET's syntax.
	dotNetText int
}

func checkUnicodeClasses(text string) error {
	if strings.Count(text, `\p`)+strings.Count(text, `\P`) > maxUnicodeClasses {
		return fmt.Errorf(`%w: they have more than %d classes such as \pL; use [a-z]`, errTooLarge, maxUnicodeClasses)
	}
	return nil
}

// spendOnText is called before an expression is parsed.
func (b *budget) spendOnText(expression string) error {
	if strings.Contains(expression, "(?") && foldedWideRange.MatchString(expression) {
		return fmt.Errorf("%w: one ignores case in a range outside ASCII; use [a-z]", errTooLarge)
	}
	return b.spend(itemInstructions)
}

// spendOnTree is called before an expression's repetitions are written out.
func (b *budget) spendOnTree(tree *syntax.Regexp) error {
	steps, _ := stepsOf(tree, 1)
	b.steps += steps
	if b.steps > maxSteps {
		return fmt.Errorf("%w: to match one name could take more than %d steps; use fewer repetitions, or a selector", errTooLarge, maxSteps)
	}
	return b.spend(instructionsOf(tree))
}

func (b *budget) spend(instructions int) error {
	b.instructions += instructions
	if b.instructions > maxInstructions {
		return fmt.Errorf("%w: they would compile to more than %d instructions; use fewer items or repetitions, or a selector", errTooLarge, maxInstructions)
	}
	return nil
}

// instructionsOf returns about how many a node compiles to.
func instructionsOf(node *syntax.Regexp) int {
	// A large class, such as \pL, is copied for each of its repetitions.
	const runesPerInstruction = 8
	count := 1 + len(node.Rune)/runesPerInstruction
	if node.Op == syntax.OpLiteral {
		count = len(node.Rune)
	}
	for _, part := range node.Sub {
		count += instructionsOf(part)
	}
	return min(count*max(node.Min, node.Max, 1), maxInstructions+1)
}

// stepsOf returns the most steps that RE2 can spend on a node for one name. It
// runs each instruction at most once for each position at which it can be reached.
// starts and ends count the positions at which the node can begin and end.
func stepsOf(node *syntax.Regexp, starts int) (steps, ends int) {
	switch node.Op {
	case syntax.OpLiteral:
		steps, ends = len(node.Rune)*starts, starts
	case syntax.OpConcat, syntax.OpCapture:
		steps, ends = 2*starts, starts
		for _, part := range node.Sub {
			partSteps, partEnds := stepsOf(part, ends)
			steps, ends = steps+partSteps, partEnds
		}
	case syntax.OpAlternate:
		for _, branch := range node.Sub {
			branchSteps, branchEnds := stepsOf(branch, starts)
			steps, ends = steps+branchSteps+starts, ends+branchEnds
		}
	case syntax.OpQuest:
		bodySteps, bodyEnds := stepsOf(node.Sub[0], starts)
		steps, ends = bodySteps+starts, bodyEnds+starts
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		bodySteps, _ := stepsOf(node.Sub[0], positions)
		steps, ends = (bodySteps+positions)*max(node.Min, node.Max, 1), positions
	default:
		steps, ends = starts, starts
	}
	return min(steps, maxSteps+1), min(ends, positions)
}
