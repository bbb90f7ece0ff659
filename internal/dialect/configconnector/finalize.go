package configconnector

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/store"
)

// giveUpAfter is how long a failure may hold up a deletion.
const giveUpAfter = 10 * time.Minute

// spared is the reason for which a deletion leaves Google as it is.
type spared string

func (s spared) Error() string { return string(s) }

func (s *server[T, P]) finalize(ctx context.Context, o P, p *pass) error {
	firstSeen, _ := s.deletionSeen.LoadOrStore(client.ObjectKeyFromObject(o), s.host.Clock.Now())
	err := s.destroy(ctx, o, p)
	_, isSpared := errors.AsType[spared](err)
	switch {
	case err == nil, errors.Is(err, store.ErrNotFound):
	case ctx.Err() != nil, apierrors.IsConflict(err):
		return err
	case isSpared:
		s.host.Events.Record(ctx, p.about, event.Normal("Abandoned", "left as it is in Secret Manager: %v", err))
	case deletingFor(s.host.Clock.Now(), o.GetDeletionTimestamp().Time, firstSeen.(time.Time)) < giveUpAfter:
		return p.report(ctx, problem.Retry(deleteFailed, "Delete call failed: %v", err))
	default:
		s.host.Events.Record(ctx, p.about, event.Warning("Abandoned", "gave up after %v, so clean up in Secret Manager by hand: %v", giveUpAfter, err))
	}
	controllerutil.RemoveFinalizer(o, finalizer)
	controllerutil.RemoveFinalizer(o, defender)
	return p.saveMetadata(ctx)
}

// deletingFor is how long a deletion has lasted. The stamp on the object cannot be later
// than our first sight of it, and one from a wrong clock would block its namespace for that long.
func deletingFor(now, stamped, firstSeen time.Time) time.Duration {
	return max(now.Sub(stamped), now.Sub(firstSeen))
}

func (s *server[T, P]) destroy(ctx context.Context, o P, p *pass) error {
	if !controllerutil.ContainsFinalizer(o, finalizer) || o.GetAnnotations()[deletionAnnotation] == "abandon" {
		return nil
	}
	if !s.served.Match(o.GetNamespace()) {
		return spared("the namespace is not in --" + namespacesFlag)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	crd := s.host.CRD(api.GroupVersion.Group, s.plural)
	requested := func() error {
		stands, err := crd.Deleted(ctx, o.GetCreationTimestamp().Time, o.GetResourceVersion())
		if err == nil && !stands {
			return spared("the CRD is being removed")
		}
		return err
	}
	// Asked first as well, so that uninstalling does not wait for Google.
	if err := requested(); err != nil {
		return err
	}
	return s.remove(ctx, o, func() error {
		if p.ready().Reason != string(deleteFailed) {
			p.setReady(deleting, "Deletion in progress")
			if err := p.saveStatus(ctx); err != nil {
				return err
			}
		}
		return requested()
	})
}
