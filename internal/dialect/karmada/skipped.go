package karmada

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/compat/karmada/cluster"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/deliver/tokens"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
)

var reservedNamespaces = glob.List{"karmada-system", "karmada-cluster", "karmada-es-*"}

func (k *karmada) skipsNamespace(namespace string) bool {
	return namespace == k.host.SystemNamespace || reservedNamespaces.Match(namespace) || k.skipped.match(namespace)
}

// isTemplate is false for what no policy selects, however it is written.
func (k *karmada) isTemplate(meta *kube.Meta) bool {
	switch {
	case k.skipsNamespace(meta.Namespace):
		return false
	case meta.Kind == kube.ConfigMap && meta.Name == "kube-root-ca.crt":
		return false // each cluster keeps its own
	case slices.ContainsFunc(meta.Owners, func(o metav1.OwnerReference) bool { return o.APIVersion == cluster.GroupVersion.String() }):
		return false // It is a member's credential, even if its Cluster has just been deleted.
	}
	return meta.Labels[ledger.Label] == "" && meta.Annotations[kube.ReplacementAnnotation] == "" && !tokens.IsCollected(meta)
}

// expressions is a flag of regular expressions, each of which must match a whole name.
type expressions struct {
	list  []*regexp.Regexp
	given bool
}

func (e *expressions) match(namespace string) bool {
	return slices.ContainsFunc(e.list, func(r *regexp.Regexp) bool { return r.MatchString(namespace) })
}

func (e *expressions) Set(text string) error {
	if !e.given {
		e.list, e.given = nil, true
	}
	for _, item := range glob.Parse(text) {
		expression, err := regexp.Compile("^(?:" + item + ")$")
		if err != nil {
			return err
		}
		e.list = append(e.list, expression)
	}
	return nil
}

func (e *expressions) String() string {
	var items []string
	for _, expression := range e.list {
		items = append(items, strings.TrimSuffix(strings.TrimPrefix(expression.String(), "^(?:"), ")$"))
	}
	return strings.Join(items, ",")
}

func (*expressions) Type() string { return "strings" }
