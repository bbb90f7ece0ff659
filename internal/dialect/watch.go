package dialect

import (
	"context"
	"fmt"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Handlers are told of objects of one kind. Any may be nil.
type Handlers[T client.Object] struct {
	// Changed is for an object that is new, or differs in more than its status.
	Changed func(T)
	// StatusChanged is for a change of status alone.
	StatusChanged func(T)
	// CountsAsStatus picks further changes that are for StatusChanged.
	CountsAsStatus func(before, after client.Object) bool
	// Deleted gets the object as it last was.
	Deleted func(T)
}

func (h Handlers[T]) isForStatus(before, after T) bool {
	return onlyStatusDiffers(before, after) || h.CountsAsStatus != nil && h.CountsAsStatus(before, after)
}

// Watch calls handlers for each object of a kind, now and as it changes. It
// returns once they have been told of all that exist now.
func Watch[T client.Object](ctx context.Context, h *Host, kind T, handlers Handlers[T]) error {
	if err := h.Await(ctx, kind); err != nil {
		return err
	}
	informer, err := h.Cache.GetInformer(ctx, kind)
	if err != nil {
		return err
	}
	call := func(handler func(T), object any) {
		if typed, ok := object.(T); ok && handler != nil {
			handler(typed)
		}
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { call(handlers.Changed, object) },
		UpdateFunc: func(before, after any) {
			if handlers.isForStatus(before.(T), after.(T)) {
				call(handlers.StatusChanged, after)
			} else {
				call(handlers.Changed, after)
			}
		},
		DeleteFunc: func(object any) {
			if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			call(handlers.Deleted, object)
		},
	})
	if err != nil {
		return fmt.Errorf("watching %T: %w", kind, err)
	}
	select {
	case <-registration.HasSyncedChecker().Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Follow is Watch with one handler for changes and deletions. It ignores changes of status alone.
func Follow[T client.Object](ctx context.Context, h *Host, kind T, changed func(T)) error {
	return Watch(ctx, h, kind, Handlers[T]{Changed: changed, Deleted: changed})
}

// onlyStatusDiffers is false for kinds that have no generation, since their spec cannot be told from their status.
func onlyStatusDiffers(before, after client.Object) bool {
	sameGeneration := after.GetGeneration() != 0 && before.GetGeneration() == after.GetGeneration()
	if !sameGeneration || before.GetUID() != after.GetUID() {
		return false
	}
	sameMetadata := maps.Equal(before.GetLabels(), after.GetLabels()) && maps.Equal(before.GetAnnotations(), after.GetAnnotations())
	// After etcd is restored, the same generation can come again with another spec.
	return sameMetadata && reflect.DeepEqual(fieldOf(before, "Spec"), fieldOf(after, "Spec"))
}

// fieldOf returns the field of that name of an object's struct, or nil if it has none.
func fieldOf(object runtime.Object, name string) any {
	if field := reflect.ValueOf(object).Elem().FieldByName(name); field.IsValid() {
		return field.Interface()
	}
	return nil
}
