package dialect

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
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
	set(object)
	if equality.Semantic.DeepEqual(before, object) {
		return false, nil
	}
	write := statusWrite{over: object.GetResourceVersion(), status: digestOfStatus(object)}
	if h.StatusPaces.isFutile(object, write) {
		return false, nil
	}
	err = h.StatusPaces.writeOver(object, func() error { return h.WriteStatus(ctx, instance.Reference(), before, object) })
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("writing status: %w", err)
	}
	// An earlier release's CRD drops the fields that it lacks. The write may then have changed nothing, and no event follows.
	if err == nil && object.GetResourceVersion() == write.over {
		h.StatusPaces.setFutile(object, write)
		return false, nil
	}
	return err == nil, nil
}

// WriteStatus writes the status of after, which was read as before. It holds the write
// back with an error while another writer keeps undoing it.
func (h *Host) WriteStatus(ctx context.Context, about corev1.ObjectReference, before runtime.Object, after client.Object) error {
	pace := h.StatusPaces.of(after)
	overwritten := pace.isOverwritten(digestOfStatus(before))
	if overwritten && !pace.allows(h.Clock.Now()) {
		return errStatusContended
	}
	if err := h.Client.Status().Update(ctx, after); err != nil {
		return err
	}
	next := pace.afterWrite(digestOfStatus(after), overwritten, h.Clock.Now())
	h.StatusPaces.set(after, next)
	if next.isFight() && !pace.isFight() {
		h.Events.Record(ctx, about, event.Warning(string(problem.Contended),
			"Something keeps rewriting the status of this %s, so it is written less and less often. If that is another installation of Keyward, stop one, or give them separate --watch-namespaces", about.Kind))
	}
	return nil
}
