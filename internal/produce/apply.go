package produce

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/go-logr/logr"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
)

// writer applies one Decision. Each of its writes has the version that was read as its precondition.
type writer struct {
	cluster  *kube.Cluster
	log      logr.Logger
	recipe   *Recipe
	mem      *memory
	now      time.Time
	decision *plan.Decision
	// versions starts as what was read, and follows the writes.
	versions versions

	// notices has the Events for the writes that have succeeded.
	notices []event.Notice
	// ledgerStored says that the decision's values are in the ledger.
	ledgerStored bool
	// ledgerWritten says that the first decision's ledger was stored, and ledgerStaged that it waits for the backup store.
	ledgerWritten, ledgerStaged bool
	// repairFailed says that tryRepair met an error that is worth a retry, and did not return it.
	repairFailed bool
	// pausedUntil, unless zero, is when a Secret that another writer keeps changing is to be looked at again.
	pausedUntil time.Time
}

// decideAgain makes the decision that takes the place of one whose ledger could not be stored.
type decideAgain func(context.Context, *plan.LedgerFailure) *plan.Decision

// apply returns an outcome that names the Secret if that was published.
func (w *writer) apply(ctx context.Context, again decideAgain) (Outcome, error) {
	decision := w.decision
	if decision.RememberLedger != nil {
		w.mem.ledger = decision.RememberLedger
	}
	var err error
	switch decision.Action {
	case plan.Publish:
		return w.publish(ctx, again)
	case plan.Preserve:
		err = w.preserve(ctx)
	case plan.Evict:
		err = cmp.Or(w.evict(ctx, decision.Intruder), kube.ErrStale)
	case plan.RemovePredecessor:
		err = cmp.Or(remove(ctx, w.cluster, w.log, w.recipe.Owner, decision.Removal, w.now), kube.ErrStale)
	}
	if err == nil && decision.Quiet {
		return Outcome{}, errQuiet
	}
	return Outcome{}, cmp.Or(err, decision.Err)
}

// publish stores the ledger, and only then writes the Secret. A crash between the two therefore loses no value.
func (w *writer) publish(ctx context.Context, again decideAgain) (Outcome, error) {
	if err := w.storeLedger(ctx); err != nil {
		if errors.Is(err, kube.ErrStale) {
			return Outcome{}, err
		}
		// The Secret may still be repaired with the values that the ledger already has.
		w.decision = again(ctx, &plan.LedgerFailure{Cause: err, LastGood: w.mem.ledger})
		if w.decision.Action != plan.Publish {
			return Outcome{}, cmp.Or(w.tryRepair(ctx, w.decision.Secret), err)
		}
	}
	w.ledgerStored = true
	decision := w.decision
	w.notices = append(w.notices, decision.Notices...)
	if decision.Err != nil {
		return Outcome{}, decision.Err
	}

	outcome := decision.Outcome
	if write := decision.Secret; write != nil {
		written, err := w.writeSecret(ctx, write, w.onlySecretChanged())
		if problem.Is(err, problem.APIError) {
			err = cmp.Or(w.tryRepair(ctx, decision.FormerSecret), err)
		}
		if err != nil {
			return Outcome{}, err
		}
		w.mem.lastPublished = &publication{write.Goal, w.recipe.Generation, w.versions}
		outcome.Secret = written.UID
		outcome.Problem = cmp.Or(outcome.Problem, write.Plan.Shortfall)
	}
	if err := w.leaveFormerSecrets(ctx); err != nil {
		return Outcome{}, err
	}
	if decision.Quiet {
		return outcome, errQuiet
	}
	if decision.AwaitsStore {
		outcome.Problem = cmp.Or(outcome.Problem, plan.ErrStorePending)
	}
	return outcome, nil
}

func (w *writer) leaveFormerSecrets(ctx context.Context) error {
	for _, change := range w.decision.Leave {
		if _, err := change.Apply(ctx, w.cluster, w.now); err != nil {
			return err
		}
		if change.Ref != w.recipe.Ref() {
			delete(w.versions, change.Ref)
		} else {
			w.versions[change.Ref] = w.cluster.Meta(change.Ref).GetVersion()
			w.mem.lastPublished = nil
		}
		if change.Action == owned.Delete {
			w.notices = append(w.notices, event.Normal("Deleted", "Deleted %s, which is no longer asked for", change.Ref))
		}
	}
	return nil
}

