package rollout

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

func (e *Engine) job(ctx context.Context, ref kube.Ref) error {
	e.mu.Lock()
	t := e.tracked[ref]
	e.mu.Unlock()
	if t == nil {
		return nil
	}
	w, err := e.read(ctx, ref, &t.memory)
	if meta := e.workloads.Meta(ref); err != nil && meta != nil && !apierrors.IsNotFound(err) && ctx.Err() == nil {
		e.mu.Lock()
		t.lag, t.behind = "cannot be read", t.reads
		e.mu.Unlock()
		e.Events.Announce(ctx, referenceTo(ref, meta.UID), &t.announced, true, problem.Retry(problem.APIError, "reading %s: %v", ref, err))
	}
	if err != nil {
		return err
	}
	if w == nil {
		e.forget(ref, t)
		return nil
	}
	p := &pass{Engine: e, memory: &t.memory, w: w, now: e.Clock.Now()}
	uses := w.Uses()
	// Old pods may still read what the template no longer does.
	objects := objectsIn(ref, parseMarker(w.GetAnnotations()[markerAnnotation]).For)
	for use := range uses {
		objects = append(objects, use.Object)
	}
	e.watch(ref, t, append(objects, e.key.ref))

	versions, err := p.run(ctx, uses)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || ctx.Err() != nil {
		t.object = nil
		return err
	}
	if failure := problem.From(err); failure != nil {
		p.lag, p.behind, p.trouble = "cannot be restarted", objects, failure
	}
	e.mu.Lock()
	t.seen, t.lag, t.behind = versions, p.lag, p.behind
	e.mu.Unlock()
	if !p.undecided || err != nil {
		e.Events.Announce(ctx, p.reference(), &t.announced, true, p.trouble)
	}
	if problem.IsTransient(err) {
		return err
	}
	return nil
}

// read returns nil for a workload that has gone, or has opted out.
func (e *Engine) read(ctx context.Context, ref kube.Ref, m *memory) (*workload.Workload, error) {
	meta := e.workloads.Meta(ref)
	if meta == nil {
		return nil, nil
	}
	if in, invalid := OptsIn(meta.Annotations); !in && invalid == nil {
		return nil, nil
	}
	if m.object == nil || m.object.GetUID() != meta.UID || kube.Newer(meta.Version, m.object.GetResourceVersion()) {
		object := workload.New(ref.Kind)
		if err := e.Live.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object); err != nil {
			return nil, err
		}
		if m.object != nil && m.object.GetUID() != object.GetUID() {
			*m = memory{}
		}
		m.object = object
	}
	return workload.Of(m.object), nil
}

func referenceTo(ref kube.Ref, uid types.UID) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: workload.Resources[ref.Kind].GroupVersion().String(), Kind: string(ref.Kind), Namespace: ref.Namespace, Name: ref.Name, UID: uid}
}
