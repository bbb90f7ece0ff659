// Package jsonpath chooses a part of a JSON document, with a limit on the work.
//
// The language is Goessner's: names, indexes, lists of them, slices, *, .. and filters that test with
// == and !=. The libraries for it cannot be stopped, and `$..*..*..*` alone would keep one busy for hours.
package jsonpath

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

const (
	// maxSteps is enough to visit the largest answer several times.
	maxSteps = 500_000
	// bytesPerStep is how much of a string can be compared for the cost of one step.
	bytesPerStep = 64
)

// The errors of Select. None holds a part of the path or of the document.
var (
	ErrNoMatch     = errors.New("matches nothing in the answer")
	ErrTooMuchWork = fmt.Errorf("takes more than %d steps", maxSteps)
)

// Path is a parsed JSONPath.
type Path struct{ query query }

// Select returns what the path names in a document that encoding/json has decoded. A path that
// can have several matches gives a list of them, in which an object's members are ordered by name.
func (p Path) Select(document any) (any, error) {
	s := &search{root: document, stepsLeft: maxSteps}
	value, found := p.query.evaluate(s, document)
	switch {
	case s.stepsLeft < 0:
		return nil, ErrTooMuchWork
	case !found:
		return nil, ErrNoMatch
	}
	return value, nil
}

// search is one use of a Path.
type search struct {
	root      any
	stepsLeft int
}

// spend reports whether the search may go on.
func (s *search) spend(steps int) bool {
	s.stepsLeft -= steps
	return s.stepsLeft >= 0
}

// expression is anything that has a value. current is what @ stands for.
type expression interface {
	evaluate(s *search, current any) (value any, found bool)
}

// valueOf evaluates an expression, and pays for one use of its value.
func (s *search) valueOf(e expression, current any) (value any, found bool) {
	if !s.spend(1) {
		return nil, false
	}
	value, found = e.evaluate(s, current)
	text, _ := value.(string)
	return value, s.spend(len(text)/bytesPerStep) && found
}

type literal struct{ value any }

func (l literal) evaluate(*search, any) (any, bool) { return l.value, true }

type comparison struct {
	left, right expression
	wantsEqual  bool
}

// evaluate takes no two objects or arrays to be equal.
func (c comparison) evaluate(s *search, current any) (any, bool) {
	left, hasLeft := s.valueOf(c.left, current)
	right, hasRight := s.valueOf(c.right, current)
	isEqual := isScalar(left) && isScalar(right) && left == right
	return isEqual == c.wantsEqual, hasLeft && hasRight
}

func isScalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}

// query is a series of steps from $ or @.
type query struct {
	fromCurrent bool
	steps       []step
	// givesList says that some step can have several results.
	givesList bool
}

func (q query) evaluate(s *search, current any) (any, bool) {
	matches := []any{s.root}
	if q.fromCurrent {
		matches[0] = current
	}
	for _, step := range q.steps {
		next := []any{}
		for _, value := range matches {
			if !s.spend(1) {
				return nil, false
			}
			next = append(next, step(s, value)...)
		}
		matches = next
	}
	switch {
	case q.givesList:
		return matches, true
	case len(matches) == 0:
		return nil, false
	}
	return matches[0], true
}

// step leads from one value to any number of others, and pays for each.
type step func(s *search, from any) []any

// members is .name, and [a, b].
func members(keys ...expression) step {
	return func(s *search, from any) (found []any) {
		for _, key := range keys {
			name, hasName := s.valueOf(key, from)
			if value, exists := member(from, name); hasName && exists {
				found = append(found, value)
			}
		}
		return found
	}
}

// member takes a number for a name, and a name such as "0" for an index.
func member(of, key any) (value any, exists bool) {
	name, isName := key.(string)
	if number, isNumber := key.(float64); isNumber {
		name = strconv.FormatFloat(number, 'f', -1, 64)
	} else if !isName {
		return nil, false
	}
	switch container := of.(type) {
	case map[string]any:
		value, exists = container[name]
	case []any:
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(container) {
			return container[i], true
		}
	}
	return value, exists
}

// children is *.
func children(s *search, from any) (found []any) {
	switch container := from.(type) {
	case []any:
		if s.spend(len(container)) {
			return container
		}
	case map[string]any:
		if !s.spend(len(container)) {
			return nil
		}
		for _, name := range slices.Sorted(maps.Keys(container)) {
			s.spend(len(name) / bytesPerStep)
			found = append(found, container[name])
		}
	}
	return found
}

// descendants is "..". It begins with the value itself.
func descendants(s *search, from any) (found []any) {
	var visit func(any)
	visit = func(value any) {
		found = append(found, value)
		for _, child := range children(s, value) {
			visit(child)
		}
	}
	visit(from)
	return found
}

// filter is [?(condition)].
func filter(condition expression) step {
	return func(s *search, from any) (found []any) {
		for _, child := range children(s, from) {
			if value, exists := s.valueOf(condition, child); exists && isTrue(value) {
				found = append(found, child)
			}
		}
		return found
	}
}

// isTrue is false for objects, arrays, and all strings but two.
func isTrue(value any) bool {
	return value == true || value == "true" || value == "TRUE" || isNonZeroNumber(value)
}

func isNonZeroNumber(value any) bool {
	number, isNumber := value.(float64)
	return isNumber && number != 0
}

// slice is [start:end:stride]. A negative start or end counts from the end, and a negative stride goes through the same items backwards.
func slice(start, end, stride int) step {
	return func(s *search, from any) (found []any) {
		items, _ := from.([]any)
		first, last := within(start, len(items)), within(end, len(items))
		if first >= last || !s.spend(last-first) {
			return nil
		}
		i := first
		if stride < 0 {
			i = last - 1
		}
		for ; first <= i && i < last; i += stride {
			found = append(found, items[i])
		}
		return found
	}
}

func within(index, length int) int {
	if index < 0 {
		index += length
	}
	return min(max(index, 0), length)
}