// preserve tries to repair the Secret even if the ledger cannot be written.
func (w *writer) preserve(ctx context.Context) error {
	err := w.storeLedger(ctx)
	if err == nil {
		w.notices = append(w.notices, w.decision.Notices...)
	}
	if secret := w.decision.SetRetain; err == nil && secret != nil {
		err = owned.SetRetain(ctx, w.cluster, owned.Produced, secret, w.recipe.Policy.Retain)
	}
	return cmp.Or(err, w.tryRepair(ctx, w.decision.Secret))
}

func (w *writer) evict(ctx context.Context, intruder *kube.Meta) error {
	if err := w.cluster.Remove(ctx, intruder); err != nil {
		return err
	}
	w.notices = append(w.notices, event.Warning(string(problem.Conflict), "Deleted %s, a copy that had taken a name which belongs to this object", intruder.Ref))
	return nil
}

func (w *writer) storeLedger(ctx context.Context) error {
	write := w.decision.Ledger
	if write == nil {
		return nil
	}
	if err := w.claimFormerLedger(ctx); err != nil {
		return err
	}
	if w.decision.Staged != nil {
		w.ledgerStaged = true
		return plan.ErrBackupPending
	}
	written, err := w.writeLedger(ctx, write, write.Current)
	if err == nil && write.SealAfterwards {
		_, err = w.writeLedger(ctx, write, written)
	}
	w.ledgerWritten = err == nil
	return err
}

func (w *writer) writeLedger(ctx context.Context, write *plan.LedgerWrite, current *kube.Digest) (*kube.Digest, error) {
	goal, change, err := write.Plan(current)
	if err != nil {
		return nil, err
	}
	written, err := change.Apply(ctx, w.cluster, w.now)
	if err != nil {
		return nil, err
	}
	w.versions[goal.Ref] = written.Version
	w.mem.ledger = goal.Content.Data
	// Admission can change what is stored, and only a value that was really stored may be published.
	return written, owned.Verify(goal, written)
}

// writeSecret slows down if it is undoing another writer's changes over and over. isRepair says that only the Secret has changed.
func (w *writer) writeSecret(ctx context.Context, write *plan.SecretWrite, isRepair bool) (*kube.Digest, error) {
	written, err := w.mem.pace.Apply(ctx, w.cluster, write.Goal, write.Plan, isRepair, w.now)
	w.pausedUntil = w.mem.pace.Until()
	if written != nil {
		w.versions[write.Goal.Ref] = written.Version
		w.mem.secretUID = written.UID
	}
	if err != nil {
		return nil, err
	}
	notice := write.Notice
	if isRepair {
		notice = cmp.Or(notice, write.RepairNotice)
	}
	if notice.Reason != "" {
		w.notices = append(w.notices, notice)
	}
	if write.Replacement.Reason != "" {
		w.notices = append(w.notices, write.Replacement)
	}
	// If that notice is a warning, it is about a Secret that was deleted or edited.
	if notice.Warning {
		metrics.Repairs.WithLabelValues("secret").Inc()
	}
	return written, nil
}

// tryRepair writes former content back, if write is not nil. It returns no error but kube.ErrStale,
// because the owner must go on showing the problem that keeps its new content from being published.
func (w *writer) tryRepair(ctx context.Context, write *plan.SecretWrite) error {
	if write == nil {
		return nil
	}
	_, err := w.writeSecret(ctx, write, true)
	if errors.Is(err, kube.ErrStale) {
		return err
	}
	w.repairFailed = problem.IsTransient(err) && !errors.Is(err, kube.ErrNamespaceGone)
	return nil
}

// onlySecretChanged tells a repair from an update, as far as this process can.
func (w *writer) onlySecretChanged() bool {
	last, secret := &w.mem.last, w.recipe.Ref()
	secretIsUntouched := w.versions[secret] != "" && w.versions[secret] == last.versions[secret]
	switch {
	case w.mem.secretUID == "" || last.generation != w.recipe.Generation:
		return false
	case !w.mem.rendering.behindSince.IsZero():
		return false // The last job may have seen the change of a source, and has not published it.
	case secretIsUntouched && w.recipe.ReadsStores():
		return false // A remote secret has no version here, so it is taken to be what changed.
	case last.isDue(w.now) && w.mem.pace.Until().IsZero():
		return false // Time has brought a change.
	}
	return maps.Equal(last.versions.without(secret), w.versions.without(secret))
}

func (v versions) without(ref kube.Ref) versions {
	rest := maps.Clone(v)
	delete(rest, ref)
	return rest
}

// wake is when time alone calls for the next job, or zero.
func (w *writer) wake() time.Time {
	wake := w.decision.Wake
	if w.pausedUntil.After(w.now) && (wake.IsZero() || w.pausedUntil.Before(wake)) {
		return w.pausedUntil
	}
	return wake
}
