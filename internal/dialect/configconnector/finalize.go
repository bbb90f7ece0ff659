package configconnector

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/store"
)

// giveUpAfter is how long a failure may hold up a deletion.
const giveUpAfter = 10 * time.Minute

// finalize cleans up at Google for a deleted object, and then removes its finalizers.
func (r *reconciler[T, P]) finalize(ctx context.Context, o P, w *writer) error {
	firstSeen, _ := r.deletionSeen.LoadOrStore(client.ObjectKeyFromObject(o), r.host.Clock.Now())
	err := r.cleanUp(ctx, o, w)
	_, isAbandoned := errors.AsType[abandoned](err)
	switch {
	case err == nil, errors.Is(err, store.ErrNotFound):
	case ctx.Err() != nil, apierrors.IsConflict(err):
		return err
	case isAbandoned:
		r.host.Events.Record(ctx, w.about, event.Normal("Abandoned", "left as it is in Secret Manager: %v", err))
	case deletingFor(r.host.Clock.Now(), o.GetDeletionTimestamp().Time, firstSeen.(time.Time)) < giveUpAfter:
		return w.report(ctx, problem.Retry(deleteFailed, "Delete call failed: %v", err))
	default:
		r.host.Events.Record(ctx, w.about, event.Warning("Abandoned", "gave up after %v, so clean up in Secret Manager by hand: %v", giveUpAfter, err))
	}
	controllerutil.RemoveFinalizer(o, finalizer)
	controllerutil.RemoveFinalizer(o, defender)
	return w.saveMetadata(ctx)
}

// deletingFor is how long a deletion has lasted. It also counts from when we first saw the
// deletion, because a timestamp from a clock that was ahead would block the namespace for that much longer.
func deletingFor(now, deletionTimestamp, firstSeen time.Time) time.Duration {
	return max(now.Sub(deletionTimestamp), now.Sub(firstSeen))
}

func (r *reconciler[T, P]) cleanUp(ctx context.Context, o P, w *writer) error {
	ctx, cancel := context.WithTimeout(ctx, googleTimeout)
	defer cancel()
	job := r.beginDeletion(o, r.plural)
	defer job.end()
	decision, err := job.decide(ctx)
	if err != nil || decision.action == "" {
		return err
	}

	// A retry keeps showing the failure, so that the status does not change with each attempt.
	if w.ready.condition().Reason != string(deleteFailed) {
		w.ready.set(deleting, "Deletion in progress")
		if err := w.saveStatus(ctx); err != nil {
			return err
		}
	}
	// The CRD is checked again, because an uninstall may have begun while Google was being read.
	remains, err := job.crdRemains(ctx)
	if err != nil {
		return err
	}
	if !remains {
		return errCRDRemoved
	}
	return job.apply(ctx, decision)
}
