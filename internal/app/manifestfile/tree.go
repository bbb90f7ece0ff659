package manifestfile

import (
	"iter"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// fitsExpanded reports whether a tree has at most *left nodes once its aliases are expanded.
func fitsExpanded(node *yaml.Node, left *int, depth int) bool {
	// An anchor that contains itself has no end.
	const maxDepth = 1000
	*left--
	if *left < 0 || depth > maxDepth {
		return false
	}
	// An alias of a long text costs as much as many nodes.
	const bytesPerNode = 64
	*left -= len(node.Value) / bytesPerNode
	if node.Alias != nil {
		return fitsExpanded(node.Alias, left, depth+1)
	}
	for _, child := range node.Content {
		if !fitsExpanded(child, left, depth+1) {
			return false
		}
	}
	return true
}

// firstNode returns the first node of a tree that matches, or nil.
func firstNode(node *yaml.Node, matches func(*yaml.Node) bool) *yaml.Node {
	if matches(node) {
		return node
	}
	for _, child := range node.Content {
		if found := firstNode(child, matches); found != nil {
			return found
		}
	}
	return nil
}

// hasCollectionAsKey is true of what an unquoted {{ template }} is to YAML.
func hasCollectionAsKey(node *yaml.Node) bool {
	for key := range ownEntries(node) {
		if resolved(key).Kind != yaml.ScalarNode {
			return true
		}
	}
	return false
}

func lastLine(node *yaml.Node) int {
	for len(node.Content) > 0 {
		node = node.Content[len(node.Content)-1]
	}
	return node.Line
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

// ownEntries yields the keys and values that are written in a mapping, and nothing for another node.
func ownEntries(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

// descend follows as much of a path as exists. It returns the node and line that it has reached, and the rest of the path.
func descend(node *yaml.Node, line int, path string) (*yaml.Node, int, string) {
	for path != "" {
		child, childLine, rest := step(resolved(node), strings.TrimPrefix(path, "."))
		if child == nil {
			break
		}
		node, line, path = child, childLine, rest
	}
	return resolved(node), line, path
}

// step follows the first element of a path. Keys may hold dots, so the longest that fits is taken.
func step(node *yaml.Node, path string) (child *yaml.Node, line int, rest string) {
	if node.Kind == yaml.SequenceNode {
		number, after, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
		index, err := strconv.Atoi(number)
		if err != nil || index < 0 || index >= len(node.Content) {
			return nil, 0, path
		}
		return node.Content[index], node.Content[index].Line, after
	}
	rest = path
	for key, value := range ownEntries(node) {
		for _, spelling := range []string{key.Value, "[" + key.Value + "]", `["` + key.Value + `"]`} {
			after, fits := strings.CutPrefix(path, spelling)
			endsElement := after == "" || after[0] == '.' || after[0] == '['
			if fits && endsElement && len(after) < len(rest) {
				child, line, rest = value, key.Line, after
			}
		}
	}
	return child, line, rest
}

// duplicatesIn finds the keys that a mapping has twice, at any depth.
func duplicatesIn(d *document, node *yaml.Node, path string) (found []Duplicate) {
	if node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			found = append(found, duplicatesIn(d, item, path+"["+strconv.Itoa(i)+"]")...)
		}
		return found
	}
	firstLines := map[string]int{}
	for key, value := range ownEntries(node) {
		field := strings.TrimPrefix(path+"."+key.Value, ".")
		if first, isRepeated := firstLines[key.Value]; isRepeated && key.Tag != "!!merge" {
			found = append(found, Duplicate{Position: d.at(key.Line), Field: field, FirstLine: d.at(first).Line})
		} else {
			firstLines[key.Value] = key.Line
		}
		if len(value.Content) > 0 {
			found = append(found, duplicatesIn(d, value, field)...)
		}
	}
	return found
}
