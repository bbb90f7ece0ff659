package produce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
)

// cleanUp is the job for an owner that is gone. It goes by the marks, so it needs neither the delete event nor a finalizer.
func (e *Engine) cleanUp(ctx context.Context, owner owned.Owner) error {
	secret := e.targets.lastOf(e.Cluster, owner)
	var deletable []*kube.Meta
	for _, ref := range []kube.Ref{secret, ledger.Ref(owner)} {
		if meta := e.Cluster.Meta(ref); plan.DeletableMark(owner, meta) != nil {
			deletable = append(deletable, meta)
		}
	}
	var err error
	switch {
	case len(deletable) == 0:
	case e.memories.askedToKeep(owner):
		err = e.retain(ctx, deletable)
	default:
		err = e.removeIfDeleted(ctx, owner, secret, deletable[0])
	}
	if errors.Is(err, errQuiet) {
		return nil
	}
	if err == nil {
		err = e.backUpRetained(ctx, owner)
	}
	if err != nil {
		return fmt.Errorf("cleaning up after %s: %w", owner, err)
	}

	e.removals.Want(owner)
	e.dropClaims(owner)
	e.reads.Forget(owner)
	e.retrying.Forget(owner)
	e.secrets.forget(owner, secret)
	e.targets.wanted.Forget(owner)
	e.memories.forget(owner)
	e.Reader.Release(readerUser(owner), nil)
	return nil
}

// retain records in the objects' marks that they outlive their owner.
func (e *Engine) retain(ctx context.Context, objects []*kube.Meta) error {
	for _, meta := range objects {
		if err := owned.Retain(ctx, e.Cluster, owned.Produced, meta); err != nil {
			return err
		}
	}
	return nil
}

// removeIfDeleted removes the Secret and the ledger, once live reads confirm that their owner was deleted. marked is one of the two.
func (e *Engine) removeIfDeleted(ctx context.Context, owner owned.Owner, secretRef kube.Ref, marked *kube.Meta) error {
	// A replacement backup that outlived the ledger would bring the Secret back for good.
	if err := e.Cluster.Resume(ctx, secretRef, e.Clock.Now()); err != nil {
		return err
	}
	secret, err := e.Cluster.Read(ctx, secretRef)
	if err == nil && secret == nil {
		err = e.Cluster.CheckVacant(secretRef)
	}
	if err != nil {
		return err
	}
	stored, err := e.Cluster.Read(ctx, ledger.Ref(owner))
	if err != nil {
		return err
	}

	// The owner is read after the objects. If it is still absent then, they do not belong to a new owner of that name.
	dialect := e.dialects[owner.API]
	if deleted, err := dialect.Deleted(ctx, plan.DeletableMark(owner, marked).Since, marked.Version); !deleted || err != nil {
		return err
	}
	if recipe, err := dialect.Translate(ctx, e.Views.Live, owner); recipe != nil || err != nil {
		return err
	}

	decoded := plan.DecodeLedger(stored)
	removal := plan.RemovalOf(owner, secret, decoded)
	if removal == nil {
		return nil
	}
	if confirm := removal.Confirm; confirm != nil {
		if deleted, err := dialect.Deleted(ctx, confirm.Created, confirm.Written); !deleted || err != nil {
			return err
		}
	}
	mayRemove, err := e.removeAccounts(ctx, owner, removal)
	if mayRemove {
		mayRemove, err = e.mayRemoveLedger(ctx, owner, decoded)
	}
	if err != nil {
		return err
	}
	if !mayRemove {
		removal.Ledger = nil
		return cmp.Or(remove(ctx, e.Cluster, e.Log, owner, removal, e.Clock.Now()), errQuiet)
	}
	// A delete whose reply is lost may have succeeded. The ledger is read again before any lease is revoked.
	defer e.abandonLeases(owner, removal.Leases)
	return remove(ctx, e.Cluster, e.Log, owner, removal, e.Clock.Now())
}

// remove applies a Removal that has been confirmed.
func remove(ctx context.Context, cluster *kube.Cluster, log logr.Logger, owner owned.Owner, removal *plan.Removal, now time.Time) error {
	if removal.Secret != nil {
		change, err := owned.Withdraw(owned.Produced, removal.Secret.Digest(), removal.Mark, false)
		if err != nil {
			return err
		}
		if _, err := change.Apply(ctx, cluster, now); err != nil {
			return err
		}
	}
	if removal.Secret == nil && removal.Ledger == nil {
		return nil
	}
	if removal.Ledger != nil {
		if err := cluster.Delete(ctx, removal.Ledger); err != nil {
			return err
		}
	}
	log.Info("Cleaned up after a deleted owner", "owner", owner.String())
	return nil
}
