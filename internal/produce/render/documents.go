package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/egress"
)

const (
	// Each element of a JSON or YAML document takes hundreds of bytes while it is parsed or written.
	maxElements = egress.MaxElements
	// maxAliased is how many elements the aliases of a YAML document may stand for.
	maxAliased = 4096
)

var errElements = safeError(fmt.Sprintf("the document has more than %d elements", maxElements))

// digits is a number that an int64 would not spell the same way. It is never rounded.
type digits string

func numberOf(text string) any {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(whole, 10) == text {
		return whole
	}
	return digits(text)
}

// MarshalJSON implements json.Marshaler.
func (d digits) MarshalJSON() ([]byte, error) { return []byte(d), nil }

// MarshalYAML implements yaml.Marshaler.
func (d digits) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: string(d)}, nil
}

func (r *run) chargeElements(count int) error {
	if count > maxElements {
		return errElements
	}
	return r.step(count, 1)
}

func chargeForJSON(r *run, args []reflect.Value) error {
	return r.chargeElements(egress.CountElements([]byte(args[0].String())))
}

// chargeForYAML counts the characters with which an element can begin. A document
// that may have an alias is charged for the most that aliases may add.
func chargeForYAML(r *run, args []reflect.Value) error {
	text := args[0].String()
	count := 0
	for _, indicator := range []string{",", ":", "-", "?", "[", "{"} {
		count += strings.Count(text, indicator)
	}
	if strings.Contains(text, "&") && strings.Contains(text, "*") {
		if err := r.step(maxAliased, 1); err != nil {
			return err
		}
	}
	return r.chargeElements(count)
}

// chargeForEncoding is for a function that can write six bytes for each that it reads, as escaper is.
func chargeForEncoding(_ *run, args []reflect.Value) error {
	given, err := measure(args...)
	if err == nil && given.bytes-given.elements*elementSize > corev1.MaxSecretSize {
		return errTooLarge
	}
	return err
}

func chargeForDocument(r *run, args []reflect.Value) error {
	if err := chargeForEncoding(r, args); err != nil {
		return err
	}
	if hasText(args, func(text string) bool { return !utf8.ValidString(text) }) {
		return errNotText
	}
	given, err := measure(args...)
	if err != nil {
		return err
	}
	return r.chargeElements(given.elements)
}

// fromJSON drops the decoder's errors, which quote their input.
func fromJSON(text string) (any, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var document any
	if !utf8.ValidString(text) || !json.Valid([]byte(text)) || decoder.Decode(&document) != nil {
		return nil, safeError("the argument is not JSON")
	}
	return withNumbers(document), nil
}

func withNumbers(element any) any {
	switch element := element.(type) {
	case json.Number:
		return numberOf(element.String())
	case []any:
		for i, item := range element {
			element[i] = withNumbers(item)
		}
	case dictionary:
		for key, entry := range element {
			element[key] = withNumbers(entry)
		}
	}
	return element
}

func toYAML(document any) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(document), encoder.Close()); err != nil {
		return "", err
	}
	return strings.TrimSuffix(text.String(), "\n"), nil
}

// fromYAML goes by the parser's nodes, because decoding would make a number of a password such as 0123 or 1_000.
func fromYAML(text string) (any, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document, next yaml.Node
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF):
		return dictionary{}, nil
	case err != nil:
		return nil, safeError("the argument is not YAML")
	}
	// Files often end with a separator, after which the parser sees an empty document.
	if err := decoder.Decode(&next); !errors.Is(err, io.EOF) && (err != nil || next.Content[0].ShortTag() != "!!null") {
		return nil, safeError("the argument has more than one YAML document")
	}
	return new(yamlReader).read(document.Content[0], 0)
}

// yamlReader counts the nodes that it has read through aliases, which can repeat each other.
type yamlReader struct{ openAliases, aliased int }

func (y *yamlReader) read(node *yaml.Node, depth int) (any, error) {
	if y.openAliases > 0 {
		y.aliased++
	}
	switch {
	case y.aliased > maxAliased:
		return nil, safeError(fmt.Sprintf("the YAML's aliases stand for more than %d elements", maxAliased))
	case depth > maxNesting:
		return nil, errNesting
	case node.Kind == yaml.AliasNode:
		y.openAliases++
		defer func() { y.openAliases-- }()
		return y.read(node.Alias, depth+1)
	case node.Kind == yaml.MappingNode:
		return y.readMapping(node, depth)
	case node.Kind == yaml.ScalarNode:
		return scalarOf(node), nil
	}
	list := []any{}
	for _, child := range node.Content {
		item, err := y.read(child, depth+1)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

func (y *yamlReader) readMapping(node *yaml.Node, depth int) (dictionary, error) {
	entries := dictionary{}
	var merged []any
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		entry, err := y.read(node.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		_, isRepeated := entries[key.Value]
		switch list, isList := entry.([]any); {
		case key.ShortTag() == "!!merge" && isList:
			merged = append(merged, list...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, entry)
		case key.Kind != yaml.ScalarNode || isRepeated:
			return nil, safeError(fmt.Sprintf("the key in line %d of the YAML is repeated, or is not text", key.Line))
		default:
			entries[key.Value] = entry
		}
	}
	return entries, mergeInto(entries, merged)
}

// mergeInto adds what the key << names. A mapping's own keys win, and then the earlier source.
func mergeInto(entries dictionary, sources []any) error {
	for _, source := range sources {
		inherited, isMapping := source.(dictionary)
		if !isMapping {
			return safeError("the YAML merges something that is not a mapping")
		}
		for key, entry := range inherited {
			if _, isSet := entries[key]; !isSet {
				entries[key] = entry
			}
		}
	}
	return nil
}

// scalarOf takes for a number only what JSON would.
func scalarOf(node *yaml.Node) any {
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return nil
	case tag == "!!bool" && (node.Value == "true" || node.Value == "false"):
		return node.Value == "true"
	case (tag == "!!int" || tag == "!!float") && isJSONNumber(node.Value):
		return numberOf(node.Value)
	}
	return node.Value
}

func isJSONNumber(text string) bool {
	var number json.Number
	return json.Unmarshal([]byte(text), &number) == nil && number.String() == text
}
