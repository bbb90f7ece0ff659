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
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

// Inspect returns a read-only view of the cluster, with the caller's rights, that lasts until
// ctx ends. namespace is where to look if the caller can list Secrets in no other.
func Inspect(ctx context.Context, config *rest.Config, options Options, namespace string) (*inspect.Inventory, error) {
	options, err := options.forCluster(config)
	if err != nil {
		return nil, err
	}
	v := &inspect.Inventory{Dialects: options.Dialects, Restarts: options.Restarts, Watched: options.WatchNamespaces}
	v.Traits = dialect.TraitsOf(slices.Concat(options.Dialects, options.Registered)...)
	options.Restarts = nil
	clients, err := readOnlyClients(config, options)
	if err != nil {
		return nil, err
	}
	live := clients.manager.GetAPIReader()
	v.Scope, err = scopeOf(ctx, live, options.WatchNamespaces, namespace)
	if err != nil {
		return nil, fmt.Errorf("cannot use the cluster: %w", err)
	}
	if !slices.Equal(v.Scope, options.WatchNamespaces) {
		v.Miss("you may not list Secrets in every namespace")
	}
	options.WatchNamespaces = v.Scope
	clients.cached = &inspect.ReadOnceCache{Live: live}
	c, err := assemble(options, clients)
	if err != nil {
		return nil, err
	}
	v.Host = c.host
	v.FollowMembers()
	go c.host.Cluster.Run(ctx)
	refused, err := c.host.Cluster.WaitForSync(ctx)
	for _, kind := range refused {
		// Few users of single namespaces may list these two, so that is not worth a line.
		isRBAC := kind == kube.Role || kind == kube.RoleBinding
		if !isRBAC || len(v.Scope) == 0 {
			v.Miss("you may not list the kind %s", kind)
		}
	}
	return v, err
}

// scopeOf returns those of the watched namespaces in which Secrets can be listed.
// An empty list stands for all namespaces, in watched and in the result.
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
		allowed, err := mayList(namespace)
		if err != nil {
			return nil, err
		}
		if allowed {
			scope = append(scope, namespace)
		}
	}
	if len(scope) == 0 {
		return []string{fallback}, nil
	}
	return scope, nil
}
