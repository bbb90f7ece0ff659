package render

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// needsQuotes finds the texts that the library would write in a way that does not read back the same: what YAML 1.1
// takes for a truth value, a number in base 60 or a merge, lines that begin with white space, and Unicode's own line breaks.
var needsQuotes = regexp.MustCompile(`^((?i:y|n|yes|no|on|off)|[-+]?[0-9][0-9_]*(:[0-9_.]+)+|<<|=)$|^\s|[\x{85}\x{2028}\x{2029}]`)

// toYAML builds the nodes itself, because the library's order of keys is random for some sets of them.
func toYAML(document any) (string, error) {
	root := nodeOf(reflect.ValueOf(document))
	// As in Helm, the result has no final line break, so a last text must not depend on that for its own.
	if last := lastNodeOf(root); strings.HasSuffix(last.Value, "\n") {
		last.Style = yaml.DoubleQuotedStyle
	}
	// Each line is indented, so the result can be a hundred times as large as the document.
	var output boundedOutput
	encoder := yaml.NewEncoder(&output)
	encoder.SetIndent(2)
	if errors.Join(encoder.Encode(root), encoder.Close()) != nil {
		return "", errTooLarge // The nodes are valid, so only the writer can fail.
	}
	return strings.TrimSuffix(output.text.String(), "\n"), nil
}

func nodeOf(v reflect.Value) *yaml.Node {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch {
	case !v.IsValid():
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case v.Kind() == reflect.Map:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.SortedFunc(v.Seq(), func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) }) {
			node.Content = append(node.Content, nodeOf(key), nodeOf(v.MapIndex(key)))
		}
		return node
	case v.Kind() == reflect.Slice:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range v.Seq2() {
			node.Content = append(node.Content, nodeOf(item))
		}
		return node
	case v.Type() == reflect.TypeFor[string]():
		node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: v.String()}
		if needsQuotes.MatchString(node.Value) {
			node.Style = yaml.DoubleQuotedStyle
		}
		return node
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v.Interface())}
}

func lastNodeOf(node *yaml.Node) *yaml.Node {
	for len(node.Content) > 0 {
		node = node.Content[len(node.Content)-1]
	}
	return node
}
