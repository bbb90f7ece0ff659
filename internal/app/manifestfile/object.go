package manifestfile

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// Object is one object of the input. It has an apiVersion and a kind, and nothing else has been validated.
type Object struct {
	*unstructured.Unstructured
	// Position is that of its first field.
	Position Position
	// Duplicates lists the fields that are written twice. The object has the last of each.
	Duplicates []Duplicate

	document *document
	// path leads from the document's root to the object, if that is an item of a List.
	path string
}

// Duplicate is the second mention of a field.
type Duplicate struct {
	Position
	Field     string
	FirstLine int
}

// PositionOf finds a field by a path such as spec.data[0].key or metadata.annotations[keyward.dev/rotate].
// For a field that is not written it returns the nearest enclosing one that is, and isExact is false.
// It is not safe for concurrent use.
func (o *Object) PositionOf(field string) (position Position, isExact bool) {
	_, line, rest := o.find(field)
	return o.document.at(line), rest == ""
}

// PositionInText is PositionOf for a line, counted from 1, of a field that is written as a block of text after |.
func (o *Object) PositionInText(field string, lineInText int) Position {
	node, line, rest := o.find(field)
	if rest == "" && node.Style&yaml.LiteralStyle != 0 && lineInText > 0 {
		line = node.Line + lineInText
	}
	return o.document.at(line)
}

func (o *Object) find(field string) (node *yaml.Node, line int, rest string) {
	d := o.document
	if d.root == nil {
		// The same text was parsed without a fault before.
		d.root, _ = d.parse()
	}
	node, line, _ = descend(d.root, d.root.Line, o.path)
	return descend(node, line, field)
}

const notAnObject = "this is not a Kubernetes object, since it has no apiVersion and kind; add them, or remove a stray --- above it"

func (d *document) objects() ([]*Object, []*Fault) {
	root, fault := d.parse()
	if fault != nil {
		return nil, []*Fault{fault}
	}
	if root == nil {
		return nil, nil
	}
	content, fault := d.decode(root)
	if fault != nil {
		return nil, []*Fault{fault}
	}
	return d.unpack(content, root, "", schema.GroupVersionKind{})
}

func (d *document) decode(root *yaml.Node) (content map[string]any, fault *Fault) {
	if left := maxNodes; !fitsExpanded(root, &left, 0) {
		return nil, d.tooManyNodes()
	}
	if node := firstNode(root, hasCollectionAsKey); node != nil {
		return nil, d.fault(node.Line, "YAML reads this as a map inside a key; %s", templateRemedy)
	}
	if root.Kind != yaml.MappingNode {
		return nil, nil
	}
	text, fault := d.toJSON(root)
	if fault != nil {
		return nil, fault
	}
	if json.Unmarshal(text, &content) != nil {
		return nil, d.fault(root.Line, "a number here is too large; put it in quotes")
	}
	return content, nil
}

// unpack returns the object, or the items of a List. The items of a typed list, such as a SecretList, may omit their kind, which is then implied.
func (d *document) unpack(content map[string]any, node *yaml.Node, path string, implied schema.GroupVersionKind) (objects []*Object, faults []*Fault) {
	object := &unstructured.Unstructured{Object: content}
	if content != nil && implied.Kind != "" && object.GetKind() == "" && object.GetAPIVersion() == "" {
		object.SetGroupVersionKind(implied)
	}
	if message := whyNoObject(object); message != "" {
		return nil, []*Fault{{d.at(node.Line), message}}
	}
	itemKind, isNamedList := strings.CutSuffix(object.GetKind(), "List")
	items, hasItems := content["items"].([]any)
	isEmptyList := itemKind == "" && content["items"] == nil
	if isEmptyList {
		return nil, nil
	}
	if itemKind == "" && !hasItems {
		return nil, []*Fault{d.fault(node.Line, "the items of this List are not a list; begin each with a dash")}
	}
	if !isNamedList || !hasItems {
		return []*Object{{Unstructured: object, Position: d.at(node.Line), Duplicates: duplicatesIn(d, node, ""), document: d, path: path}}, nil
	}
	for i, item := range items {
		itemPath := fmt.Sprintf(".items[%d]", i)
		itemNode, _, _ := descend(node, node.Line, itemPath)
		itemContent, _ := item.(map[string]any)
		itemObjects, itemFaults := d.unpack(itemContent, itemNode, path+itemPath, object.GroupVersionKind().GroupVersion().WithKind(itemKind))
		objects, faults = append(objects, itemObjects...), append(faults, itemFaults...)
	}
	return objects, faults
}

func whyNoObject(object *unstructured.Unstructured) string {
	hasKind, hasVersion := object.GetKind() != "", object.GetAPIVersion() != ""
	_, hasMetadata := object.Object["metadata"]
	_, versionError := schema.ParseGroupVersion(object.GetAPIVersion())
	switch {
	case hasKind && hasVersion && versionError != nil:
		return "the apiVersion has more than one slash; write it as GROUP/VERSION"
	case hasKind && hasVersion:
		return ""
	case !hasMetadata:
		return notAnObject
	case hasKind:
		return "the object has no apiVersion; add it, spelt with that one capital"
	case hasVersion:
		return "the object has no kind; add it, spelt in lower case"
	}
	return "the object has no apiVersion and no kind; add them"
}
