package stores

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
)

// isCredential reports whether a store logs in with the Secret ref, or trusts the authorities in it.
func (s *Stores) isCredential(ctx context.Context, ref kube.Ref) bool {
	view := s.host.Views.Cached
	// A kind that cannot be listed has no store that could be used.
	local, _ := s.list(ctx, view, localKind, client.InNamespace(ref.Namespace))
	shared, _ := s.list(ctx, view, clusterKind)
	return slices.ContainsFunc(append(local, shared...), func(object *storeObject) bool {
		if s.settings.IsOtherClass(object.spec.Controller) {
			return false
		}
		if slices.Contains(s.setupFor(object, "").needs.Objects(), ref) {
			return true
		}
		isAllowed, err := allows(ctx, view, object, ref.Namespace)
		return (isAllowed || err != nil) && slices.Contains(s.setupFor(object, ref.Namespace).needs.Objects(), ref)
	})
}
