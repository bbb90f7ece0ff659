package secretgen

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"keyward.dev/keyward/api/compat/secretgen/sharing"
)

const (
	everyNamespace     = "*"
	excludedAnnotation = prefix + "excluded-from-wildcard-matching"
)

// offer says which namespaces an export permits. The zero value permits none.
type offer struct {
	names    []string
	selector []sharing.Requirement
}

// offerOf reads an export, which may be nil. One with faults offers nothing.
func offerOf(export *sharing.SecretExport) (o offer, faults []string) {
	if export == nil || export.DeletionTimestamp != nil {
		return offer{}, nil
	}
	o = offer{export.Spec.ToNamespaces, export.Spec.ToNamespacesSelector}
	if export.Spec.ToNamespace != "" {
		o.names = append([]string{export.Spec.ToNamespace}, o.names...)
	}
	if len(o.names)+len(o.selector) == 0 {
		faults = append(faults, "Expected to have at least one non-empty to namespace or to namespace annotation")
	}
	for _, name := range o.names {
		if name == "" {
			faults = append(faults, "Expected to namespace to be non-empty")
		}
	}
	for _, requirement := range o.selector {
		switch needsValues := requirement.Operator == metav1.LabelSelectorOpIn || requirement.Operator == metav1.LabelSelectorOpNotIn; {
		case needsValues && len(requirement.Values) == 0:
			faults = append(faults, "Values must be specified when `operator` is 'In' or 'NotIn'")
		case !needsValues && len(requirement.Values) > 0:
			faults = append(faults, "Values may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
		}
	}
	if len(faults) > 0 {
		return offer{}, faults
	}
	return o, nil
}

func (o offer) permits(namespace *corev1.Namespace) bool {
	_, excluded := namespace.Annotations[excludedAnnotation]
	if slices.Contains(o.names, namespace.Name) || !excluded && slices.Contains(o.names, everyNamespace) {
		return true
	}
	if len(o.selector) == 0 {
		return false
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(namespace)
	return err == nil && !slices.ContainsFunc(o.selector, func(r sharing.Requirement) bool { return !holds(r, fields) })
}

// holds compares a field as text, and a missing one as empty. A key that cannot
// be evaluated fails, whatever the operator.
func holds(requirement sharing.Requirement, fields any) bool {
	key, err := parseExpression("{." + requirement.Key + "}")
	if err != nil {
		return false
	}
	found, err := key.evaluate(fields, true)
	if err != nil {
		return false
	}
	switch requirement.Operator {
	case metav1.LabelSelectorOpIn:
		return slices.Contains(requirement.Values, found)
	case metav1.LabelSelectorOpNotIn:
		return !slices.Contains(requirement.Values, found)
	case metav1.LabelSelectorOpExists:
		return found != ""
	case metav1.LabelSelectorOpDoesNotExist:
		return found == ""
	}
	return false
}
