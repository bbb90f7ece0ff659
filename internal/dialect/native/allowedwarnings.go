package native

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/store/pool"
)

func namespaceNames(ctx context.Context, h *dialect.Host) (names []string, err error) {
	var namespaces corev1.NamespaceList
	err = h.Views.Cached.List(ctx, &namespaces, client.UnsafeDisableDeepCopy)
	for i := range namespaces.Items {
		names = append(names, namespaces.Items[i].Name)
	}
	return names, err
}

// warningsAboutAllowed finds the exclusions of an allowedNamespaces that keep nobody out, as a misspelt one does.
func warningsAboutAllowed(ctx context.Context, h *dialect.Host, allowed *v1alpha1.NamespaceSelection) []*problem.Problem {
	if allowed == nil || len(allowed.Exclude) == 0 {
		return nil
	}
	names, err := namespaceNames(ctx, h)
	if err != nil {
		return nil // The cache has synced, so this fails only on shutdown.
	}
	return unmatchedExclusions("allowedNamespaces.exclude", allowed.Exclude, "namespace", names)
}

// followExcluded has a ClusterStore or a member report again when a namespace that it excludes comes or goes.
func (s *stores) followExcluded(ctx context.Context) error {
	h := s.host
	return dialect.Follow(ctx, h, &corev1.Namespace{}, func(namespace *corev1.Namespace) {
		excludes := func(allowed *v1alpha1.NamespaceSelection) bool {
			return allowed != nil && glob.Of(allowed.Exclude).Match(namespace.Name)
		}
		// These have synced, so they fail only on shutdown.
		var stores v1alpha1.ClusterStoreList
		_ = h.Cache.List(ctx, &stores, client.UnsafeDisableDeepCopy)
		for _, store := range stores.Items {
			if excludes(store.Spec.AllowedNamespaces) {
				s.pool.Recheck(pool.Store{Name: store.Name})
			}
		}
		var members v1alpha1.MemberClusterList
		_ = h.Cache.List(ctx, &members, client.UnsafeDisableDeepCopy)
		for _, member := range members.Items {
			if excludes(member.Spec.AllowedNamespaces) {
				h.Members.Refresh(memberAPI.Owner("", member.Name))
			}
		}
	})
}
