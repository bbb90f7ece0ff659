package configconnector

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube/event"
)

// writer stores in the cluster what one job changes in one object.
type writer struct {
	host *dialect.Host
	// object is the job's working copy, and stored is what the cluster last had.
	object, stored client.Object
	ready          *readiness
	about          corev1.ObjectReference
	announced      *event.Announced
}

func clone(o client.Object) client.Object { return o.DeepCopyObject().(client.Object) }

func (w *writer) hasChanges() bool { return !equality.Semantic.DeepEqual(w.stored, w.object) }

func (w *writer) saveMetadata(ctx context.Context) error {
	if !w.hasChanges() {
		return nil
	}
	if err := w.host.Client.Patch(ctx, w.object, client.MergeFromWithOptions(w.stored, client.MergeFromWithOptimisticLock{})); err != nil {
		return w.writeFailed("metadata", err)
	}
	w.stored = clone(w.object)
	return nil
}

// saveStatus fails with a conflict if the object has changed since it was read.
func (w *writer) saveStatus(ctx context.Context) error {
	if !w.hasChanges() {
		return nil
	}
	if err := w.host.WriteStatus(ctx, w.about, w.stored, w.object); err != nil {
		return w.writeFailed("status", err)
	}
	w.stored = clone(w.object)
	return nil
}

// saveStatusDespiteEdits is for what has been done at Google, which must be recorded even if the object was edited meanwhile.
func (w *writer) saveStatusDespiteEdits(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		err := w.saveStatus(ctx)
		if apierrors.IsConflict(err) {
			w.refreshResourceVersion(ctx)
		}
		return err
	})
}

// refreshResourceVersion does nothing if the object cannot be read or has been replaced, so the next write conflicts again.
func (w *writer) refreshResourceVersion(ctx context.Context) {
	live := clone(w.stored)
	err := w.host.Views.Live.Get(ctx, client.ObjectKeyFromObject(live), live)
	if err == nil && live.GetUID() == w.about.UID {
		w.object.SetResourceVersion(live.GetResourceVersion())
	}
}

// markUnrecorded stores that a version is about to be added. After a crash, the next job then looks for it before it adds another.
func (w *writer) markUnrecorded(ctx context.Context) error {
	if w.ready.unrecorded {
		return nil
	}
	w.ready.unrecorded = true
	w.ready.set(updating, "Update in progress")
	err := w.saveStatus(ctx)
	if err != nil {
		w.ready.unrecorded = false
	}
	return err
}

// report writes the outcome of a job, and returns an error if it is worth trying again.
func (w *writer) report(ctx context.Context, failure *problem.Problem) error {
	if failure == nil {
		w.ready.set(upToDate, "The resource is up to date")
	} else {
		w.ready.set(failure.Reason, failure.Message)
	}
	changed := w.hasChanges()
	if err := w.saveStatusDespiteEdits(ctx); err != nil {
		return client.IgnoreNotFound(err)
	}
	w.host.Events.Announce(ctx, w.about, w.announced, changed, append(w.ready.warnings, failure)...)
	if failure != nil && failure.Class == problem.Transient {
		return failure
	}
	return nil
}

// writeFailed leaves out the API server's words if the object has an inline value. A
// webhook or a policy may quote that, and Events and the log have other readers than the object.
func (w *writer) writeFailed(what string, err error) error {
	var refusal apierrors.APIStatus
	if !hasInlineValue(w.object) || !errors.As(err, &refusal) {
		return fmt.Errorf("writing %s: %w", what, err)
	}
	code := int(refusal.Status().Code)
	return explained{cause: err, problem: problem.Retry(problem.APIError,
		"writing %s: the API server answered %d %s, in words that could quote secretData.value; check Keyward's rights and the cluster's admission control", what, code, http.StatusText(code))}
}

func hasInlineValue(o client.Object) bool {
	v, isVersion := o.(*version)
	return isVersion && v.Spec.SecretData != nil && v.Spec.SecretData.Value != nil
}
