package inspect

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// On the command line, the engines see only what the caller may list. They would call everything
// else missing, or blame the controller's settings for it. This file corrects those answers.

// Watches reports whether the controller serves a namespace, as far as the caller can tell.
func (v *Inventory) Watches(namespace string) bool {
	return len(v.Watched) == 0 || slices.Contains(v.Watched, namespace)
}

// CheckNamespace says why Keyward can manage nothing in a namespace. It returns nil
// if it can, if the caller cannot tell, and for the empty name, which stands for all.
func (v *Inventory) CheckNamespace(ctx context.Context, name string) *problem.Problem {
	if name == "" {
		return nil
	}
	namespace, err := kube.Find[corev1.Namespace](ctx, v.Host.Views.Cached, "", name)
	switch {
	case namespace == nil && err == nil:
		return problem.Wait(problem.NamespaceMissing, "namespace %s does not exist", name)
	case !v.Watches(name):
		return v.Host.Cluster.OutOfReach(name)
	}
	return nil
}

// hiddenByRights returns a problem if the controller can see an object, and the caller cannot.
func (v *Inventory) hiddenByRights(ref kube.Ref) *problem.Problem {
	_, err := v.Host.Cluster.Known(ref)
	if err == nil || ref.Member != "" || !v.Watches(ref.Namespace) {
		return nil
	}
	return problem.Retry(problem.From(err).Reason, "you may not list %ss in namespace %s, so there is no telling", ref.Kind, ref.Namespace)
}

// allowForRights makes the state of a copy unknown if the caller cannot see it or its source.
func (v *Inventory) allowForRights(c *deliver.Copy, source kube.Ref) {
	var hiddenSource *problem.Problem
	if source.Name != "" { // A route that combines sources has no single one.
		hiddenSource = v.hiddenByRights(source)
	}
	if hidden := cmp.Or(hiddenSource, v.hiddenByRights(c.Ref)); hidden != nil {
		c.State = deliver.CopyUnknown
		c.Cause = hidden
		c.Keys = nil
	}
}

func choosesByPattern(route *deliver.Route) bool {
	return slices.ContainsFunc(route.Destinations, func(d deliver.Destination) bool { return d.Matches != nil })
}

// hiddenDestinations returns a problem if a route may have copies that the caller cannot see.
func (v *Inventory) hiddenDestinations(route *deliver.Route) *problem.Problem {
	if !choosesByPattern(route) {
		return nil
	}
	if v.hasHiddenNamespaces {
		return problem.Retry(problem.NotWatched, "you may not list namespaces, so there is no telling which ones it chooses")
	}
	for i := range v.namespaces {
		namespace := &v.namespaces[i]
		hidden := v.hiddenByRights(kube.Ref{Kind: route.Source.Kind, Namespace: namespace.Name})
		if hidden != nil && slices.ContainsFunc(route.Destinations, func(d deliver.Destination) bool { return d.Has(namespace) }) {
			return hidden
		}
	}
	return nil
}

// mayNotRead reports whether the caller's rights hide an owner, which then is not known to be gone.
func (v *Inventory) mayNotRead(ctx context.Context, owner owned.Owner) bool {
	if v.routes[owner] != nil || !v.Host.Deliver.Serves(owner.API) {
		return false
	}
	err := v.load(ctx, []owned.Owner{owner})
	return err != nil || v.routes[owner] != nil || apierrors.IsForbidden(v.unreadable[owner])
}
