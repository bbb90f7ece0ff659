package produce

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/retry"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/store/pool"
)

// This file removes the accounts of a deleted owner that asked for it. The ledger has their specs and goes last. So
// the removal survives a crash, and needs no finalizer, which would block a namespace's deletion while Keyward is away.

// removalBackoff tries for about a quarter of an hour.
var removalBackoff = wait.Backoff{Duration: time.Second, Factor: 2, Steps: 11}

var errAccountInUse = errors.New("another object manages it")

// AccountDialect is a Dialect whose owners can have accounts.
type AccountDialect interface {
	// AccountOf translates an AccountSource.Removal. Whoever can write Secrets in the owner's namespace can forge that.
	AccountOf(owner owned.Owner, valueName string, removal sensitive.Value) (*plan.AccountSource, error)
}

// finishedRemoval is how a removal has ended. notice is empty once it has been recorded.
type finishedRemoval struct{ notice event.Notice }

func (e *Engine) newRemovals() *queue.Background[owned.Owner] {
	return queue.NewBackground(queue.BackgroundConfig[owned.Owner]{
		Name: "account-removals", Log: e.Log, Tenant: owned.Owner.Tenant, Wake: e.Refresh,
		Slots: pool.Workers, TenantLimit: pool.CallsPerTenant, GroupLimit: pool.CallsPerStore,
	})
}

// removeAccounts reports whether each account has been removed or given up. If not, the owner's job will run again.
func (e *Engine) removeAccounts(ctx context.Context, owner owned.Owner, removal *plan.Removal) (isDone bool, err error) {
	dialect, hasAccounts := e.dialects[owner.API].Dialect.(AccountDialect)
	if !hasAccounts || len(removal.Accounts) == 0 {
		return true, nil
	}
	// A namespace is also deleted in order to be restored, and takes the admin's Secret along.
	namespace, err := kube.Find[corev1.Namespace](ctx, e.Views.Live, "", owner.Namespace)
	if err != nil || namespace == nil || namespace.DeletionTimestamp != nil {
		return err == nil, err
	}

	isDone = true
	var wanted []queue.Computation
	results := e.removals.Results(owner)
	for _, name := range slices.Sorted(maps.Keys(removal.Accounts)) {
		// A refusal has a key of its own, so that it cancels a removal which is still being tried.
		refusalKey := name + " refused"
		if finished, hasFinished := cmp.Or(results[name], results[refusalKey]).(*finishedRemoval); hasFinished {
			wanted = append(wanted, queue.Computation{Key: name}, queue.Computation{Key: refusalKey})
			e.announceRemoval(ctx, removal.Ledger, finished)
			continue
		}
		isDone = false
		record := removal.Accounts[name]
		source, refusal := dialect.AccountOf(owner, name, record.Removal)
		if refusal == nil {
			refusal = e.checkUnclaimed(owner, source)
		}
		switch {
		case errors.Is(refusal, errQuiet):
		case refusal != nil:
			wanted = append(wanted, queue.Computation{Key: refusalKey, Run: func(context.Context) any { return removalResult(owner, name, refusal) }})
		default:
			wanted = append(wanted, queue.Computation{Key: name, Group: source.Server, Run: func(ctx context.Context) any {
				return removalResult(owner, name, e.removeAccount(ctx, owner, source.RemovalCall(record)))
			}})
		}
	}
	e.removals.Want(owner, wanted...)
	return isDone, nil
}

// checkUnclaimed returns errQuiet while it cannot be told whether another owner has the account.
func (e *Engine) checkUnclaimed(owner owned.Owner, source *plan.AccountSource) error {
	claims := e.accounts.on(owner, source.Identity())
	switch mayRemove, isKnown := plan.MayRemoveAccount(owner, claims, e.Clock.Now()); {
	case !isKnown:
		e.queue.AddAt(claims.ProofsDueBy, owner)
		return errQuiet
	case !mayRemove:
		return errAccountInUse
	}
	return nil
}

func (e *Engine) removeAccount(ctx context.Context, owner owned.Owner, call plan.BackgroundCall) (err error) {
	for range retry.Attempts(ctx, removalBackoff) {
		err = e.makeCall(ctx, owner, call).Err
		if !problem.IsTransient(err) {
			break
		}
	}
	return err
}

func removalResult(owner owned.Owner, name string, err error) *finishedRemoval {
	if err != nil {
		return &finishedRemoval{event.Warning("AccountLeft", "The account of value %s of the deleted %s was not removed: %v", name, owner, err)}
	}
	return &finishedRemoval{event.Normal("AccountRemoved", "Removed the account of value %s of the deleted %s", name, owner)}
}

// announceRemoval puts the Event on the ledger, as the owner has gone. Only that owner's job reads the result.
func (e *Engine) announceRemoval(ctx context.Context, stored *kube.Meta, finished *finishedRemoval) {
	if finished.notice.Reason == "" {
		return
	}
	e.Events.Record(ctx, corev1.ObjectReference{APIVersion: "v1", Kind: string(kube.Secret), Namespace: stored.Namespace, Name: stored.Name, UID: stored.UID}, finished.notice)
	finished.notice = event.Notice{}
}
