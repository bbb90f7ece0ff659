package rollout

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/workload"
)

// reconcile is the job for one workload.
func (e *Engine) reconcile(ctx context.Context, ref kube.Ref) error {
	s := e.stateOf(ref)
	if s == nil {
		e.expireDeleted(ref)
		return nil
	}
	meta := e.metadata.Meta(ref)
	if !e.needsJob(meta) {
		e.forget(ref)
		return nil
	}
	if e.isStillPassedOver(s, meta) {
		return nil
	}
	snapshot, err := e.gather(ctx, s, meta)
	if err != nil {
		return e.reportUnreadable(ctx, s, meta, err)
	}
	if !snapshot.IsCovered() {
		e.passOver(ctx, s, meta, snapshot)
		return nil
	}
	e.slots.add(ref)
	decision, err := e.decide(ctx, &snapshot)
	if err == nil {
		decision, err = e.apply(ctx, s, snapshot, decision)
	}
	if err != nil {
		return e.reportFailure(ctx, s, snapshot.Workload, err)
	}
	e.report(ctx, s, snapshot.Workload, decision)
	return nil
}

// decide gives plan.Decide what it asks for, until it has a Decision.
func (e *Engine) decide(ctx context.Context, snapshot *plan.Snapshot) (plan.Decision, error) {
	ref := snapshot.Workload.Ref
	for {
		decision := plan.Decide(*snapshot)
		// This comes first, so that a workload whose rollout has just ended waits behind the others for its next.
		if decision.FreesSlot {
			e.slots.finish(ref)
		}
		switch decision.Need {
		case plan.NeedInputs:
			inputs, err := e.gatherInputs(ctx, snapshot.Uses)
			if err != nil {
				return decision, err
			}
			snapshot.Inputs = inputs
		case plan.NeedOrder:
			snapshot.Order = e.orderOf(ref)
		case plan.NeedSlot:
			snapshot.Slot = new(e.slots.request(ref))
		default:
			return decision, decision.Err
		}
	}
}

func (e *Engine) report(ctx context.Context, s *state, w *workload.Workload, decision plan.Decision) {
	if decision.Progress.Lag != plan.WaitsForSlot {
		e.slots.withdraw(w.Ref)
	}
	if !decision.WakeAt.IsZero() {
		e.queue.AddAt(decision.WakeAt, w.Ref)
	}
	e.setProgress(s, decision.Progress)
	// During the quiet period it is too early to say that a problem has begun or ended.
	if decision.Progress.Lag != plan.InQuietPeriod {
		e.slots.decided(w.Ref)
		e.Events.Announce(ctx, referenceTo(w.Ref, w.GetUID()), &s.announced, true, append(decision.Warnings, decision.Problem)...)
	}
}

// passOver is for a workload that was read for the dialect's sake, and asks for nothing.
func (e *Engine) passOver(ctx context.Context, s *state, meta *kube.Meta, snapshot plan.Snapshot) {
	e.mu.Lock()
	s.progress = plan.Progress{}
	s.passedOver = meta
	e.mu.Unlock()
	if from := snapshot.Workload.TemplateFrom; from.Name != "" {
		e.inputs.Set(meta.Ref, from)
	} else {
		e.inputs.Forget(meta.Ref)
	}
	e.slots.remove(meta.Ref)
	s.object, s.template = nil, nil
	e.Events.Announce(ctx, referenceTo(meta.Ref, meta.UID), &s.announced, true, snapshot.Request.Warnings...)
}

// reportUnreadable returns err, so that the job is retried.
func (e *Engine) reportUnreadable(ctx context.Context, s *state, meta *kube.Meta, err error) error {
	e.slots.withdraw(meta.Ref)
	e.slots.decided(meta.Ref)
	if apierrors.IsNotFound(err) || ctx.Err() != nil {
		return err
	}
	e.setProgress(s, plan.Progress{Lag: plan.Unreadable, Behind: e.inputs.Dependencies(meta.Ref)})
	e.Events.Announce(ctx, referenceTo(meta.Ref, meta.UID), &s.announced, true, problem.Retry(problem.APIError, "reading %s: %v", meta.Ref, err))
	return err
}

// reportFailure returns err if a retry could help.
func (e *Engine) reportFailure(ctx context.Context, s *state, w *workload.Workload, err error) error {
	e.slots.withdraw(w.Ref)
	if isStale(err) || ctx.Err() != nil {
		// The workload may not be as it was read. That is nobody's fault, so the retry just reads it again.
		s.object = nil
		return err
	}
	e.slots.decided(w.Ref)
	e.setProgress(s, plan.Progress{Lag: plan.Failed, Behind: e.inputs.Dependencies(w.Ref)})
	e.Events.Announce(ctx, referenceTo(w.Ref, w.GetUID()), &s.announced, true, problem.From(err))
	if problem.IsTransient(err) {
		return err
	}
	return nil
}

func isStale(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

func referenceTo(ref kube.Ref, uid types.UID) corev1.ObjectReference {
	return corev1.ObjectReference{
		APIVersion: workload.Resources[ref.Kind].GroupVersion().String(),
		Kind:       string(ref.Kind), Namespace: ref.Namespace, Name: ref.Name, UID: uid,
	}
}
