package find

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// maxFields is how many fields are listed for one object.
const maxFields = 50

// object is what is kept of one that has been searched.
type object struct {
	Place
	// keys names the keys of a Secret or ConfigMap that hold the value.
	keys []string
	// producers and copier are the marks that cover some of those keys. If no key holds the value, they are all the marks.
	producers []writer
	copier    *writer
	// entries is for a ledger, and isDamaged says that it could not be opened.
	entries             []entry
	isLedger, isDamaged bool
	// release is set on a Secret in which Helm keeps one.
	release *helmRelease
	// controller is what Kubernetes makes it for, as a ReplicaSet is made for a Deployment.
	controller string
}

// writer is the part of a mark that leads to where the content came from.
type writer struct {
	owner   owned.Owner
	sources []kube.Ref
	// isMinted is as in owned.Mark.
	isMinted bool
}

type helmRelease struct {
	name       string
	isDeployed bool
}

// examine searches every key and every text of an object.
func (f *finder) examine(ref kube.Ref, item *unstructured.Unstructured) *object {
	o := &object{Place: Place{Ref: ref}}
	secretType, _, _ := unstructured.NestedString(item.Object, "type")
	o.isLedger = ref.Kind == kube.Secret && secretType == string(kube.LedgerType)
	switch {
	case o.isLedger:
		f.searchLedger(o, takeData(item, "data", true))
	case ref.Kind == kube.Secret:
		f.searchData(o, "data", takeData(item, "data", true))
	case ref.Kind == kube.ConfigMap:
		f.searchData(o, "data", takeData(item, "data", false))
		f.searchData(o, "binaryData", takeData(item, "binaryData", true))
	}
	// These only repeat the names of fields.
	unstructured.RemoveNestedField(item.Object, "metadata", "managedFields")
	f.searchJSON(o, "", item.Object)

	o.readMarks(&kube.Meta{Ref: ref, Annotations: item.GetAnnotations()})
	if labels := item.GetLabels(); labels["owner"] == "helm" && slices.Contains(o.keys, "release") {
		o.release = &helmRelease{labels["name"], labels["status"] != "superseded" && labels["status"] != "uninstalled"}
	}
	if controller := metav1.GetControllerOf(item); controller != nil {
		o.controller = controller.Kind + " " + ref.Namespace + "/" + controller.Name
	}
	return o
}

// takeData takes a map of keys out of an object.
func takeData(item *unstructured.Unstructured, field string, isBase64 bool) sensitive.Data {
	entries, _ := item.Object[field].(map[string]any)
	delete(item.Object, field)
	data := make(sensitive.Data, len(entries))
	for key, entry := range entries {
		text, _ := entry.(string)
		content := []byte(text)
		if isBase64 {
			content, _ = base64.StdEncoding.DecodeString(text) // The API server has encoded it.
		}
		data[key] = sensitive.New(content)
	}
	return data
}

func (f *finder) searchData(o *object, field string, data sensitive.Data) {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		place := Field{Path: childPath(field, key)}
		if f.searchField(o, place, data[key].Reveal()) || f.searchField(o, place, []byte(key)) {
			o.keys = append(o.keys, key)
		}
	}
}

// searchJSON goes through the whole object, because a value can be in any text of a pod template: env, args, a probe's header.
func (f *finder) searchJSON(o *object, path string, node any) {
	switch node := node.(type) {
	case string:
		f.searchField(o, Field{Path: path}, []byte(node))
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			child := childPath(path, key)
			if hasUsersKeys(path) && f.searchField(o, Field{Path: child}, []byte(key)) {
				continue
			}
			f.searchJSON(o, child, node[key])
		}
	case []any:
		for i, element := range node {
			label := fmt.Sprint(i)
			if fields, isObject := element.(map[string]any); isObject {
				if name, isNamed := fields["name"].(string); isNamed {
					label = name
				}
			}
			f.searchJSON(o, path+"["+label+"]", element)
		}
	}
}

func hasUsersKeys(path string) bool {
	return strings.HasSuffix(path, ".annotations") || strings.HasSuffix(path, ".labels")
}

func childPath(parent, key string) string {
	switch {
	case strings.ContainsAny(key, "./"):
		return parent + "[" + key + "]"
	case parent == "":
		return key
	}
	return parent + "." + key
}

// searchField adds the field to the object if its content holds the value, and reports whether it does.
func (f *finder) searchField(o *object, field Field, content []byte) bool {
	result := f.Matcher.Search(content)
	if result.Gap != "" {
		f.gaps.Insert(o.Ref)
		if len(f.gaps) <= maxGaps {
			f.miss("a part of %s, as %s", o.Ref, result.Gap)
		}
	}
	if !result.Found {
		return false
	}
	field.Encodings = result.Encodings
	switch {
	case slices.ContainsFunc(o.Fields, func(other Field) bool { return other.Path == field.Path }):
	case len(o.Fields) < maxFields:
		o.Fields = append(o.Fields, field)
	case len(o.Fields) == maxFields:
		o.Fields = append(o.Fields, Field{Path: "(and more fields)"})
	}
	return true
}

func (o *object) readMarks(meta *kube.Meta) {
	writerOf := func(mark *owned.Mark, sourcesAreOn string) *writer {
		if mark == nil {
			return nil
		}
		isListed := func(key string) bool { return slices.Contains(mark.Keys, key) }
		if len(o.keys) > 0 && !mark.Whole && !mark.Minted && !slices.ContainsFunc(o.keys, isListed) {
			return nil
		}
		for i := range mark.Sources {
			if mark.Sources[i].Member == "" {
				mark.Sources[i].Member = sourcesAreOn
			}
		}
		return &writer{mark.Owner, mark.Sources, mark.Minted}
	}
	for _, mark := range owned.Producers(meta) {
		if producer := writerOf(mark, o.Member); producer != nil {
			o.producers = append(o.producers, *producer)
		}
	}
	o.copier = writerOf(owned.Delivered.Read(meta), o.Member)
	if sent := writerOf(owned.Sent.Read(meta), ""); sent != nil {
		if o.Member == "" {
			sent.sources = nil // This cluster is a member of another, which has them.
		}
		o.copier = sent
	}
}
