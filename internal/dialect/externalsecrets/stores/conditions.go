package stores

import (
	"context"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// allows reports whether a namespace may use a store. A SecretStore can be named only from its own.
func allows(ctx context.Context, view kube.View, object *storeObject, name string) (bool, error) {
	conditions := object.spec.Conditions
	if !object.isClusterWide() || len(conditions) == 0 {
		return true, nil
	}
	namespace, err := kube.Find[corev1.Namespace](ctx, view, "", name)
	if namespace == nil {
		return false, err
	}
	return slices.ContainsFunc(conditions, func(condition api.StoreCondition) bool { return matches(condition, namespace) }), nil
}

// matches takes a selector or an expression that cannot be read for one that matches nothing.
func matches(condition api.StoreCondition, namespace *corev1.Namespace) bool {
	isFoundInName := func(expression string) bool {
		isFound, _ := regexp.MatchString(expression, namespace.Name)
		return isFound
	}
	if slices.Contains(condition.Namespaces, namespace.Name) || slices.ContainsFunc(condition.NamespaceRegexes, isFoundInName) {
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(condition.NamespaceSelector)
	return err == nil && selector.Matches(labels.Set(namespace.Labels))
}

func dependsOnLabels(conditions []api.StoreCondition) bool {
	return slices.ContainsFunc(conditions, func(condition api.StoreCondition) bool { return condition.NamespaceSelector != nil })
}

// checkConditions returns what is wrong with those of a ClusterSecretStore.
func checkConditions(object *storeObject) error {
	if !object.isClusterWide() {
		return nil
	}
	for i, condition := range object.spec.Conditions {
		if _, err := metav1.LabelSelectorAsSelector(condition.NamespaceSelector); err != nil {
			return problem.Stall(problem.InvalidSpec, "conditions[%d].namespaceSelector matches no namespace until it is mended: %v", i, err)
		}
		for _, expression := range condition.NamespaceRegexes {
			if _, err := regexp.Compile(expression); err != nil {
				return problem.Stall(problem.InvalidSpec, "conditions[%d].namespaceRegexes has one that matches no namespace until it is mended: %v", i, err)
			}
		}
	}
	return nil
}
