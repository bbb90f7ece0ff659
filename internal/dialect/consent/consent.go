// Package consent decides whether a target has agreed to a native delivery.
package consent

import (
	"slices"
	"strings"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
)

// For returns the consent for deliveries from namespace. A user's own object
// can ask to be filled from it by any of names: the delivery's or its source's.
func For(namespace string, trusted glob.List, names ...string) deliver.Consent {
	return func(request deliver.Request) (deliver.Grant, *problem.Problem) {
		target := request.Namespace
		accepted := target.Name == namespace || trusted.Match(namespace) || glob.Parse(target.Annotations[v1alpha1.AnnotationAcceptFrom]).Match(namespace)
		if Invites(request.Target, namespace, names...) {
			return deliver.Grant{Invitation: v1alpha1.AnnotationFillFrom, OnlyTarget: !accepted}, nil
		}
		if accepted {
			return deliver.Grant{Accepted: true}, nil
		}
		return deliver.Grant{}, problem.Wait(problem.NoConsent, "namespace %s has not agreed to deliveries from %s; add %s to its annotation %s",
			target.Name, namespace, namespace, v1alpha1.AnnotationAcceptFrom)
	}
}

// Invites reports whether target, which may be nil, asks to be filled from one of those names in namespace.
func Invites(target *kube.Meta, namespace string, names ...string) bool {
	if target == nil {
		return false
	}
	from, name, _ := strings.Cut(target.Annotations[v1alpha1.AnnotationFillFrom], "/")
	return strings.TrimSpace(from) == namespace && slices.Contains(names, strings.TrimSpace(name))
}
