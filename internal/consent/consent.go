// Package consent decides whether a target has agreed to a native delivery.
package consent

import (
	"slices"
	"strings"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/glob"
	"keyward.dev/keyward/internal/problem"
)

// For returns the consent for deliveries from namespace. A user's own object
// can ask to be filled from it by any of names: the delivery's or its source's.
func For(namespace string, trusted glob.List, names ...string) deliver.Consent {
	return func(request deliver.Request) (deliver.Grant, *problem.Problem) {
		if request.Target != nil {
			from, name, _ := strings.Cut(request.Target.Annotations[v1alpha1.AnnotationFillFrom], "/")
			if strings.TrimSpace(from) == namespace && slices.Contains(names, strings.TrimSpace(name)) {
				return deliver.Grant{Invitation: v1alpha1.AnnotationFillFrom}, nil
			}
		}
		target := request.Namespace
		if target.Name == namespace || trusted.Match(namespace) || glob.Parse(target.Annotations[v1alpha1.AnnotationAcceptFrom]).Match(namespace) {
			return deliver.Grant{}, nil
		}
		return deliver.Grant{}, problem.Wait(problem.NoConsent, "namespace %s has not agreed to deliveries from %s; add %s to its annotation %s",
			target.Name, namespace, namespace, v1alpha1.AnnotationAcceptFrom)
	}
}
