package replicator

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

func (r *replicator) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*deliver.Route, error) {
	meta, err := view.Meta(ctx, owner.Self())
	if meta == nil {
		return nil, err
	}
	route := &deliver.Route{Instance: dialect.InstanceOf(name, meta), Source: meta.Ref}
	// A route that is only there to warn selects nothing, so any copies that it had go.
	route.Consent = deliver.Anyone
	route.Policy = deliver.Policy{OnOwnerDeleted: deliver.Remove, OnUnselected: deliver.Remove}
	behaviour := behaviour{listsKeys: meta.Kind == kube.Secret || meta.Kind == kube.ConfigMap}
	switch {
	case dialect.Has(meta, replicateFrom):
		r.pull(route, meta)
	case pushes(meta):
		behaviour.keepsType = true
		behaviour.copiesOwners = keepsOwners(meta)
		r.push(route, meta)
	case isUnclaimedCopy(meta):
		namespace, err := kube.Find[corev1.Namespace](ctx, view, "", meta.Namespace)
		if namespace == nil || r.sourceOf(meta, namespace) != nil {
			return nil, err
		}
		route.Warnings = append(route.Warnings, problem.Stall(problem.Orphaned, "%s has replicator's bookkeeping, and no source pushes it; it is kept as it is, so delete it if it is a copy that nothing uses", meta.Ref))
	default:
		return nil, nil
	}
	if !behaviour.listsKeys {
		route.Projection.Exclude = glob.List{kube.AutomountKey}
	}
	route.Finisher = behaviour
	route.Stamper = behaviour
	return route, nil
}

// keysOf returns what replicator wrote in a target. Of the kinds that have no
// data it replaces the copied fields whole.
func keysOf(target *kube.Meta) []string {
	if target.Kind == kube.Secret || target.Kind == kube.ConfigMap {
		return glob.Parse(target.Annotations[replicatedKeys])
	}
	return copiedFields[target.Kind]
}

var copiedFields = map[kube.Kind][]string{
	kube.ServiceAccount: {kube.PullSecretsKey}, kube.Role: {kube.RulesKey}, kube.RoleBinding: {kube.RoleRefKey, kube.SubjectsKey},
}

// patternsOf reads a list of namespaces.
func patternsOf(meta *kube.Meta, annotation string) pattern.List {
	return pattern.Parse(meta.Annotations[annotation], pattern.Syntax{Rewrite: withLeadingStar})
}

// withLeadingStar serves `*` and `*-dev`, on which people rely. They work in replicator by
// accident: it puts ^ before the item, and the star then makes that anchor optional.
func withLeadingStar(item string) string {
	if strings.HasPrefix(item, "*") {
		return "." + item
	}
	return item
}
