package render

import (
	"reflect"
	"regexp"
	"strings"

	"keyward.dev/keyward/internal/base/pattern"
)

const (
	// To compile an expression costs about as much as to handle this many bytes, for
	// each of its instructions, and for each of its bytes. A class such as \pL is costly to parse.
	compileCost = 256
	parseCost   = 1024
)

// chargeForSearch is for a function of an expression and a text that looks for one match.
func chargeForSearch(r *run, args []reflect.Value) error {
	_, err := r.chargeSearch(args[0].String(), args[1].String())
	return err
}

// chargeSearch charges for compiling an expression and for one search, and returns the cost of a further search.
func (r *run) chargeSearch(expression, text string) (searchCost int, err error) {
	if err := r.charge(len(expression) * parseCost); err != nil {
		return 0, err
	}
	instructions, err := pattern.Weigh(expression)
	if err != nil {
		return 0, safeError("its first argument is not a regular expression of RE2, or is too large")
	}
	searchCost = instructions * (len(text) + 1)
	return searchCost, r.charge(instructions*compileCost + searchCost)
}

// chargeForReplaceAll charges a search of the whole text for each match, since each can read to its end.
func chargeForReplaceAll(r *run, args []reflect.Value) error {
	expression, text, replacement := args[0].String(), args[1].String(), args[2].String()
	searchCost, err := r.chargeSearch(expression, text)
	if err != nil {
		return err
	}
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return err
	}
	// The matches are found twice: here to count them, and then to replace them.
	costOfMatch := 2*searchCost + elementSize
	affordable := r.bytesLeft()/costOfMatch + 1
	matches := len(compiled.FindAllStringIndex(text, affordable))
	if err := r.charge(matches * costOfMatch); err != nil {
		return err
	}
	// Matches do not overlap, so each reference to a group repeats the text once at most.
	return r.spend(matches*len(replacement) + strings.Count(replacement, "$")*len(text))
}
