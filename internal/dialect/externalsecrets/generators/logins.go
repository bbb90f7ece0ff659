package generators

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/kube"
)

// login is a valid generator of this controller's class that logs in somewhere.
type login struct {
	id
	issuer *issuer
}

// logins returns those of one namespace or, if that is empty, of all, and those of the cluster. It skips a kind that is not served.
func (g *Generators) logins(ctx context.Context, namespace string) (logins []login, _ error) {
	for _, kind := range kinds {
		if kind.list == nil {
			continue
		}
		options := []client.ListOption{client.UnsafeDisableDeepCopy}
		if kind.name != clusterKind {
			options = append(options, client.InNamespace(namespace))
		}
		list := kind.newList()
		if err := g.host.Views.Cached.List(ctx, list, options...); err != nil && !isNotServed(err) {
			return logins, err
		}
		_ = meta.EachListItem(list, func(item runtime.Object) error { // It fails only for what is not a list.
			object := item.(client.Object)
			if defined, err := g.define(object); err == nil && defined.issuer != nil && !g.settings.IsOtherClass(defined.class) {
				logins = append(logins, login{id{kind.name, object.GetNamespace(), object.GetName()}, defined.issuer})
			}
			return nil
		})
	}
	return logins, nil
}

// isCredential reports whether a generator logs in with the Secret ref, or trusts the authorities in it.
func (g *Generators) isCredential(ctx context.Context, ref kube.Ref) bool {
	// A kind that cannot be listed has no generator that could be used.
	logins, _ := g.logins(ctx, ref.Namespace)
	return slices.ContainsFunc(logins, func(l login) bool {
		return slices.Contains(providers.NeedsOf(g.connector, scopeOf(l.id, ref.Namespace), l.issuer.translate).Objects(), ref)
	})
}

// AddNeededFlags adds the flags that this cluster's generators need beyond those given.
// It comes after Follow. A ClusterGenerator counts for the namespaces of the users that have been resolved.
func (g *Generators) AddNeededFlags(ctx context.Context, flags providers.FlagNeeds) error {
	return g.addNeededFlags(ctx, flags, func() *providers.Connector { return g.settings.DryConnector(ctx, g.host) })
}

func (g *Generators) addNeededFlags(ctx context.Context, flags providers.FlagNeeds, newConnector func() *providers.Connector) error {
	logins, err := g.logins(ctx, "")
	if err != nil || len(logins) == 0 {
		return err
	}
	connector := newConnector()
	for _, l := range logins {
		for namespace := range g.namespacesOf(l.id) {
			needs, err := providers.Examine(ctx, connector, scopeOf(l.id, namespace), l.issuer.translate)
			if err != nil {
				return err
			}
			flags.Add(namespace, needs.MissingFlags...)
		}
	}
	return nil
}

// namespacesOf returns those from which a generator takes credentials.
func (g *Generators) namespacesOf(generator id) sets.Set[string] {
	if generator.kind != clusterKind {
		return sets.New(generator.namespace)
	}
	namespaces := sets.New[string]()
	for _, user := range g.users.Dependents(generator) {
		namespaces.Insert(user.Namespace)
	}
	return namespaces
}
