package configconnector

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/store/pool"
)

const (
	defaultInterval = 10 * time.Minute
	// patience leaves a job the time to report that Google did not answer.
	patience = 45 * time.Second
)

// server is the life cycle that both kinds share.
type server[T any, P dialect.Pointer[T]] struct {
	kind, plural string
	status       func(P) *api.Status
	// defaults, unless nil, sets metadata that is stored before the object is acted on.
	defaults func(context.Context, P) error
	// apply brings Google to the spec, and notes in the status what it finds.
	apply func(context.Context, P, *pass) error
	// remove acts on a deletion. It calls permit right before it destroys anything.
	remove func(ctx context.Context, o P, permit func() error) error
	// warnings returns what an object says that has no effect.
	warnings func(P) warnings
	// changed and gone may be nil.
	changed, gone func(client.ObjectKey)

	*connector
	queue *queue.Queue[client.ObjectKey]
	// told has an *event.Announced for each key.
	told sync.Map
	// deletionSeen has, for each key that is being deleted, the time.Time at which this process first saw that.
	deletionSeen sync.Map
	// cached says that the cache has all objects of the kind.
	cached bool
}

func serve[T any, P dialect.Pointer[T]](c *connector, s *server[T, P]) *server[T, P] {
	s.connector = c
	s.queue = queue.New(queue.Config[client.ObjectKey]{
		Name: s.plural, Log: c.host.Log, Job: s.job, Workers: pool.Workers,
		Tenant: func(key client.ObjectKey) string { return key.Namespace }, TenantLimit: pool.CallsPerStore,
	})
	return s
}

func (s *server[T, P]) run(ctx context.Context) { s.queue.Run(ctx) }

func (s *server[T, P]) watch(ctx context.Context) error {
	tell := func(o P) {
		if s.changed != nil {
			s.changed(client.ObjectKeyFromObject(o))
		}
	}
	act := func(o P) {
		s.queue.Add(queue.Prompt, client.ObjectKeyFromObject(o))
		tell(o)
	}
	err := dialect.Watch(ctx, s.host, P(new(T)), dialect.Handlers[P]{Changed: act, Deleted: act, Restated: func(o P) {
		if !controllerutil.ContainsFinalizer(o, finalizer) && s.served.Match(o.GetNamespace()) {
			act(o)
		} else {
			tell(o)
		}
	}})
	s.cached = err == nil
	return err
}

func (s *server[T, P]) job(ctx context.Context, key client.ObjectKey) error {
	// The cache may not show yet what the last pass recorded.
	o, err := kube.Find[T, P](ctx, s.host.Views.Live, key.Namespace, key.Name)
	if err != nil {
		return err
	}
	if o == nil {
		s.told.Delete(key)
		s.deletionSeen.Delete(key)
		if s.gone != nil {
			s.gone(key)
		}
		return nil
	}
	told, _ := s.told.LoadOrStore(key, &event.Announced{})
	p := s.begin(o, told.(*event.Announced))
	if o.GetDeletionTimestamp() != nil {
		return client.IgnoreNotFound(s.finalize(ctx, o, p))
	}
	s.deletionSeen.Delete(key) // it may be that of an earlier object with this name
	err = s.update(ctx, o, p)
	if ctx.Err() != nil || apierrors.IsConflict(err) {
		return err
	}
	p.warnings = s.warnings(o)
	return p.report(ctx, explain(err))
}

func (s *server[T, P]) begin(o P, told *event.Announced) *pass {
	return newPass(s.host, o, s.status(o), told, corev1.ObjectReference{
		APIVersion: api.GroupVersion.String(), Kind: s.kind, Namespace: o.GetNamespace(), Name: o.GetName(), UID: o.GetUID(),
	})
}

func (s *server[T, P]) update(ctx context.Context, o P, p *pass) error {
	if !s.served.Match(o.GetNamespace()) {
		return problem.Stall(unmanaged, "namespace %s is not served; an administrator must add it to --%s", o.GetNamespace(), namespacesFlag)
	}
	interval, err := intervalOf(o)
	if err != nil {
		return err
	}
	if interval > 0 {
		s.queue.AddAfter(interval/2+rand.N(interval), client.ObjectKeyFromObject(o))
	}

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if s.defaults != nil {
		if err := s.defaults(ctx, o); err != nil {
			return err
		}
	}
	controllerutil.AddFinalizer(o, finalizer)
	controllerutil.AddFinalizer(o, defender)
	if err := p.saveMetadata(ctx); err != nil {
		return err
	}
	return s.apply(ctx, o, p)
}

// intervalOf returns the mean time between passes, which is 0 for none.
func intervalOf(o client.Object) (time.Duration, error) {
	text, set := o.GetAnnotations()[intervalAnnotation]
	if !set {
		return defaultInterval, nil
	}
	seconds, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, invalid("the annotation %s must be a number of seconds, or 0", intervalAnnotation)
	}
	return time.Duration(seconds) * time.Second, nil
}
