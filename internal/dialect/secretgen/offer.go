package secretgen

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/internal/base/problem"
)

const (
	everyNamespace     = "*"
	excludedAnnotation = prefix + "excluded-from-wildcard-matching"
)

// offer says which namespaces an export permits. The zero value permits none.
type offer struct {
	names    []string
	selector []sharing.Requirement
	// tooLarge is set in place of a selector that is not evaluated.
	tooLarge *problem.Problem
}

// These bound a selector, which is evaluated for every import and every placeholder.
const (
	maxRequirements   = 32
	maxSelectorKey    = 1024
	maxSelectorWeight = 64
)

func checkSelectorSize(selector []sharing.Requirement) *problem.Problem {
	hasLongKey := slices.ContainsFunc(selector, func(r sharing.Requirement) bool { return len(r.Key) > maxSelectorKey })
	if len(selector) > maxRequirements || hasLongKey {
		return problem.Stall(problem.TooLarge, "dangerousToNamespacesSelector can have %d items, with keys of %d bytes; use fewer or shorter ones", maxRequirements, maxSelectorKey)
	}
	weight := 0
	for _, requirement := range selector {
		if key, err := parseExpression(selectorText(requirement.Key)); err == nil {
			weight += key.weight
		}
	}
	if weight > maxSelectorWeight {
		return problem.Stall(problem.TooLarge, "dangerousToNamespacesSelector has too many unions or recursive descents; name each field")
	}
	return nil
}

func selectorText(key string) string { return "{." + key + "}" }

// offerOf reads an export, which may be nil. One with faults offers nothing.
func offerOf(export *sharing.SecretExport) (o offer, faults []string) {
	if export == nil || export.DeletionTimestamp != nil {
		return offer{}, nil
	}
	o = offer{names: export.Spec.ToNamespaces, selector: export.Spec.ToNamespacesSelector}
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
	o.tooLarge = checkSelectorSize(o.selector)
	if o.tooLarge != nil {
		o.selector = nil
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
	size := sizeOf(fields)
	return err == nil && !slices.ContainsFunc(o.selector, func(r sharing.Requirement) bool { return !holds(r, fields, size) })
}

// holds compares a field as text, and a missing one as empty. A key that cannot
// be evaluated fails, whatever the operator.
func holds(requirement sharing.Requirement, fields any, size inputSize) bool {
	key, err := parseExpression(selectorText(requirement.Key))
	if err != nil {
		return false
	}
	found, err := key.evaluateWithin(fields, size, true)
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
