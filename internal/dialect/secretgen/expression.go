package secretgen

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/jsonpath"
)

const (
	maxExpression = 256 << 10
	// maxWeight bounds how often a text can visit each part of its input. Unions
	// and recursive descents multiply that, and the evaluator cannot be stopped.
	maxWeight     = 2000
	descentWeight = 16
	// maxFilters bounds nesting, as the parser recurses and copies for each filter.
	maxFilters = 256
	maxOutput  = 2 * corev1.MaxSecretSize
	// maxVisits bounds the memory of one expression, which allocates some 125 bytes for each.
	maxVisits = 2_000_000
)

// expression is text with kubectl JSONPath in it.
type expression struct {
	text string
	// unordered is set if it walks a map, which the evaluator does in random order.
	unordered bool
	// wholeInput is set if it has {}, which prints every input.
	wholeInput bool
	// weight is how often it can visit each part of its input.
	weight int
	// descends is set if it has a recursive descent, and iterates if it goes through a list.
	descends, iterates bool
}

// inputSize is how many results a single walk over an input can have.
type inputSize struct {
	// values counts the maps, lists and scalars.
	values int64
	// characters counts too, because .* and .. take a string apart.
	characters int64
}

func (s *inputSize) add(input any) {
	s.values++
	switch typed := input.(type) {
	case string:
		s.characters += int64(len(typed))
	case []any:
		for _, item := range typed {
			s.add(item)
		}
	case map[string]any:
		for _, item := range typed {
			s.add(item)
		}
	}
}

func sizeOf(input any) (size inputSize) {
	size.add(input)
	return size
}

// visits returns the most results that the evaluator can hold at once for an input of that size.
func (e expression) visits(size inputSize) int64 {
	weight := int64(e.weight)
	switch {
	case e.unordered:
		return weight * (size.values + size.characters)
	case e.iterates:
		return weight * size.values
	}
	return weight
}

// withBraces turns each $( ) into { }. Parentheses nest, and an unclosed one is literal.
func withBraces(text string) string {
	out, open := make([]byte, 0, len(text)), []int{}
	var dollars []int
	for i := range len(text) {
		out = append(out, text[i])
		switch text[i] {
		case '(':
			open = append(open, i)
		case ')':
			if len(open) == 0 {
				continue
			}
			start := open[len(open)-1]
			open = open[:len(open)-1]
			if start > 0 && text[start-1] == '$' {
				out[start], out[i] = '{', '}'
				dollars = append(dollars, start-1)
			}
		}
	}
	slices.Sort(dollars)
	var result strings.Builder
	from := 0
	for _, at := range dollars {
		result.Write(out[from:at])
		from = at + 1
	}
	result.Write(out[from:])
	return result.String()
}

// parseExpression reads text whose expressions are in braces.
func parseExpression(text string) (e expression, err error) {
	defer containPanic(&err)
	if len(text) > maxExpression || strings.Count(text, "[") > maxFilters {
		return e, fmt.Errorf("it is longer than %d KiB, or has more than %d brackets", maxExpression>>10, maxFilters)
	}
	parsed, err := jsonpath.Parse("", text)
	if err != nil {
		return e, err
	}
	e.text = text
	// enclosing is the weight of each range that is open.
	total, enclosing := 0, []int{1}
	for _, node := range parsed.Root.Nodes {
		action, ok := node.(*jsonpath.ListNode)
		if !ok {
			continue
		}
		e.wholeInput = e.wholeInput || len(action.Nodes) == 0 && len(enclosing) == 1
		var walk expression
		weight := enclosing[len(enclosing)-1] * walk.weigh(action)
		e.unordered = e.unordered || walk.unordered
		e.iterates = e.iterates || walk.iterates
		e.weight += walk.timesOver(weight)
		total += weight
		if total > maxWeight {
			return e, errors.New("it has too many expressions, unions or recursive descents")
		}
		for _, step := range action.Nodes {
			switch word, _ := step.(*jsonpath.IdentifierNode); {
			case word != nil && word.Name == "range" && walk.unordered:
				return e, errors.New("a range over .* or .. has no fixed order, and would change the Secret at each pass; range over a list with [*]")
			case word != nil && word.Name == "range":
				enclosing = append(enclosing, weight)
			case word != nil && word.Name == "end" && len(enclosing) > 1:
				enclosing = enclosing[:len(enclosing)-1]
			}
		}
	}
	return e, nil
}

