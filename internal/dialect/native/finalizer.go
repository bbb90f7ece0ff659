package native

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
)

const (
	// finalizer is on a delivery only while it has a remote secret to delete.
	finalizer = kube.Domain + "remote-secrets"
	// deletionTimeout is how long a failing store can hold up a delivery's deletion.
	deletionTimeout = 2 * time.Minute
)

// owesDeletion reports whether the duty to delete a remote secret is stored, so that it survives a crash.
// Status covers the destination's removal from the spec, and the finalizer covers the delivery's deletion.
func owesDeletion(delivery *v1alpha1.SecretDelivery, key v1alpha1.StoreKey) bool {
	return listsDeletion(delivery, key) && controllerutil.ContainsFinalizer(delivery, finalizer)
}

func listsDeletion(delivery *v1alpha1.SecretDelivery, key v1alpha1.StoreKey) bool {
	return slices.ContainsFunc(delivery.Status.Published, func(e v1alpha1.PublishedStatus) bool {
		return e.StoreKey == key && e.DeletionPolicy == v1alpha1.DeletionPolicyDelete
	})
}

// retryFinalizer repeats a change of the finalizer that an earlier process was refused. It runs before
// the status is written, which would otherwise say Ready in the meantime.
func (d deliveries) retryFinalizer(ctx context.Context, s deliver.Status) error {
	delivery, err := kube.Find[v1alpha1.SecretDelivery](ctx, d.host.Views.Cached, s.Route.Namespace, s.Route.Name)
	if delivery == nil || delivery.UID != s.Route.UID || delivery.DeletionTimestamp != nil {
		return err
	}
	ready := meta.FindStatusCondition(delivery.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || ready.Reason != string(problem.APIError) || ready.ObservedGeneration != delivery.Generation {
		return nil
	}
	return d.settleFinalizer(ctx, delivery, s)
}

// settleFinalizer keeps the finalizer on just the deliveries that need it. It gives
// up on a store that cannot be used, so that no deletion hangs for ever.
func (d deliveries) settleFinalizer(ctx context.Context, delivery *v1alpha1.SecretDelivery, s deliver.Status) error {
	needed := slices.ContainsFunc(delivery.Status.Published, func(e v1alpha1.PublishedStatus) bool { return e.DeletionPolicy == v1alpha1.DeletionPolicyDelete })
	if delivery.DeletionTimestamp != nil && controllerutil.ContainsFinalizer(delivery, finalizer) {
		needed = d.stillWithdrawing(ctx, delivery, s)
	} else if delivery.DeletionTimestamp != nil {
		return nil
	}
	err := dialect.SetFinalizer(ctx, d.host.Client, delivery, finalizer, needed)
	if err != nil && !apierrors.IsConflict(err) {
		return problem.Retry(problem.APIError, "the finalizer %s, which is for deletionPolicy Delete, cannot be changed: %v", finalizer, err)
	}
	return err
}

func (d deliveries) stillWithdrawing(ctx context.Context, delivery *v1alpha1.SecretDelivery, s deliver.Status) bool {
	// A deletion that a wrong clock has dated in the future must not wait until then.
	mayWait := d.host.Clock.Since(delivery.DeletionTimestamp.Time).Abs() < deletionTimeout
	var abandoned []event.Notice
	for _, p := range s.Route.Publications {
		switch state := s.Published[p.Ref()]; {
		case !p.Withdraw || state.Withdrawn:
		case state.Problem == nil || state.Problem.Class == problem.Transient && mayWait:
			return true
		default:
			abandoned = append(abandoned, event.Warning("Abandoned", "%s was not deleted: %v", p.Remote, state.Problem))
		}
	}
	for _, notice := range abandoned {
		d.host.Events.Record(ctx, s.Route.Reference(), notice)
	}
	return false
}
