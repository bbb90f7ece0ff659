package templates

import (
	"cmp"
	"fmt"
	"slices"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/render"
)

// maxSources bounds the memory of a caller, which holds each of the objects whole.
const maxSources = 32

// Sources returns the Secrets and ConfigMaps that templateFrom names. spec may be nil.
// It returns none if there are too many, which Parse then refuses.
func Sources(spec *api.Template, namespace string) []kube.Ref {
	refs, _ := sources(spec, namespace)
	return refs
}

func sources(spec *api.Template, namespace string) (refs []kube.Ref, err error) {
	if spec == nil {
		return nil, nil
	}
	for _, from := range spec.TemplateFrom {
		for _, named := range objectsIn(from, namespace) {
			if !slices.Contains(refs, named.ref) {
				refs = append(refs, named.ref)
			}
		}
		if len(refs) > maxSources {
			return nil, problem.Stall(problem.TooLarge, "templateFrom names more than %d ConfigMaps and Secrets; use fewer", maxSources)
		}
	}
	return refs, nil
}

// namedObject is a ConfigMap or Secret, and those of its keys that hold templates.
type namedObject struct {
	ref   kube.Ref
	items []api.TemplateItem
}

func objectsIn(from api.TemplateFrom, namespace string) (objects []namedObject) {
	if from.ConfigMap != nil {
		objects = append(objects, namedObject{kube.Ref{Kind: kube.ConfigMap, Namespace: namespace, Name: from.ConfigMap.Name}, from.ConfigMap.Items})
	}
	if from.Secret != nil {
		objects = append(objects, namedObject{kube.SecretRef(namespace, from.Secret.Name), from.Secret.Items})
	}
	return objects
}

// textsFrom returns the texts of templateFrom, in order.
func textsFrom(spec *api.Template, namespace string, objects map[kube.Ref]*kube.Object) (texts []text, err error) {
	if _, err := sources(spec, namespace); err != nil {
		return nil, err
	}
	for i, from := range spec.TemplateFrom {
		field := fmt.Sprintf("templateFrom[%d]", i)
		section, exists := sectionOf(from.Target)
		if !exists {
			return nil, problem.Stall(problem.Unsupported, "%s: Keyward does not support the target %.60q; use Data, Annotations or Labels", field, from.Target)
		}
		entry := text{place: render.Place{Name: field, Section: section}, decoding: from.ValuesDecodingStrategy}
		for _, named := range objectsIn(from, namespace) {
			items, err := named.texts(entry, objects[named.ref])
			if err != nil {
				return nil, problem.From(fmt.Errorf("%s: %w", field, err))
			}
			texts = append(texts, items...)
		}
		if from.Literal != nil {
			entry.place.Name += ".literal"
			entry.source = []byte(*from.Literal)
			texts = append(texts, entry)
		}
	}
	return texts, nil
}

// texts returns a text like entry for each item.
func (n namedObject) texts(entry text, object *kube.Object) (texts []text, err error) {
	switch {
	case object == nil:
		return nil, problem.Wait(problem.InputMissing, "%s does not exist; create it", n.ref)
	case object.Type == kube.LedgerType:
		return nil, kube.NotAnInput(n.ref)
	}
	for _, item := range n.items {
		source, exists := object.Data[item.Key]
		if !exists {
			return nil, problem.Wait(problem.KeyMissing, "%s has no key %.253q; add it, or remove the item", n.ref, item.Key)
		}
		next := entry
		next.source = source.Reveal()
		next.isSecret = n.ref.Kind == kube.Secret
		next.place.Name = fmt.Sprintf("%s, key %s of %s", entry.place.Name, item.Key, n.ref)
		switch cmp.Or(item.TemplateAs, "Values") {
		case "Values":
			next.place.Key = item.Key
		case "KeysAndValues":
		default:
			return nil, problem.Stall(problem.InvalidSpec, "there is no templateAs %.40q; use Values or KeysAndValues", item.TemplateAs)
		}
		texts = append(texts, next)
	}
	return texts, nil
}
