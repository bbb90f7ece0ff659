package fault

import (
	"strings"

	"keyward.dev/keyward/test/fault/model"
)

// modelFields is part of a manifest or of a merge patch.
type modelFields = map[string]any

// modelValueLengths tell whose a generated value is, wherever it turns up.
var modelValueLengths = map[model.Path]int{model.Managed: 24, model.Password: 28}

// modelOwn confines a name, glob or label to this test, as the cluster has others' namespaces too.
func modelOwn(text string) string {
	if text == "" {
		return ""
	}
	return "~" + text
}

func modelOwnAll(texts []string) (own []string) {
	for _, text := range texts {
		own = append(own, modelOwn(text))
	}
	return own
}

// modelAnnotate is a merge patch, which removes the annotations that are empty.
func modelAnnotate(annotations map[string]string) modelFields {
	patch := modelFields{}
	for name, text := range annotations {
		if patch[name] = text; text == "" {
			patch[name] = nil
		}
	}
	return modelFields{"metadata": modelFields{"annotations": patch}}
}

func modelNamespaceManifest(n model.Namespace) modelFields {
	metadata := modelFields{"name": modelOwn(n.Name)}
	if n.Tier != "" {
		metadata["labels"] = modelFields{"tier": modelOwn(n.Tier)}
	}
	if n.AcceptFrom != "" {
		metadata["annotations"] = modelFields{"keyward.dev/accept-from": modelOwn(n.AcceptFrom)}
	}
	return modelFields{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
}

func modelDeletionPolicy(retain bool) string {
	if retain {
		return "Retain"
	}
	return "Delete"
}

func modelDestination(d model.Delivery) modelFields {
	if d.Site() == model.Store {
		return modelFields{"store": modelFields{
			"kind": "ClusterStore", "name": modelStoreName, "key": modelOwn(d.As), "checkInterval": modelStoreInterval, "deletionPolicy": modelDeletionPolicy(d.Retain),
		}}
	}
	namespaces := modelFields{}
	if len(d.To.Names) > 0 {
		namespaces["names"] = modelOwnAll(d.To.Names)
	}
	if d.To.Tier != "" {
		namespaces["selector"] = modelFields{"matchLabels": modelFields{"tier": modelOwn(d.To.Tier)}}
	}
	if d.Except != "" {
		namespaces["exclude"] = []string{modelOwn(d.Except)}
	}
	to := modelFields{"namespaces": namespaces}
	if d.As != "" {
		to["name"] = d.As
	}
	if d.Site() == model.Member {
		to["clusters"] = modelFields{"names": []string{modelPath(model.MemberCluster.Path)}}
	}
	return to
}

func modelDeliverySpec(d model.Delivery) modelFields {
	source := modelFields{"name": d.Source}
	if d.OfConfigMap {
		source["kind"] = "ConfigMap"
	}
	spec := modelFields{"source": source, "to": []modelFields{modelDestination(d)}, "deletionPolicy": modelDeletionPolicy(d.Retain)}
	if d.RenameTo != "" {
		spec["keys"] = modelFields{"include": []string{d.Only}, "rename": modelFields{d.Only: d.RenameTo}}
	} else if d.Only != "" {
		spec["keys"] = modelFields{"include": []string{d.Only}}
	}
	return spec
}

func modelExportSpec(e model.Export) modelFields {
	switch {
	case e.To.Tier != "":
		return modelFields{"dangerousToNamespacesSelector": []modelFields{{"key": "metadata.labels.tier", "operator": "In", "values": []string{modelOwn(e.To.Tier)}}}}
	case e.To.Names[0] == "*":
		return modelFields{"toNamespace": "*"}
	default:
		return modelFields{"toNamespaces": modelOwnAll(e.To.Names)}
	}
}

func modelGeneratorSpec(g model.Generator) modelFields {
	length := modelValueLengths[g.Path]
	if g.Path == model.Password {
		return modelFields{"length": length, "secretTemplate": modelFields{"type": g.Type, "stringData": g.Template}}
	}
	data := modelFields{}
	for key, text := range g.Template {
		data[key] = strings.ReplaceAll(text, model.Placeholder, "{{ .value }}")
	}
	value := modelFields{"password": modelFields{"length": length}}
	if g.Overlap {
		value["rotate"] = modelFields{"keepPrevious": modelFields{"for": "1d"}}
		data[model.PreviousKey] = `{{ previous "value" }}`
	}
	return modelFields{
		"values":         modelFields{"value": value},
		"template":       modelFields{"type": g.Type, "data": data},
		"deletionPolicy": modelDeletionPolicy(g.Retain),
	}
}

func modelFetcherSpec(f model.Fetcher) modelFields {
	return modelFields{"values": modelFields{model.FetchedKey: modelFields{"store": modelFields{
		"kind": "ClusterStore", "name": modelStoreName, "key": modelOwn(f.From().Name), "property": model.FetchedKey, "refreshInterval": modelStoreInterval,
	}}}}
}

func modelMemberAccessPatch(m model.MemberAccess) modelFields {
	return modelFields{"spec": modelFields{"allowedNamespaces": modelFields{"names": modelOwnAll(m.Senders)}, "targetNamespaces": modelOwnAll(m.Targets)}}
}

// modelOfferAnnotations returns every annotation that a source can have, empty if it has not.
func modelOfferAnnotations(o model.Offer) map[string]string {
	const replicator, reflector = "replicator.v1.mittwald.de/", "reflector.v1.k8s.emberstack.com/reflection-"
	patterns := func(s model.Scope) string {
		return strings.ReplaceAll(strings.Join(modelOwnAll(s.Names), ","), "*", ".*")
	}
	selector := func(s model.Scope) string {
		if s.Tier == "" {
			return ""
		}
		return "tier=" + modelOwn(s.Tier)
	}
	enabled := func(s model.Scope) string {
		if s.IsZero() {
			return ""
		}
		return "true"
	}
	return map[string]string{
		replicator + "replicate-to":                   patterns(o.Push),
		replicator + "replicate-to-matching":          selector(o.Push),
		replicator + "replication-allowed":            enabled(o.Pull),
		replicator + "replication-allowed-namespaces": patterns(o.Pull),
		reflector + "allowed":                         enabled(o.Reflect),
		reflector + "allowed-namespaces":              patterns(o.Reflect),
		reflector + "allowed-namespaces-selector":     selector(o.Reflect),
		reflector + "auto-enabled":                    enabled(o.AutoReflect),
		reflector + "auto-namespaces":                 patterns(o.AutoReflect),
		reflector + "auto-namespaces-selector":        selector(o.AutoReflect),
	}
}

// modelRequestAnnotations returns every annotation that asks for data, empty but for the request's.
func modelRequestAnnotations(r model.Request) map[string]string {
	annotations := map[string]string{model.FillFrom: "", model.ReplicateFrom: "", model.Reflects: ""}
	if r.Annotation != "" {
		annotations[r.Annotation] = modelPath(r.From)
	}
	return annotations
}
