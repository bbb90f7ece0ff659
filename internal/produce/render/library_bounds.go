package render

import (
	"errors"
	"math"
	"reflect"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"keyward.dev/keyward/internal/base/pattern"
)

// The functions of this file charge before a call whose result, or whose work, can be far larger than its arguments.

// chargeForNames is for dict, which prints each name that is not text.
func chargeForNames(r *run, args []reflect.Value) error {
	for i := 0; i < args[0].Len(); i += 2 {
		name, err := measure(args[0].Index(i))
		if err != nil {
			return err
		}
		if err := r.reserve(name.bytes); err != nil {
			return err
		}
	}
	return nil
}

// chargeForPositions is for slice, which prints each position that is not a number.
func chargeForPositions(r *run, args []reflect.Value) error {
	positions, err := measure(args[1])
	if err != nil {
		return err
	}
	return r.charge(positions.bytes)
}

func chargeForPluck(r *run, args []reflect.Value) error {
	return r.charge(args[0].Len() * args[1].Len())
}

func chargeForWrap(r *run, args []reflect.Value) error {
	width, separator, text := max(countIn(args[0]), 1), args[1].String(), args[2].String()
	// Any two lines in a row are longer than the width together.
	return r.spend(2 * len(text) / width * len(separator))
}

func chargeForSplitN(r *run, args []reflect.Value) error {
	parts := strings.Count(args[2].String(), args[0].String())
	if most := args[1].Int(); most >= 0 {
		// Room is made for as many parts as are asked for, up to one for each byte.
		parts = int(min(most, int64(args[2].Len())))
	}
	return r.spend(parts * elementSize)
}

// chargeForTrim is for a set of characters, which is searched anew for each one that is cut unless it is ASCII.
func chargeForTrim(r *run, args []reflect.Value) error {
	if characters := args[0].String(); utf8.RuneCountInString(characters) < len(characters) || isBinary(characters) {
		return r.charge(len(characters) * args[1].Len())
	}
	return nil
}

func chargeForUntil(r *run, args []reflect.Value) error {
	return chargeForNumbers(r, 0, args[0].Int(), direction(0, args[0].Int()))
}

func chargeForUntilStep(r *run, args []reflect.Value) error {
	return chargeForNumbers(r, args[0].Int(), args[1].Int(), args[2].Int())
}

func chargeForSeq(r *run, args []reflect.Value) error {
	switch given := args[0]; given.Len() {
	case 1:
		return chargeForNumbers(r, 1, given.Index(0).Int(), direction(1, given.Index(0).Int()))
	case 2:
		start, end := given.Index(0).Int(), given.Index(1).Int()
		return chargeForNumbers(r, start, end, direction(start, end))
	case 3:
		return chargeForNumbers(r, given.Index(0).Int(), given.Index(2).Int(), given.Index(1).Int())
	}
	return nil
}

func direction(start, stop int64) int64 {
	if stop < start {
		return -1
	}
	return 1
}

func chargeForNumbers(r *run, start, stop, step int64) error {
	// Beyond this the counter could overflow, and then never reach its end.
	const largest = math.MaxInt64 / 4
	if slices.ContainsFunc([]int64{start, stop, step}, func(n int64) bool { return n > largest || n < -largest }) {
		return safeError("its numbers are too large")
	}
	if step == 0 {
		return nil
	}
	count := min(max((stop-start)/step, 0), maxString)
	return r.spend(int(count) * elementSize)
}

// chargeForDecimals is for exact arithmetic, in which each operand can add hundreds of digits to the result.
func chargeForDecimals(r *run, args []reflect.Value) error {
	operands := len(args) + itemsIn(args[len(args)-1])
	return r.charge(operands * operands * parseCost)
}

func chargeForEachElement(r *run, args []reflect.Value) error {
	given, err := measure(args...)
	if err != nil {
		return err
	}
	return r.step(given.elements, 1)
}

// chargeForVersions also keeps a version small, because the calls of its methods are not charged for its size.
func chargeForVersions(r *run, args []reflect.Value) error {
	for _, arg := range args {
		if arg.Len() > maxMethodArgument {
			return safeError("a version or a constraint is longer than 1 KiB")
		}
		if err := r.charge(arg.Len() * parseCost); err != nil {
			return err
		}
	}
	return nil
}

func chargeForFirstMatch(r *run, args []reflect.Value) error {
	_, err := chargeForExpression(r, args[0].String(), args[1].String())
	return err
}

// chargeForExpression charges for one search. It returns no instructions for an invalid expression, which is the function's to deal with.
func chargeForExpression(r *run, expression, text string) (instructions int, err error) {
	if err := r.charge(len(expression) * parseCost); err != nil {
		return 0, err
	}
	instructions, err = pattern.Weigh(expression)
	switch {
	case errors.Is(err, pattern.ErrNotRE2):
		return 0, nil
	case err != nil:
		return 0, safeError("the regular expression is too large")
	}
	instructions = max(instructions, 1)
	return instructions, r.charge(instructions * (compileCost + len(text) + 1))
}

