package native

import (
	"strings"

	"keyward.dev/keyward/internal/base/problem"
)

const (
	namespacePlaceholder = "{namespace}"
	// hyphens ends the namespace in a store whose names can hold no other separator.
	hyphens = "--"
)

// keyPrefixFor fills in a ClusterStore's keyPrefix. No namespace's prefix begins another's.
//
// That is plain if the separator cannot be in a namespace's name. With hyphens, the keys of "a--b" would lie among
// those of "a", so it is refused. Its prefix is then left unfilled, so that it does not even name another's secret.
func keyPrefixFor(keyPrefix, namespace string) (string, *problem.Problem) {
	if strings.Contains(keyPrefix, namespacePlaceholder+hyphens) && strings.Contains(namespace, hyphens) {
		return keyPrefix, problem.Stall(problem.NotPermitted,
			"the ClusterStore's keyPrefix %s cannot keep namespace %s apart from others, since its name has %s in it; give it a vault of its own", keyPrefix, namespace, hyphens)
	}
	return strings.ReplaceAll(keyPrefix, namespacePlaceholder, namespace), nil
}
