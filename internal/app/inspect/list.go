package inspect

import (
	"context"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube/owned"
)

// wholeCluster is where a list across all namespaces was refused.
const wholeCluster = "the whole cluster"

// object is one of a dialect's own kinds.
type object struct {
	client.Object
	owner   owned.Owner
	dialect dialect.Dialect
}

// objects lists the dialects' kinds in namespaces, and if that is empty also those that are cluster-scoped.
func (v *Inventory) objects(ctx context.Context, namespaces []string, wanted func(owned.API) bool) (objects []object, err error) {
	scheme := v.Host.Client.Scheme()
	for _, d := range v.Dialects {
		for kind := range scheme.AllKnownTypes() {
			api := owned.API{Dialect: d.Name, Kind: kind.Kind}
			isServed := slices.Contains(d.Groups, kind.Group) && !slices.Contains(d.InputGroups, kind.Group)
			if !isServed || !scheme.Recognizes(listKind(kind)) || !wanted(api) {
				continue
			}
			mapping, err := v.Host.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
			switch {
			case meta.IsNoMatchError(err):
				if v.Certain {
					v.Miss("the CRDs of %s are not installed, so that dialect waits for them", kind.Group)
				}
				continue
			case err != nil:
				return nil, err
			case len(namespaces) > 0 && mapping.Scope.Name() == meta.RESTScopeNameRoot:
				continue
			}
			items, err := v.list(ctx, kind, namespaces)
			if err != nil {
				return nil, err
			}
			for _, item := range items {
				objects = append(objects, object{item, api.Owner(item.GetNamespace(), item.GetName()), d})
			}
		}
	}
	return objects, nil
}

func listKind(kind schema.GroupVersionKind) schema.GroupVersionKind {
	return kind.GroupVersion().WithKind(kind.Kind + "List")
}

// list returns the objects of a kind in namespaces, or in all that can be seen if that is empty.
func (v *Inventory) list(ctx context.Context, kind schema.GroupVersionKind, namespaces []string) (items []client.Object, err error) {
	read := func(namespace string) error {
		list, err := v.Host.Client.Scheme().New(listKind(kind))
		if err == nil {
			err = v.Host.Views.Cached.List(ctx, list.(client.ObjectList), client.InNamespace(namespace))
		}
		if err != nil {
			return err
		}
		return meta.EachListItem(list, func(item runtime.Object) error {
			if isAmong(namespaces, item.(client.Object).GetNamespace()) {
				items = append(items, item.(client.Object))
			}
			return nil
		})
	}
	mapping, _ := v.Host.Client.RESTMapper().RESTMapping(kind.GroupKind())
	isNamespaced := mapping != nil && mapping.Scope.Name() != meta.RESTScopeNameRoot
	refused, err := v.readEach(namespaces, isNamespaced, read)
	for _, where := range refused {
		v.refused(kind.Kind, where)
	}
	return items, err
}

// readEach calls read for the whole cluster or for single namespaces, whichever
// takes fewer calls and is allowed. It returns where that was refused, in words.
func (v *Inventory) readEach(namespaces []string, isNamespaced bool, read func(namespace string) error) (refused []string, err error) {
	const fewNamespaces = 10
	if len(namespaces) == 0 || len(namespaces) > fewNamespaces {
		if err := read(""); !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	if len(namespaces) == 0 {
		refused = append(refused, wholeCluster)
		if isNamespaced {
			namespaces = v.Scope
		}
	}
	var forbidden []string
	for _, namespace := range namespaces {
		if err := read(namespace); apierrors.IsForbidden(err) {
			forbidden = append(forbidden, namespace)
		} else if err != nil {
			return nil, err
		}
	}
	if len(forbidden) > 0 {
		refused = append(refused, shortList(forbidden))
	}
	v.wasRefused = v.wasRefused || len(refused) > 0
	return refused, nil
}

// isAmong is true for any namespace if the list is empty.
func isAmong(namespaces []string, namespace string) bool {
	return len(namespaces) == 0 || slices.Contains(namespaces, namespace)
}

// annotated returns the objects that may ask something of a dialect by annotation.
func (v *Inventory) annotated(namespace string) (owners []owned.Owner) {
	for object := range v.Host.Cluster.InNamespace(namespace) {
		for _, d := range v.Dialects {
			api := dialect.KindAPI(d.Name, object.Kind)
			asks := slices.ContainsFunc(slices.Collect(maps.Keys(object.Annotations)), func(name string) bool {
				return slices.ContainsFunc(d.AnnotationPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
			})
			if asks && v.Host.Deliver.Serves(api) {
				owners = append(owners, api.Owner(object.Namespace, object.Name))
			}
		}
	}
	return owners
}
