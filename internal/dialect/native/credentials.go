package native

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store/pool"
)

// isCredential reports whether a Store or a ClusterStore logs in with the Secret ref.
func (s *stores) isCredential(ctx context.Context, ref kube.Ref) bool {
	var candidates []pool.Store
	// A kind that cannot be listed has no store that could be used.
	var own v1alpha1.StoreList
	_ = s.host.Views.Cached.List(ctx, &own, client.InNamespace(ref.Namespace), client.UnsafeDisableDeepCopy)
	for _, store := range own.Items {
		candidates = append(candidates, pool.Store{Namespace: store.Namespace, Name: store.Name})
	}
	if ref.Namespace == s.host.SystemNamespace {
		var shared v1alpha1.ClusterStoreList
		_ = s.host.Views.Cached.List(ctx, &shared, client.UnsafeDisableDeepCopy)
		for _, store := range shared.Items {
			candidates = append(candidates, pool.Store{Name: store.Name})
		}
	}
	return slices.ContainsFunc(candidates, func(id pool.Store) bool {
		object, _ := s.find(ctx, s.host.Views.Cached, id)
		return object != nil && slices.Contains(object.setup.Inputs(), ref)
	})
}
