// Package inventory answers what Keyward manages and where a Secret is, from the
// caller's own view of the cluster. It judges copies with the engines' own code.
package inventory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/index"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/owned"
	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/restart"
)

// Inventory is one look at a cluster.
type Inventory struct {
	// Host has every dialect installed and none started. Its cluster has synced, and its views are a Snapshot.
	Host     *dialect.Host
	Dialects []dialect.Dialect
	// Certain says that those are the ones which the controller has on.
	Certain bool
	// Scope is the namespaces whose Secrets can be seen. Empty means all.
	Scope []string
	// Restarts is nil if they are off.
	Restarts *restart.Settings

	unseen sets.Set[string]
	// unlisted has the kinds that could not be listed, by where.
	unlisted index.Index[string, string]
	// routes has those that have been loaded, and opaque why others could not be.
	routes    map[owned.Owner]*deliver.Route
	opaque    map[owned.Owner]error
	connected sets.Set[string]
}

// Unseen says what could not be read, and the answers therefore lack.
func (v *Inventory) Unseen() []string {
	lines := v.unseen.Clone()
	for where, kinds := range v.unlisted {
		lines.Insert(fmt.Sprintf("you may not list %s in %s", strings.Join(sets.List(kinds), ", "), where))
	}
	return sets.List(lines)
}

func (v *Inventory) refused(kind, where string) {
	if v.unlisted == nil {
		v.unlisted = index.Index[string, string]{}
	}
	v.unlisted.Add(where, kind)
}

// Incomplete reports whether whole kinds are missing from the answers.
func (v *Inventory) Incomplete() bool { return len(v.unlisted) > 0 }

// Miss adds to that.
func (v *Inventory) Miss(format string, args ...any) {
	if v.unseen == nil {
		v.unseen = sets.New[string]()
	}
	v.unseen.Insert(problem.Printable(fmt.Sprintf(format, args...)))
}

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
			if !slices.Contains(d.Groups, kind.Group) || !scheme.Recognizes(listKind(kind)) || !wanted(api) {
				continue
			}
			mapping, err := v.Host.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
			if meta.IsNoMatchError(err) && v.Certain {
				v.Miss("the CRDs of %s are not installed, so that dialect waits for them", kind.Group)
			}
			if meta.IsNoMatchError(err) || err == nil && len(namespaces) > 0 && mapping.Scope.Name() == meta.RESTScopeNameRoot {
				continue
			} else if err != nil {
				return nil, err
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
			if in := item.(client.Object).GetNamespace(); len(namespaces) == 0 || slices.Contains(namespaces, in) {
				items = append(items, item.(client.Object))
			}
			return nil
		})
	}
	const fewNamespaces = 10
	if len(namespaces) == 0 || len(namespaces) > fewNamespaces {
		if err := read(""); !apierrors.IsForbidden(err) {
			return items, err
		}
	}
	if len(namespaces) == 0 {
		v.refused(kind.Kind, "the whole cluster")
		if namespaced, _ := v.Host.Client.RESTMapper().RESTMapping(kind.GroupKind()); namespaced != nil && namespaced.Scope.Name() != meta.RESTScopeNameRoot {
			namespaces = v.Scope
		}
	}
	var refused []string
	for _, namespace := range namespaces {
		if err := read(namespace); apierrors.IsForbidden(err) {
			refused = append(refused, namespace)
		} else if err != nil {
			return nil, err
		}
	}
	if len(refused) > 0 {
		v.refused(kind.Kind, few(refused))
	}
	return items, nil
}

func few(names []string) string {
	const most = 5
	return problem.List(names, most)
}

// annotated returns the objects that may ask something of a dialect by annotation.
func (v *Inventory) annotated(namespace string) (owners []owned.Owner) {
	for object := range v.Host.Cluster.All() {
		for _, d := range v.Dialects {
			api := dialect.KindAPI(d.Name, object.Kind)
			asks := slices.ContainsFunc(slices.Collect(maps.Keys(object.Annotations)), func(name string) bool {
				return slices.ContainsFunc(d.AnnotationPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
			})
			if asks && v.Host.Deliver.Serves(api) && (namespace == "" || object.Namespace == namespace) {
				owners = append(owners, api.Owner(object.Namespace, object.Name))
			}
		}
	}
	return owners
}

// load gives the engine the namespaces, and the routes of owners.
func (v *Inventory) load(ctx context.Context, owners []owned.Owner) error {
	if err := v.loadNamespaces(ctx); err != nil {
		return err
	}
	v.routes, v.opaque = map[owned.Owner]*deliver.Route{}, map[owned.Owner]error{}
	opened := sets.New[owned.API]()
	for _, owner := range owners {
		if !opened.Has(owner.API) {
			opened.Insert(owner.API)
			v.Host.Deliver.Open(owner.API)
		}
		switch route, err := v.Host.Deliver.Load(ctx, owner); {
		case apierrors.IsForbidden(err), meta.IsNoMatchError(err), problem.Is(err, problem.NotWatched):
			v.opaque[owner] = err
		case err != nil:
			return err
		case route != nil:
			v.routes[owner] = route
		}
	}
	return nil
}

func (v *Inventory) loadNamespaces(ctx context.Context) error {
	var all corev1.NamespaceList
	err := v.Host.Views.Cached.List(ctx, &all)
	if apierrors.IsForbidden(err) {
		v.Miss("you may not list namespaces, so copies that are wanted in others are not counted")
		err = nil
		for _, name := range v.Scope {
			namespace, failure := kube.Find[corev1.Namespace](ctx, v.Host.Views.Cached, "", name)
			if namespace != nil {
				all.Items = append(all.Items, *namespace)
			} else if !apierrors.IsForbidden(failure) {
				err = errors.Join(err, failure)
			}
		}
	}
	for _, namespace := range all.Items {
		v.Host.Deliver.SetNamespace(namespace.Name, &namespace)
	}
	return err
}

// inspect judges a route's copies. It first connects to the dialect's members, with
// their credentials if the caller may read those.
func (v *Inventory) inspect(ctx context.Context, route *deliver.Route) ([]deliver.Copy, error) {
	if len(route.Legs) > 0 {
		if err := v.connect(ctx, route.Dialect); err != nil {
			return nil, err
		}
	}
	return v.Host.Deliver.Inspect(ctx, route), ctx.Err()
}

func (v *Inventory) connect(ctx context.Context, dialectName string) error {
	if v.connected.Has(dialectName) {
		return nil
	}
	v.connected = v.connected.Union(sets.New(dialectName))
	members, err := v.objects(ctx, nil, func(api owned.API) bool { return api.Dialect == dialectName && v.Host.Members.Registers(api) })
	if err != nil {
		return err
	}
	for _, member := range members {
		v.Host.Members.Refresh(member.owner)
	}
	refusals, err := v.Host.Members.Survey(ctx)
	for _, refusal := range refusals {
		v.Miss("%s cannot be looked at from here: %s", refusal.Owner, refusal.Note)
	}
	return err
}
