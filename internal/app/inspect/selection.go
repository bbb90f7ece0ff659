package inspect

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout/workload"
)

// builtInGroups has the groups of the annotated objects, the workloads and the owners of pods.
var builtInGroups = []string{"", "apps", "batch", "rbac.authorization.k8s.io"}

// GroupVersionKindOf returns the Kubernetes kind behind an entry. It has no version if that kind is not known.
func (v *Inventory) GroupVersionKindOf(api owned.API) schema.GroupVersionKind {
	if kind := kube.Kind(api.Kind); slices.Contains(workload.Kinds, kind) {
		return workload.GroupVersionKind(kind)
	}
	var groups []string
	for _, d := range v.Dialects {
		if d.Name == api.Dialect {
			groups = slices.DeleteFunc(slices.Clone(d.Groups), func(group string) bool { return slices.Contains(d.InputGroups, group) })
		}
	}
	scheme := v.Host.Client.Scheme()
	for _, group := range slices.Concat(groups, builtInGroups) {
		for _, version := range scheme.VersionsForGroupKind(schema.GroupKind{Group: group, Kind: api.Kind}) {
			if _, err := v.Host.Client.RESTMapper().RESTMapping(version.WithKind(api.Kind).GroupKind(), version.Version); err == nil {
				return version.WithKind(api.Kind)
			}
		}
	}
	return schema.GroupVersionKind{Kind: api.Kind}
}

// WithLabels returns the entries whose own objects match a selector. Unseen names the kinds whose labels could not be read.
func (v *Inventory) WithLabels(ctx context.Context, entries []Entry, selector labels.Selector) ([]Entry, error) {
	namespaces := map[owned.API]sets.Set[string]{}
	for _, e := range entries {
		if namespaces[e.API] == nil {
			namespaces[e.API] = sets.New[string]()
		}
		namespaces[e.API].Insert(e.Namespace)
	}
	matching := sets.New[owned.Owner]()
	for api, where := range namespaces {
		kind := v.GroupVersionKindOf(api)
		if kind.Version == "" {
			v.refused(api.Kind, shortList(sets.List(where)))
			continue
		}
		refused, err := v.readEach(sets.List(where), true, func(namespace string) error {
			var list metav1.PartialObjectMetadataList
			list.SetGroupVersionKind(listKind(kind))
			err := v.Host.Views.Live.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector})
			for _, item := range list.Items {
				matching.Insert(api.Owner(item.Namespace, item.Name))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, place := range refused {
			v.refused(api.Kind, place)
		}
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !matching.Has(e.Owner) }), nil
}
