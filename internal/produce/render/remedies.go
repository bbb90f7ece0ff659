package render

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
)

// This file adds the remedy to the errors that a first template usually has. It quotes only the template's own text and names.

var (
	// awkwardField finds, in an action, a name that Go cannot read after a dot: it has a hyphen or slash, or begins with a digit.
	awkwardField      = regexp.MustCompile(`\{\{(?:[^}"]|"[^"]*")*?[ (|]??\$?\.((?:\w+\.)*(?:\w+[-/]\w|\d+[A-Za-z_])[\w./-]*)`)
	undefinedFunction = regexp.MustCompile(`function "(\w+)" not defined$`)
	// fieldChain matches an expression that is only names, such as .tls.crt.
	fieldChain = regexp.MustCompile(`^\$?((?:\.\w+)+)$`)
)

const helmRemedy = "; this looks like Helm's template, so check the output of `helm template`"

// syntaxRemedy is empty if none is known. In a flat dot, a name can have dots of its own.
func syntaxRemedy(cause, source string, isFlat bool) string {
	if function := undefinedFunction.FindStringSubmatch(cause); function != nil {
		return fmt.Sprintf("; correct its name, or if it is a value, write .%s", function[1])
	}
	if strings.Contains(cause, "unrecognized character in action") {
		return "; type plain spaces and quotes in place of those that came with text from a web page"
	}
	field := awkwardField.FindStringSubmatch(source)
	if field == nil || !strings.Contains(cause, "bad character") && !strings.Contains(cause, "bad number") {
		return ""
	}
	names := []string{field[1]}
	if !isFlat {
		names = strings.Split(field[1], ".")
	}
	return "; such a name cannot follow a dot, so write " + indexAction(names...)
}

func indexAction(names ...string) string {
	var action strings.Builder
	for _, name := range names {
		action.WriteString(" " + strconv.Quote(name))
	}
	return "{{ index ." + action.String() + " }}"
}

// namesIn returns nil unless the expression is a chain of names.
func namesIn(expression string) []string {
	chain := fieldChain.FindStringSubmatch(expression)
	if chain == nil {
		return nil
	}
	return strings.Split(chain[1][1:], ".")
}

// explainMissing says why an expression did not find the quoted name.
func (s scope) explainMissing(expression, quoted string) string {
	names := namesIn(expression)
	if len(names) > 1 && strconv.Quote(names[1]) == quoted {
		if parts, hasParts := s[names[0]].(scope); hasParts {
			if dotted := strings.Join(names[1:], "."); parts[dotted] != nil {
				return "a name with a dot in it needs index, so write " + indexAction(names[0], dotted)
			}
			return fmt.Sprintf("value %s has no part %s; its parts are %s", names[0], quoted, problem.List(parts.names(), 20))
		}
	}
	explanation := fmt.Sprintf("there is no %s; the values are %s", quoted, strings.Join(s.names(), ", "))
	if len(s) == 0 {
		explanation = fmt.Sprintf("there is no %s, nor any other value; add it to spec.values", quoted)
	}
	if len(names) > 1 && (names[0] == "Values" || names[0] == "Release") {
		return explanation + helmRemedy
	}
	return explanation
}

// remedyForPartOfText is empty unless the expression asks for a part of a value that has none.
func (s scope) remedyForPartOfText(expression string) string {
	if names := namesIn(expression); len(names) > 1 {
		if _, isText := s[names[0]].(string); isText {
			return fmt.Sprintf("; value %s has no parts, so write .%[1]s", names[0])
		}
	}
	return ""
}

// remedyForDottedKey is empty unless the expression spells a key that has dots in it, such as tls.crt.
func remedyForDottedKey(expression string, dot any) string {
	keys, _ := dot.(map[string]string)
	names := namesIn(expression)
	if _, exists := keys[strings.Join(names, ".")]; exists && len(names) > 1 {
		return "; a key with a dot in it needs index, so write " + indexAction(strings.Join(names, "."))
	}
	return ""
}
