package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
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
	// byteOrderMark begins the files that some editors save.
	byteOrderMark = "\ufeff"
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
	text = strings.TrimPrefix(text, byteOrderMark)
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

// tagDirective gives a short name to a prefix of any length, which the parser copies for each element that uses it.
var tagDirective = regexp.MustCompile(`%TAG[ \t]+!`)

// fromYAML goes by the parser's nodes, because decoding would make a number of a password such as 0123 or 1_000.
func fromYAML(text string) (any, error) {
	switch {
	case !utf8.ValidString(text):
		return nil, safeError("the argument is not UTF-8 text")
	case tagDirective.MatchString(text):
		return nil, safeError("the YAML has a %TAG directive; remove it")
	}
	root, err := onlyDocumentOf(text)
	switch {
	case err != nil:
		return nil, err
	case root == nil:
		return dictionary{}, nil
	}
	return new(yamlReader).read(root, 0)
}

// onlyDocumentOf skips empty documents, since files often begin or end with a separator. It returns nil if there is no other.
func onlyDocumentOf(text string) (root *yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, safeError("the argument is not YAML")
		}
		switch content := document.Content[0]; {
		case content.ShortTag() == "!!null" && content.Value == "":
		case root != nil:
			return nil, safeError("the argument has more than one YAML document")
		default:
			root = content
		}
	}
}

// yamlReader counts the nodes and the text that it has read through aliases, which can repeat each other.
type yamlReader struct{ openAliases, aliased, aliasedBytes int }

func (y *yamlReader) read(node *yaml.Node, depth int) (any, error) {
	if y.openAliases > 0 {
		y.aliased++
		y.aliasedBytes += textIn(node)
	}
	switch {
	case y.aliased > maxAliased:
		return nil, safeError(fmt.Sprintf("the YAML's aliases stand for more than %d elements", maxAliased))
	case y.aliasedBytes > maxString:
		return nil, safeError(fmt.Sprintf("the YAML's aliases stand for more than %d MiB", maxString>>20))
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

// textIn is the length of a node's own text, which for a mapping is that of its keys.
func textIn(node *yaml.Node) int {
	length := len(node.Tag) + len(node.Value)
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		length += len(node.Content[i].Value)
	}
	return length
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
