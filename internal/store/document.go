package store

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// document is a JSON object in which single properties are set and removed.
type document interface {
	property(name string) (json.RawMessage, bool)
	// names lists the members of the object itself.
	names() []string
	// edited returns a changed copy.
	edited(remove []string, set []member) (document, error)
	payload() Payload
}

// member is a property with its value.
type member struct {
	name  string
	value json.RawMessage
}

// parseDocument takes the names of properties as paths if arePaths is set.
func parseDocument(text sensitive.Value, arePaths bool) (document, error) {
	object, err := parseObject[json.RawMessage](text)
	if err != nil || !arePaths {
		return members(object), err
	}
	return nested{text}, nil
}

func emptyDocument(arePaths bool) document {
	if arePaths {
		return nested{sensitive.FromString("{}")}
	}
	return members{}
}

// holds reports whether a document has that property with that value.
func holds(d document, wanted member) bool {
	present, isPresent := d.property(wanted.name)
	return isPresent && sameProperty(present, wanted.value)
}

// sameProperty compares what a reader gets, so the number 5 is the same as the text "5".
func sameProperty(a, b json.RawMessage) bool { return bytes.Equal(property(a), property(b)) }

// members is a document whose properties are its own members. Their values keep their spelling.
type members map[string]json.RawMessage

func (m members) property(name string) (json.RawMessage, bool) {
	value, isPresent := m[name]
	return value, isPresent
}

func (m members) names() []string { return slices.Sorted(maps.Keys(m)) }

func (m members) edited(remove []string, set []member) (document, error) {
	changed := maps.Clone(m)
	for _, name := range remove {
		delete(changed, name)
	}
	for _, one := range set {
		changed[one.name] = one.value
	}
	return changed, nil
}

func (m members) payload() Payload { return Payload{Bytes: encode(m), Object: true} }

// nested is a document whose properties are paths, such as db.password. All that is not changed keeps its spelling and order.
type nested struct{ text sensitive.Value }

const (
	maxPathSteps = 16
	// maxNested is more than any service holds that is not limited to objects.
	maxNested = 1 << 20
)

var (
	// pathStep finds the steps of a path. A backslash takes the next character as it is.
	pathStep = regexp.MustCompile(`(?s)(?:\\.|[^.\\])+`)
	// plainStep has none of the characters with which a path asks a question.
	plainStep = regexp.MustCompile(`(?s)^(?:\\.|[^\\|#@*?:!\[{])(?:\\.|[^\\|#@*?])*$`)
	// farIndex would make a list grow with each write, or by thousands of empty items.
	farIndex = regexp.MustCompile(`^(-1|[0-9]{4,})$`)
)

// CheckPath refuses a path at which no property can be set.
func CheckPath(path string) error {
	steps := pathStep.FindAllString(path, maxPathSteps+1)
	isPlain := strings.Join(steps, ".") == path && !slices.ContainsFunc(steps, func(step string) bool { return !plainStep.MatchString(step) })
	switch {
	case len(steps) > maxPathSteps:
		return problem.Stall(problem.InvalidSpec, "the property %q has more than %d levels; shorten it", path, maxPathSteps)
	case len(steps) == 0 || !isPlain:
		return problem.Stall(problem.InvalidSpec, `the property %q is taken as a path; put \ before each of .|#@*? that is part of a name, and before a leading :, !, [ or {`, path)
	case slices.ContainsFunc(steps[1:], farIndex.MatchString):
		return problem.Stall(problem.InvalidSpec, "the property %q names an item of a list, which must be from 0 to 999", path)
	}
	return nil
}

// parentsOf returns the paths that lead to a path, the longest first.
func parentsOf(path string) (parents []string) {
	steps := pathStep.FindAllString(path, maxPathSteps)
	for n := len(steps) - 1; n > 0; n-- {
		parents = append(parents, strings.Join(steps[:n], "."))
	}
	return parents
}

// pathIn prefers a member of that very name, as readers do.
func pathIn(text []byte, name string) string {
	if literal := gjson.Escape(name); gjson.GetBytes(text, literal).Exists() {
		return literal
	}
	return name
}

// property takes null for absent, since that is what a removed item of a list becomes.
func (n nested) property(name string) (json.RawMessage, bool) {
	if CheckPath(name) != nil {
		return nil, false
	}
	found := gjson.GetBytes(n.text.Reveal(), pathIn(n.text.Reveal(), name))
	return json.RawMessage(found.Raw), found.Type != gjson.Null
}

func (n nested) names() []string {
	return slices.Sorted(maps.Keys(gjson.ParseBytes(n.text.Reveal()).Map()))
}

// edited drops the library's errors, which could quote the document.
func (n nested) edited(remove []string, set []member) (document, error) {
	text := n.text.Reveal()
	for _, name := range remove {
		text = withoutPath(text, pathIn(text, name))
	}
	for _, one := range set {
		if err := CheckPath(one.name); err != nil {
			return nil, err
		}
		var err error
		text, err = sjson.SetBytes(text, pathIn(text, one.name), string(property(one.value)))
		if len(text) > maxNested {
			return nil, problem.Stall(problem.TooLarge, "the properties make a secret of more than %d bytes; spread them over several secrets", maxNested)
		}
		if err != nil {
			return nil, errUnsettable(one.name)
		}
	}
	changed := nested{sensitive.New(text)}
	for _, one := range set {
		if !json.Valid(text) || !holds(changed, one) {
			return nil, errUnsettable(one.name)
		}
	}
	return changed, nil
}

func errUnsettable(name string) error {
	return problem.Retry(problem.Conflict, "the property %q cannot be set, as a list or another property is in its way; choose another", name)
}

// withoutPath also removes the objects that are left empty. An item of a list
// becomes null, because the items after it would otherwise move to another path.
func withoutPath(text []byte, path string) []byte {
	for _, parent := range append(parentsOf(path), "") {
		if parent != "" && gjson.GetBytes(text, parent).IsArray() {
			text, _ = sjson.SetRawBytes(text, path, []byte("null")) // The path has been found.
			return text
		}
		text, _ = sjson.DeleteBytes(text, path) // The same holds here.
		if len(gjson.GetBytes(text, parent).Map()) > 0 {
			return text
		}
		path = parent
	}
	return text
}

func (n nested) payload() Payload { return Payload{Bytes: n.text, Object: true} }

// WithProperties returns a JSON object that has the properties of p too. It is for a caller that owns the whole secret.
func WithProperties(object Payload, p Properties) (Payload, error) {
	present, err := parseDocument(object.Bytes, p.ArePaths)
	if err != nil {
		return Payload{}, err
	}
	wanted, err := p.wanted()
	if err != nil {
		return Payload{}, err
	}
	changed, err := present.edited(nil, wanted)
	if err != nil {
		return Payload{}, err
	}
	return changed.payload(), nil
}
