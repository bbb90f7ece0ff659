package native

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
)

// These bound all the destinations of one SecretDelivery together. Its schema
// bounds each list alone, and 64 full lists would take minutes to match.
const (
	maxNames      = 4096
	maxGlobWeight = 16 << 10
)

// checkSize refuses destinations that would cost too much, before any is compiled.
func checkSize(destinations []v1alpha1.Destination) *problem.Problem {
	var patterns glob.List
	var selectors []*metav1.LabelSelector
	for _, to := range destinations {
		patterns = append(patterns, glob.Of(to.AttachTo)...)
		for _, selection := range []*v1alpha1.NamespaceSelection{to.Namespaces, (*v1alpha1.NamespaceSelection)(to.Clusters)} {
			if selection != nil {
				patterns = append(append(patterns, glob.Of(selection.Names)...), glob.Of(selection.Exclude)...)
				selectors = append(selectors, selection.Selector)
			}
		}
	}
	if len(patterns) > maxNames || patterns.Wildcards().Weight() > maxGlobWeight {
		return problem.Stall(problem.TooLarge, "spec.to can have %d names and globs in all, and its globs %d KiB; use a selector, or several deliveries", maxNames, maxGlobWeight>>10)
	}
	if err := pattern.CheckSelectorSize(selectors...); err != nil {
		return problem.Stall(problem.TooLarge, "spec.to: %v; use fewer", err)
	}
	return nil
}

// destinationOf gives each namespace of a selection a copy of that name.
func destinationOf(name string, selection *v1alpha1.NamespaceSelection) (deliver.Destination, error) {
	destination, excluded := deliver.Destination{Name: name}, glob.Of(selection.Exclude)
	var patterns glob.List
	for _, item := range glob.Of(selection.Names) {
		if !glob.IsLiteral(item) {
			patterns = append(patterns, item)
		} else if !excluded.Match(item) {
			destination.Named = append(destination.Named, item)
		}
	}
	// A nil selector matches nothing.
	selector, err := metav1.LabelSelectorAsSelector(selection.Selector)
	if err != nil {
		return destination, fmt.Errorf("the selector is invalid: %w", err)
	}
	if len(patterns) > 0 || selection.Selector != nil {
		destination.Matches = func(namespace *corev1.Namespace) bool {
			// Labels that cannot be read may match. Consent reports that there is no telling.
			unreadable := namespace.Labels == nil && selection.Selector != nil
			isChosen := patterns.Match(namespace.Name) || unreadable || selector.Matches(labels.Set(namespace.Labels))
			return isChosen && !excluded.Match(namespace.Name)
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
