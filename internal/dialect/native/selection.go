package native

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/glob"
	"keyward.dev/keyward/internal/problem"
)

// destinationOf gives each namespace of a selection a copy of that name.
func destinationOf(name string, selection *v1alpha1.NamespaceSelection) (deliver.Destination, error) {
	destination, excluded := deliver.Destination{Name: name}, glob.Of(selection.Exclude)
	var patterns glob.List
	for _, pattern := range glob.Of(selection.Names) {
		if !glob.IsLiteral(pattern) {
			patterns = append(patterns, pattern)
		} else if !excluded.Match(pattern) {
			destination.Named = append(destination.Named, pattern)
		}
	}
	// No selector gives one that matches nothing.
	selector, err := metav1.LabelSelectorAsSelector(selection.Selector)
	if err != nil {
		return destination, fmt.Errorf("the selector is invalid: %w", err)
	}
	if len(patterns) > 0 || selection.Selector != nil {
		destination.Matches = func(namespace *corev1.Namespace) bool {
			// Labels that cannot be read may match. Consent reports that there is no telling.
			unreadable := namespace.Labels == nil && selection.Selector != nil
			return (patterns.Match(namespace.Name) || unreadable || selector.Matches(labels.Set(namespace.Labels))) && !excluded.Match(namespace.Name)
		}
	}
	return destination, nil
}

func admits(allowed *v1alpha1.NamespaceSelection, namespace *corev1.Namespace) bool {
	if allowed == nil || namespace == nil {
		return false
	}
	chosen, err := destinationOf("", allowed)
	return err == nil && chosen.Has(namespace)
}

// checkAllowed returns what is wrong with an administrator's allowedNamespaces, which may be nil.
func checkAllowed(allowed *v1alpha1.NamespaceSelection) error {
	if allowed == nil {
		return nil
	}
	if _, err := destinationOf("", allowed); err != nil {
		return problem.Stall(problem.InvalidSpec, "allowedNamespaces: %v", err)
	}
	return nil
}
