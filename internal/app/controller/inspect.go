package controller

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/app/inspect"
	"keyward.dev/keyward/internal/kube"
)

// Inspect returns the cluster as the caller can see it, until ctx ends. Nothing
// that comes of it writes. namespace is where to look if they can list no others.
func Inspect(ctx context.Context, config *rest.Config, options Options, namespace string) (*inspect.Inventory, error) {
	v := &inspect.Inventory{Dialects: options.Dialects, Restarts: options.Restarts, Watched: options.WatchNamespaces}
	mgr, err := newOnlooker(config, &options)
	if err != nil {
		return nil, err
	}
	live := mgr.GetAPIReader()
	if v.Scope, err = scopeOf(ctx, live, options.WatchNamespaces, namespace); err != nil {
		return nil, fmt.Errorf("cannot use the cluster: %w", err)
	}
	if !slices.Equal(v.Scope, options.WatchNamespaces) {
		v.Miss("you may not list Secrets in every namespace")
	}
	options.WatchNamespaces = v.Scope
	c, err := assemble(mgr, &inspect.Snapshot{Live: live}, nil, options)
	if err != nil {
		return nil, err
	}
	v.Host = c.host
	go c.host.Cluster.Run(ctx)
	refused, err := c.host.Cluster.WaitForSync(ctx)
	for _, kind := range refused {
		if kind != kube.Role && kind != kube.RoleBinding || len(v.Scope) == 0 {
			v.Miss("you may not list the kind %s", kind)
		}
	}
	return v, err
}

// scopeOf returns those of the watched namespaces in which Secrets can be listed. Empty means all, in both.
func scopeOf(ctx context.Context, live client.Reader, watched []string, fallback string) (scope []string, err error) {
	mayList := func(namespace string) (bool, error) {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
		err := live.List(ctx, &list, client.InNamespace(namespace), client.Limit(1))
		if apierrors.IsForbidden(err) {
			return false, nil
		}
		return err == nil, err
	}
	if everywhere, err := mayList(""); everywhere || err != nil {
		return watched, err
	}
	candidates := slices.Clone(watched)
	var all corev1.NamespaceList
	if len(watched) == 0 && live.List(ctx, &all) == nil {
		for _, namespace := range all.Items {
			candidates = append(candidates, namespace.Name)
		}
	}
	for _, namespace := range candidates {
		if allowed, err := mayList(namespace); err != nil {
			return nil, err
		} else if allowed {
			scope = append(scope, namespace)
		}
	}
	if len(scope) == 0 {
		return []string{fallback}, nil
	}
	return scope, nil
}
