package dialect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A missing CRD shows only in discovery, which cannot be watched.
const (
	firstCRDPoll = 100 * time.Millisecond
	lastCRDPoll  = 5 * time.Second
)

// Handlers are told of objects of one kind. Any may be nil.
type Handlers[T client.Object] struct {
	// Changed is for an object that is new, or differs in more than its status.
	Changed func(T)
	// StatusChanged is for a change of status alone.
	StatusChanged func(T)
	// Deleted gets the object as it last was.
	Deleted func(T)
}

// Await returns once the kind of object is served, and the cache has all of it.
func (h *Host) Await(ctx context.Context, object client.Object) error {
	if h.Impatient {
		if err := h.probe(ctx, object); err != nil {
			return err
		}
	}
	for delay, told := firstCRDPoll, false; ; delay = min(2*delay, lastCRDPoll) {
		_, err := h.Cache.GetInformer(ctx, object)
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		if !told && meta.IsNoMatchError(err) {
			h.Log.Info("Waiting for a kind to be served; `keyward manifests --crds-only` prints the CRDs", "cause", err.Error())
			told = true
			h.Startup.waiting.Add(1)
			defer h.Startup.waiting.Add(-1)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
}

// ErrUnavailable means that a kind is not installed, or may not be listed.
var ErrUnavailable = errors.New("cannot be read")

func (h *Host) probe(ctx context.Context, object client.Object) error {
	kind, err := h.Client.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind)
	switch err := h.Views.Live.List(ctx, list, client.Limit(1)); {
	case meta.IsNoMatchError(err):
		return fmt.Errorf("%s %w, as its CRDs are not installed", kind.Group, ErrUnavailable)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%s %w, as you may not list it", kind.GroupKind(), ErrUnavailable)
	default:
		return err
	}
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
			if onlyStatusDiffers(before.(T), after.(T)) {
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

// Follow is Watch for a caller to whom a deletion is one more change, and status is nothing.
func Follow[T client.Object](ctx context.Context, h *Host, kind T, changed func(T)) error {
	return Watch(ctx, h, kind, Handlers[T]{Changed: changed, Deleted: changed})
}

// onlyStatusDiffers is false for kinds that count no generations, since then there is no telling.
func onlyStatusDiffers(before, after client.Object) bool {
	return after.GetGeneration() != 0 && before.GetGeneration() == after.GetGeneration() && before.GetUID() == after.GetUID() &&
		maps.Equal(before.GetLabels(), after.GetLabels()) && maps.Equal(before.GetAnnotations(), after.GetAnnotations()) &&
		// After etcd is restored, the same generation can come again with another spec.
		reflect.DeepEqual(fieldOf(before, "Spec"), fieldOf(after, "Spec"))
}

// fieldOf returns the field of that name of an object's struct, or nil if it has none.
func fieldOf(object runtime.Object, name string) any {
	if field := reflect.ValueOf(object).Elem().FieldByName(name); field.IsValid() {
		return field.Interface()
	}
	return nil
}