// chargeForAllMatches is for a function of an expression, a text, and a replacement or a count.
func chargeForAllMatches(r *run, args []reflect.Value) error {
	expression, text := args[0].String(), args[1].String()
	instructions, err := chargeForExpression(r, expression, text)
	if err != nil || instructions == 0 {
		return err
	}
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return err
	}
	readAhead := len(text) + 1
	if tree, err := syntax.Parse(expression, syntax.Perl); err == nil && !readsPastItsMatch(tree, true) {
		readAhead = min(readAhead, instructions)
	}
	// The matches are found twice: here to count them, and then by the function.
	costOfMatch := 2*instructions*readAhead + 2*elementSize
	affordable := min(r.bytesLeft()/costOfMatch, maxString/elementSize) + 1
	matches := len(compiled.FindAllStringIndex(text, affordable))
	if err := errors.Join(r.spend(matches*elementSize), r.charge(matches*costOfMatch)); err != nil {
		return err
	}
	if args[2].Kind() != reflect.String {
		return nil
	}
	// Matches do not overlap, so each reference to a group repeats the text once at most.
	replacement := args[2].String()
	return r.spend(matches*len(replacement) + strings.Count(replacement, "$")*len(text))
}

// readsPastItsMatch reports whether one search can read far beyond the match that it finds, so that the next must read that again.
// It cannot if its only repetition without an end is of one character and comes last, as in \s+.
func readsPastItsMatch(node *syntax.Regexp, isLast bool) bool {
	if node.Op == syntax.OpStar || node.Op == syntax.OpPlus || node.Op == syntax.OpRepeat && node.Max < 0 {
		return !isLast || !isOneCharacter(node.Sub[0])
	}
	for i, part := range node.Sub {
		endsNode := node.Op == syntax.OpCapture || node.Op == syntax.OpConcat && i == len(node.Sub)-1
		if readsPastItsMatch(part, isLast && endsNode) {
			return true
		}
	}
	return false
}

func isOneCharacter(node *syntax.Regexp) bool {
	isClass := node.Op == syntax.OpCharClass || node.Op == syntax.OpAnyChar || node.Op == syntax.OpAnyCharNotNL
	return isClass || node.Op == syntax.OpLiteral && len(node.Rune) == 1
}

// formatVerb finds a verb of fmt, with what stands between the percent sign and its letter.
var formatVerb = regexp.MustCompile(`(?s)%([-+# .*\[\]0-9]*)(.?)`)

// chargeForFormat charges for the most that fmt.Sprintf could write. A width pads each
// element of a list, and an index such as %[1]s repeats an argument.
func chargeForFormat(r *run, args []reflect.Value) error {
	format := args[0].String()
	if err := r.step(strings.Count(format, "%"), 1); err != nil {
		return err
	}
	operands := spread(args[1:], true)
	given, err := measure(operands...)
	if err != nil {
		return err
	}
	padding, copies, growth := 0, 1, 1
	for _, verb := range formatVerb.FindAllStringSubmatch(format, -1) {
		options, letter := verb[1], verb[2]
		if letter == "p" {
			return safeError("%p gives an address, which would change the Secret at each rendering")
		}
		if r.hasMarker != nil && strings.Contains(options, ".") && hasText(operands, r.hasMarker) {
			return errCannotReadBack // A precision cuts a text short.
		}
		padding = min(padding+paddingOf(options, letter, operands), maxString+1)
		copies += strings.Count(options, "[")
		if escapes(options + letter) {
			growth = 5
		}
	}
	return r.spend(padding*(given.elements+1) + copies*given.bytes*growth)
}

// paddingOf returns the most that one verb adds to a number or a text.
func paddingOf(options, letter string, operands []reflect.Value) (padding int) {
	if letter == "f" || letter == "F" {
		padding = 309 // The largest number has that many digits.
	}
	width := 0
	for _, character := range options + " " {
		if character >= '0' && character <= '9' {
			width = min(width*10+int(character-'0'), maxString+1)
			continue
		}
		padding += width
		width = 0
	}
	if stars := strings.Count(options, "*"); stars > 0 {
		padding += min(stars, 2) * widestOf(operands)
	}
	return padding
}

// widestOf returns the largest width that a star could take from the operands. fmt ignores one above a million.
func widestOf(operands []reflect.Value) (widest int) {
	const largest = 1_000_000
	for _, operand := range operands {
		switch {
		case operand.CanInt() && operand.Int() >= -largest && operand.Int() <= largest:
			widest = max(widest, int(operand.Int()), int(-operand.Int()))
		case operand.CanUint() && operand.Uint() <= largest:
			widest = max(widest, int(operand.Uint()))
		}
	}
	return widest
}
