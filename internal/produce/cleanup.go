package produce

import (
	"context"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// cleanUp removes what a deleted owner asked to have removed. It goes by the
// marks, so it needs neither the delete event nor a finalizer.
func (e *Engine) cleanUp(ctx context.Context, owner owned.Owner, keep bool) error {
	outputRef, ledgerRef := kube.SecretRef(owner.Namespace, owner.Name), ledger.Ref(owner)
	var doomed []*kube.Meta
	for _, ref := range []kube.Ref{outputRef, ledgerRef} {
		if meta := e.Cluster.Meta(ref); disposable(owner, meta) != nil {
			doomed = append(doomed, meta)
		}
	}
	if keep {
		for _, meta := range doomed {
			if err := owned.Retain(ctx, e.Cluster, owned.Produced, meta); err != nil {
				return err
			}
		}
	}
	if keep || len(doomed) == 0 {
		return nil
	}

	// A spare that outlived the ledger would bring the Secret back for good.
	if err := e.Cluster.Resume(ctx, outputRef, e.Clock.Now()); err != nil {
		return err
	}
	// The owner is read last. If it is still absent then, these are not a successor's.
	output, err := e.Cluster.Read(ctx, outputRef)
	if err == nil && output == nil {
		err = e.Cluster.CheckVacant(outputRef)
	}
	if err != nil {
		return err
	}
	stored, err := e.Cluster.Read(ctx, ledgerRef)
	if err != nil {
		return err
	}
	if deleted, err := e.dialects[owner.API].Deleted(ctx, disposable(owner, doomed[0]).Since, doomed[0].Version); !deleted || err != nil {
		return err
	}
	if recipe, err := e.dialects[owner.API].Translate(ctx, e.Views.Live, owner); recipe != nil || err != nil {
		return err
	}
	_, err = e.discard(ctx, owner, output, stored)
	return err
}

// disposable returns meta's mark if it is owner's, and does not ask to be retained.
func disposable(owner owned.Owner, meta *kube.Meta) *owned.Mark {
	if mark := owned.Produced.Read(meta); mark != nil && mark.Owner == owner && !mark.Retain {
		return mark
	}
	return nil
}

// discard removes the Secret and ledger of an instance of owner that is known
// to be gone, unless there is any sign that the values are still wanted.
func (e *Engine) discard(ctx context.Context, owner owned.Owner, output, stored *kube.Object) (removed bool, err error) {
	var mark *owned.Mark
	if output != nil {
		mark = disposable(owner, &output.Meta)
	}
	if stored != nil {
		if ended, err := e.valuesEnded(ctx, owner, stored); !ended || err != nil {
			return false, err
		}
	} else if mark == nil || mark.Ledger != "" {
		return false, nil // half of a backup, perhaps, and the only copy of its values
	}

	// The Secret goes first. Left alone, it would look like half of a backup.
	if mark != nil && (!mark.Collected || output.Controller() != nil) {
		plan, err := owned.Withdraw(owned.Produced, output.Digest(), *mark, false)
		if err != nil {
			return false, err
		}
		if _, err := plan.Apply(ctx, e.Cluster, e.Clock.Now()); err != nil {
			return false, err
		}
	}
	if stored != nil {
		if err := e.Cluster.Delete(ctx, &stored.Meta); err != nil {
			return false, err
		}
	}
	e.Log.Info("Cleaned up after a deleted owner", "owner", owner.String())
	return true, nil
}

// valuesEnded reports whether the ledger's values ended with their owner. Those
// of a ledger that was restored from a backup wait for a restored owner.
func (e *Engine) valuesEnded(ctx context.Context, owner owned.Owner, stored *kube.Object) (bool, error) {
	mark := disposable(owner, &stored.Meta)
	if mark == nil || stored.Type != kube.LedgerType {
		return false, nil
	}
	if book, _ := ledger.Decode(stored.Data); book == nil || book.Seal != "" && book.Seal != stored.UID {
		return false, nil
	}
	return e.dialects[owner.API].Deleted(ctx, mark.Since, stored.Version)
}
