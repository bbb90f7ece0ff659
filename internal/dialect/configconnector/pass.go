package configconnector

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/store"
)

// Config Connector's reasons.
const (
	upToDate           problem.Reason = "UpToDate"
	updating           problem.Reason = "Updating"
	updateFailed       problem.Reason = "UpdateFailed"
	deleting           problem.Reason = "Deleting"
	deleteFailed       problem.Reason = "DeleteFailed"
	dependencyNotFound problem.Reason = "DependencyNotFound"
	dependencyNotReady problem.Reason = "DependencyNotReady"
	dependencyInvalid  problem.Reason = "DependencyInvalid"
	unmanaged          problem.Reason = "Unmanaged"
)

// doubtNote ends the Ready message from before a version is added until it is
// recorded. The schema has no other place for that. It is read back, so it must not be reworded.
const doubtNote = " (a version may have been added that is not recorded yet)"

func invalid(format string, args ...any) error {
	return problem.Stall(problem.InvalidSpec, format, args...)
}

// explain gives err one of Config Connector's reasons.
func explain(err error) *problem.Problem {
	p := problem.From(err)
	switch {
	case p == nil, p.Reason == unmanaged, p.Reason == dependencyNotFound, p.Reason == dependencyNotReady, p.Reason == dependencyInvalid:
	case errors.Is(err, store.ErrNotFound):
		return problem.Retry(dependencyNotFound, "%v; create it in Secret Manager, or name another", err)
	default:
		p.Reason, p.Message = updateFailed, problem.Printable("Update call failed: "+p.Message)
	}
	return p
}

// pass is one look at one object, and writes what that changes in it.
type pass struct {
	host           *dialect.Host
	object, stored client.Object
	// status points into object.
	status     *api.Status
	generation int64
	about      corev1.ObjectReference
	told       *event.Announced
	doubt      bool
	warnings   warnings
	// rehearsed has the pass write nothing to the cluster.
	rehearsed bool
}

func newPass(h *dialect.Host, o client.Object, status *api.Status, told *event.Announced, about corev1.ObjectReference) *pass {
	p := &pass{host: h, object: o, stored: clone(o), status: status, generation: o.GetGeneration(), about: about, told: told}
	p.doubt = strings.HasSuffix(p.ready().Message, doubtNote)
	return p
}

func clone(o client.Object) client.Object { return o.DeepCopyObject().(client.Object) }

func (p *pass) ready() api.Condition {
	for _, c := range p.status.Conditions {
		if c.Type == "Ready" {
			return c
		}
	}
	return api.Condition{}
}

func (p *pass) setReady(reason problem.Reason, message string) {
	before := p.ready()
	now := api.Condition{Type: "Ready", Status: metav1.ConditionFalse, Reason: string(reason), Message: message + dialect.Caveat(p.warnings), LastTransitionTime: before.LastTransitionTime}
	if reason == upToDate {
		now.Status = metav1.ConditionTrue
	}
	if p.doubt {
		now.Message += doubtNote
	}
	if now.Status != before.Status || p.isInTheFuture(before.LastTransitionTime) {
		now.LastTransitionTime = p.host.Clock.Now().UTC().Format(time.RFC3339)
	}
	p.status.Conditions, p.status.ObservedGeneration = []api.Condition{now}, p.generation
}

// clockTolerance is how far the clock of an earlier leader may have been ahead of ours.
const clockTolerance = 5 * time.Minute

func (p *pass) isInTheFuture(text string) bool {
	stored, err := time.Parse(time.RFC3339, text)
	return err == nil && stored.After(p.host.Clock.Now().Add(clockTolerance))
}

// writeFailed leaves out the API server's words if the object has an inline value. A
// webhook or a policy may quote that, and Events and the log have other readers than the object.
func (p *pass) writeFailed(what string, err error) error {
	o, isVersion := p.object.(*version)
	var refusal apierrors.APIStatus
	if !isVersion || o.Spec.SecretData == nil || o.Spec.SecretData.Value == nil || !errors.As(err, &refusal) {
		return fmt.Errorf("writing %s: %w", what, err)
	}
	code := int(refusal.Status().Code)
	return explained{cause: err, problem: problem.Retry(problem.APIError,
		"writing %s: the API server answered %d %s, in words that could quote secretData.value; check Keyward's rights and the cluster's admission control", what, code, http.StatusText(code))}
}

func (p *pass) unsaved() bool { return !equality.Semantic.DeepEqual(p.stored, p.object) }

func (p *pass) saveMetadata(ctx context.Context) error {
	if p.rehearsed || !p.unsaved() {
		return nil
	}
	if err := p.host.Client.Patch(ctx, p.object, client.MergeFromWithOptions(p.stored, client.MergeFromWithOptimisticLock{})); err != nil {
		return p.writeFailed("metadata", err)
	}
	p.stored = clone(p.object)
	return nil
}

// saveStatus fails with a conflict if the object has changed since it was read.
func (p *pass) saveStatus(ctx context.Context) error {
	if p.rehearsed || !p.unsaved() {
		return nil
	}
	if err := p.host.WriteStatus(ctx, p.about, p.stored, p.object); err != nil {
		return p.writeFailed("status", err)
	}
	p.stored = clone(p.object)
	return nil
}

// intend records that a version is about to be added.
func (p *pass) intend(ctx context.Context) error {
	if p.doubt {
		return nil
	}
	p.doubt = true
	p.setReady(updating, "Update in progress")
	err := p.saveStatus(ctx)
	p.doubt = err == nil
	return err
}

// report writes the outcome, and returns an error if it is worth trying again.
func (p *pass) report(ctx context.Context, failure *problem.Problem) error {
	if failure == nil {
		p.setReady(upToDate, "The resource is up to date")
	} else {
		p.setReady(failure.Reason, failure.Message)
	}
	news := p.unsaved()
	// What was done at Google is recorded even if the object was edited meanwhile.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		err := p.saveStatus(ctx)
		if apierrors.IsConflict(err) {
			now := clone(p.stored)
			if p.host.Views.Live.Get(ctx, client.ObjectKeyFromObject(now), now) == nil && now.GetUID() == p.about.UID {
				p.object.SetResourceVersion(now.GetResourceVersion())
			}
		}
		return err
	})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	p.host.Events.Announce(ctx, p.about, p.told, news, append(p.warnings, failure)...)
	if failure != nil && failure.Class == problem.Transient {
		return failure
	}
	return nil
}