// timesOver returns how often a walk of that weight can visit the same part of its input.
// A single recursive descent visits each part once, so the first one does not count.
func (e *expression) timesOver(weight int) int {
	if e.descends {
		return max(weight/descentWeight, 1)
	}
	return weight
}

func (e *expression) weigh(node jsonpath.Node) int {
	weight := 1
	switch n := node.(type) {
	case *jsonpath.ListNode:
		for _, step := range n.Nodes {
			weight = min(weight*e.weigh(step), maxWeight+1)
		}
	case *jsonpath.UnionNode:
		weight = 0
		// A descent in one branch does not make the others lighter.
		descends := e.descends
		for _, branch := range n.Nodes {
			weight += e.weigh(branch)
		}
		e.descends = descends
	case *jsonpath.FilterNode:
		weight = e.weigh(n.Left) * e.weigh(n.Right)
		e.iterates = true
	case *jsonpath.ArrayNode:
		e.iterates = true
	case *jsonpath.RecursiveNode:
		weight = descentWeight
		e.unordered = true
		e.descends = true
	case *jsonpath.WildcardNode:
		e.unordered = true
	}
	return min(weight, maxWeight+1)
}

// heavyEvaluation lets only one costly expression run at a time, so that their memory does not add up.
var heavyEvaluation sync.Mutex

// evaluateWithin is evaluate for an input of that size, unless it could cost too much.
func (e expression) evaluateWithin(input any, size inputSize, allowMissing bool) (string, error) {
	const heavy = maxVisits / 20
	visits := e.visits(size)
	if visits > maxVisits {
		return "", errTooManyVisits
	}
	if visits > heavy {
		heavyEvaluation.Lock()
		defer heavyEvaluation.Unlock()
	}
	return e.evaluate(input, allowMissing)
}

var errTooManyVisits = errors.New("the inputs are too large for so many wildcards, unions or recursive descents; name each field")

// evaluate returns the text for input. Its errors hold nothing of input.
func (e expression) evaluate(input any, allowMissing bool) (text string, err error) {
	defer containPanic(&err)
	path := jsonpath.New("").AllowMissingKeys(allowMissing)
	if err := path.Parse(e.text); err != nil {
		return "", err
	}
	groups, err := path.FindResults(input)
	if err != nil {
		return "", withoutInput(err)
	}
	var output strings.Builder
	for _, group := range groups {
		// One at a time, to stop before the output has grown large.
		printed, size := make([]string, len(group)), output.Len()
		for i, result := range group {
			var one bytes.Buffer
			if err := path.PrintResults(&one, []reflect.Value{result}); err != nil {
				return "", withoutInput(err)
			}
			printed[i] = one.String()
			size += one.Len() + 1
			if size > maxOutput {
				return "", errors.New("the result is larger than a Secret can be")
			}
		}
		if e.unordered {
			slices.Sort(printed) // Otherwise the Secret would change at each reconcile.
		}
		output.WriteString(strings.Join(printed, " "))
	}
	return output.String(), nil
}

// safeError matches the evaluator's errors that quote no input. They name only fields of the expression, positions and types.
var safeError = regexp.MustCompile(`^(\S+ is not found|array index out of bounds: index -?\d+, length \d+|[\w\[\]{} ]+ is not array or slice|not in range, nothing to end|unrecognized identifier \w+)$`)

func withoutInput(err error) error {
	switch {
	case safeError.MatchString(err.Error()):
		return err
	case strings.HasSuffix(err.Error(), "cannot be filtered"):
		return errors.New("a filter is applied to something that is not a list")
	}
	return errors.New("the expression does not fit its input")
}

func containPanic(err *error) {
	if recover() != nil {
		*err = errors.New("the expression cannot be evaluated")
	}
}
