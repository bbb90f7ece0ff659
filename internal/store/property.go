package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

const (
	// maxPathScans limits the # and | in a path, each of which goes through the secret once more.
	maxPathScans = 8
	// maxNamesShown and maxDepthShown limit what is said of a missing property.
	maxNamesShown = 20
	maxDepthShown = 8
)

// pathBuilder finds a modifier, a multipath or a literal at each place where gjson can begin to read a path.
// These build new JSON, and a chain of them can double it at each step. Quotes and escapes are not
// followed, because gjson honours them in some places only.
var pathBuilder = regexp.MustCompile(`(^|[.|(])[\x00-\x20]*[@\[{]|(^|[.|])!|#\[`)

// MissingProperty is the error for a property that a secret lacks. It holds names, and no value.
type MissingProperty struct {
	Property string
	// Detail says what the secret has instead.
	Detail string
}

func (m *MissingProperty) Error() string {
	return fmt.Sprintf("has no property %q; %s", m.Property, m.Detail)
}

// Property returns the member of that very name, or else what name leads to as a gjson path. The result
// has the form that Properties gives. The error is a *MissingProperty, or a problem if the secret is not JSON.
func (v Version) Property(name string) (sensitive.Value, error) {
	text := v.object().Reveal()
	members, err := parseObject[json.RawMessage](v.object())
	if problem.Is(err, problem.TooLarge) || err != nil && !isArray(text) {
		return sensitive.Value{}, err
	}
	if raw, isMember := members[name]; isMember {
		return sensitive.New(property(raw)), nil
	}
	root := gjson.ParseBytes(text)
	if err := checkPath(name); err != nil {
		return sensitive.Value{}, &MissingProperty{name, fmt.Sprintf("%v; %s", err, describeNearest(root, ""))}
	}
	found := json.RawMessage(root.Get(name).Raw)
	if !json.Valid(found) {
		return sensitive.Value{}, &MissingProperty{name, describeNearest(root, name)}
	}
	return sensitive.New(property(found)), nil
}

// FirstPath returns what the first of several spellings of a gjson path leads to. Unlike Property, it leaves the result as it
// is stored, and finds what it can in a text that is not quite JSON. The error is a *MissingProperty for name, or a problem.
func FirstPath(text sensitive.Value, name string, spellings ...string) (gjson.Result, error) {
	if egress.CountElements(text.Reveal()) > egress.MaxElements {
		return gjson.Result{}, problem.Stall(problem.TooLarge, "the secret has more than %d JSON elements; split it", egress.MaxElements)
	}
	var refusal error
	for _, path := range spellings {
		if err := checkPath(path); err != nil {
			refusal = err
		} else if found := gjson.GetBytes(text.Reveal(), path); found.Exists() {
			return found, nil
		}
	}
	// gjson takes a name such as @type for a member's, since it has no such modifier.
	if literal := gjson.Escape(name); refusal != nil && checkPath(literal) == nil {
		if found := gjson.GetBytes(text.Reveal(), literal); found.Exists() {
			return found, nil
		}
	}
	// What looks like a name in another kind of text may be a part of the value.
	detail := "it is not a JSON object or list"
	if root := gjson.ParseBytes(text.Reveal()); root.Type == gjson.JSON && json.Valid(text.Reveal()) {
		detail = describeNearest(root, name)
	}
	if refusal != nil {
		detail = fmt.Sprintf("%v; %s", refusal, detail)
	}
	return gjson.Result{}, &MissingProperty{name, detail}
}

func isArray(text []byte) bool {
	return utf8.Valid(text) && json.Valid(text) && gjson.ParseBytes(text).IsArray()
}

// CanFollow reports whether a gjson path is one that Property and FirstPath look for at all.
func CanFollow(path string) bool { return checkPath(path) == nil }

// checkPath allows only the paths that select a part of the secret, in time that grows with its size and no faster.
func checkPath(path string) error {
	switch {
	case pathBuilder.MatchString(path):
		return errors.New(`a path cannot have modifiers, multipaths or literals, so put \ before a name that begins with !, @, [ or {`)
	case strings.Count(path, "*") > 1:
		return errors.New("a path can have only one *")
	case strings.Count(path, "#")+strings.Count(path, "|") > maxPathScans:
		return fmt.Errorf("a path can have only %d of # and |", maxPathScans)
	}
	return nil
}

// describeNearest says what the last object or list on the way of a path has.
func describeNearest(root gjson.Result, path string) string {
	steps := strings.Split(path, ".")
	nearest, subject := root, "it"
	for i, step := range steps[:min(len(steps)-1, maxDepthShown)] {
		next := nearest.Get(gjson.Escape(step))
		if next.Type != gjson.JSON {
			break
		}
		nearest, subject = next, fmt.Sprintf("%q", strings.Join(steps[:i+1], "."))
	}
	if nearest.IsArray() {
		return fmt.Sprintf("%s is a list of length %d", subject, nearest.Get("#").Int())
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(nearest.Map())) {
		names = append(names, fmt.Sprintf("%.40q", name))
	}
	if len(names) == 0 {
		return subject + " is empty"
	}
	return subject + " has " + problem.List(names, maxNamesShown)
}
