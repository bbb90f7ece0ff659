package configconnector

import (
	"context"
	"math/rand/v2"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/store/pool"
)

// kindOptions is how the jobs of one kind differ from those of the other.
type kindOptions[P client.Object] struct {
	kind, plural string
	status       func(P) *api.Status
	// update brings Google to the spec, and notes in the status what it finds.
	update func(context.Context, P, *writer) error
	// warnings returns what an object says that has no effect.
	warnings func(P) warnings
	// changed and gone may be nil.
	changed, gone func(client.ObjectKey)
}

// reconciler runs the jobs of one kind.
type reconciler[T any, P dialect.Pointer[T]] struct {
	*connector
	kindOptions[P]
	queue *queue.Queue[client.ObjectKey]
	// announced has an *event.Announced for each key.
	announced sync.Map
	// deletionSeen has, for each key that is being deleted, the time.Time at which this process first saw that.
	deletionSeen sync.Map
	// cached says that the cache has all objects of the kind.
	cached bool
}

func newReconciler[T any, P dialect.Pointer[T]](c *connector, options kindOptions[P]) *reconciler[T, P] {
	r := &reconciler[T, P]{connector: c, kindOptions: options}
	r.queue = queue.New(queue.Config[client.ObjectKey]{
		Name: options.plural, Log: c.host.Log, Job: r.job, Workers: pool.Workers,
		Tenant: func(key client.ObjectKey) string { return key.Namespace }, TenantLimit: pool.CallsPerStore,
	})
	return r
}

func (r *reconciler[T, P]) watch(ctx context.Context) error {
	err := dialect.Watch(ctx, r.host, P(new(T)), dialect.Handlers[P]{Changed: r.objectChanged, Deleted: r.objectChanged, StatusChanged: r.statusChanged})
	r.cached = err == nil
	return err
}

func (r *reconciler[T, P]) objectChanged(o P) {
	r.queue.Add(queue.Prompt, client.ObjectKeyFromObject(o))
	r.wakeDependents(o)
}

// statusChanged is also called when only the finalizers have changed. One that was removed is put back.
func (r *reconciler[T, P]) statusChanged(o P) {
	if !controllerutil.ContainsFinalizer(o, finalizer) && r.served.Match(o.GetNamespace()) {
		r.queue.Add(queue.Prompt, client.ObjectKeyFromObject(o))
	}
	r.wakeDependents(o)
}

func (r *reconciler[T, P]) wakeDependents(o P) {
	if r.changed != nil {
		r.changed(client.ObjectKeyFromObject(o))
	}
}

func (r *reconciler[T, P]) job(ctx context.Context, key client.ObjectKey) error {
	// The object is read live, because the cache may not show yet what the last job recorded.
	o, err := kube.Find[T, P](ctx, r.host.Views.Live, key.Namespace, key.Name)
	if err != nil {
		return err
	}
	if o == nil {
		r.forget(key)
		return nil
	}
	w := r.writerFor(o)
	if o.GetDeletionTimestamp() != nil {
		return client.IgnoreNotFound(r.finalize(ctx, o, w))
	}
	r.deletionSeen.Delete(key) // It may be that of an earlier object with this name.
	err = r.reconcile(ctx, o, w)
	if ctx.Err() != nil || apierrors.IsConflict(err) {
		return err
	}
	w.ready.warnings = r.warnings(o)
	return w.report(ctx, explain(err))
}

func (r *reconciler[T, P]) forget(key client.ObjectKey) {
	r.announced.Delete(key)
	r.deletionSeen.Delete(key)
	if r.gone != nil {
		r.gone(key)
	}
}

func (r *reconciler[T, P]) writerFor(o P) *writer {
	announced, _ := r.announced.LoadOrStore(client.ObjectKeyFromObject(o), &event.Announced{})
	return &writer{
		host: r.host, object: o, stored: clone(o), ready: readinessOf(o, r.status(o), r.host.Clock), announced: announced.(*event.Announced),
		about: corev1.ObjectReference{APIVersion: api.GroupVersion.String(), Kind: r.kind, Namespace: o.GetNamespace(), Name: o.GetName(), UID: o.GetUID()},
	}
}

func (r *reconciler[T, P]) reconcile(ctx context.Context, o P, w *writer) error {
	interval, err := r.admit(o)
	if err != nil {
		return err
	}
	if interval > 0 {
		r.queue.AddAfter(interval/2+rand.N(interval), client.ObjectKeyFromObject(o))
	}

	ctx, cancel := context.WithTimeout(ctx, googleTimeout)
	defer cancel()
	if err := r.completeMetadata(ctx, o); err != nil {
		return err
	}
	if err := w.saveMetadata(ctx); err != nil {
		return err
	}
	return r.update(ctx, o, w)
}
