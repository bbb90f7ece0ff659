package dialect

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/owned"
)

// Pointer is an object whose struct is a T, for generic code that must make one.
type Pointer[T any] interface {
	*T
	client.Object
}

// UpdateStatus lets set change the status of instance, and writes it if that
// made a difference. It does nothing if the object has moved on since it was
// translated, as a new outcome is then on its way.
func UpdateStatus[T any, P Pointer[T]](ctx context.Context, h *Host, instance owned.Instance, set func(P)) (written bool, err error) {
	object, err := kube.Find[T, P](ctx, h.Views.Cached, instance.Namespace, instance.Name)
	if object == nil || object.GetUID() != instance.UID || object.GetGeneration() != instance.Generation {
		return false, err
	}
	before := object.DeepCopyObject()
	if set(object); equality.Semantic.DeepEqual(before, object) {
		return false, nil
	}
	switch err := h.Client.Status().Update(ctx, object); {
	case apierrors.IsNotFound(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("writing status: %w", err)
	}
	return true, nil
}
