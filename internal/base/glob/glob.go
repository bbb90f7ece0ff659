// Package glob matches names against patterns in which * is any run of
// characters and ? is any one. Nothing else is special, not even a slash.
package glob

import (
	"slices"
	"strings"
	"unicode"
)

// List is a set of patterns. An empty List matches nothing.
type List []string

// Parse splits text at commas and white space, as people type lists in annotations.
func Parse(text string) List {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// Of converts a list of some string type.
func Of[S ~string](patterns []S) List {
	var list List
	for _, pattern := range patterns {
		list = append(list, string(pattern))
	}
	return list
}

// Match reports whether any pattern matches the whole of name.
func (l List) Match(name string) bool {
	return slices.ContainsFunc(l, func(pattern string) bool { return match(pattern, name) })
}

// IsLiteral reports whether pattern matches only itself.
func IsLiteral(pattern string) bool { return !strings.ContainsAny(pattern, "*?") }

// Weight is the length of all the patterns. To match a name takes at most that
// many steps for each of its characters.
func (l List) Weight() int {
	weight := 0
	for _, pattern := range l {
		weight += len(pattern)
	}
	return weight
}

// Wildcards returns the patterns that are not literal.
func (l List) Wildcards() List { return slices.DeleteFunc(slices.Clone(l), IsLiteral) }

// match backtracks to the last star only, so no pattern takes more than
// len(pattern) * len(name) steps. Kubernetes names are ASCII, so it goes by bytes.
func match(pattern, name string) bool {
	p, n, star, resume := 0, 0, -1, 0
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, n
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == name[n]):
			p++
			n++
		case star >= 0:
			resume++
			p, n = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
