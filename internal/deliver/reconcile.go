package deliver

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/deliver/tokens"
	"keyward.dev/keyward/internal/kube"
)

// copyJob is one run of the job of a target in a cluster.
type copyJob struct {
	*targets.Job
	cluster *cluster
	// collected is what this run has for the hub, if the target is a minted token.
	collected tokens.Token
}

// reconcile is the job for one target in a cluster.
func (e *Engine) reconcile(ctx context.Context, c *cluster, target kube.Ref) error {
	// An object that is half replaced must not be taken to be absent.
	err := c.api.Resume(ctx, target, e.Clock.Now())
	if c.api.Interrupted(target) {
		c.jobs.AddAfter(kube.ReplacementGrace, target)
	}
	job := &copyJob{Job: e.index.Begin(c.Cluster, target), cluster: c}
	if job.Job == nil {
		return nil
	}
	decision := plan.Decision{Err: err, Mark: job.Snapshot.Mark}
	if err == nil {
		e.gather(ctx, job)
		decision = e.decide(ctx, job)
		err = e.apply(ctx, job, decision)
	}

	isStale := errors.Is(cmp.Or(err, decision.Err), kube.ErrStale)
	switch {
	case err == nil && !decision.IsFinal() && e.index.HasChanged(job.Job):
		// The event of our write has queued the next job.
		return nil
	case err == nil && !decision.IsFinal(), isStale, errors.Is(ctx.Err(), context.Canceled):
		// Nothing has been learnt, so the target stays pending and is tried again.
		return kube.ErrStale
	}
	return e.conclude(ctx, job, decision, err)
}

// decide makes each read that the decision asks for, until it asks for none.
func (e *Engine) decide(ctx context.Context, job *copyJob) plan.Decision {
	for {
		decision := plan.Decide(&job.Snapshot)
		if decision.Need == nil {
			return decision
		}
		e.read(ctx, job, *decision.Need)
	}
}

// conclude records how a job has ended. It returns an error if the job is to be retried.
func (e *Engine) conclude(ctx context.Context, job *copyJob, decision plan.Decision, applyErr error) error {
	snapshot := &job.Snapshot
	result := plan.Conclude(snapshot, decision, applyErr)
	if result.Failure != nil && result.Failure.Class == problem.Transient && !job.WasFailing {
		e.Log.Error(result.Failure, "Could not serve a target", "target", snapshot.Target.String())
	}
	if result.Failure != nil && decision.WarnsTarget {
		e.Events.Announce(ctx, referenceTo(snapshot.Object), &job.Memory.Announced, true, result.Failure)
	}
	e.schedule(e.index.Touch(e.collected.Set(snapshot.Target, job.collected), false))

	_, withdraws := decision.Action.(plan.Withdraw)
	hasWithdrawn := withdraws && applyErr == nil
	retry := result.Retry()
	e.finish(job.Job, targets.Ending{Outcomes: result.Reported(snapshot), IsFailing: retry != nil, Disowns: decision.Mark == nil || hasWithdrawn})
	return retry
}

// finish stores the results of a job, which may be that of a remote secret.
func (e *Engine) finish(job *targets.Job, ending targets.Ending) {
	for owner, outcome := range ending.Outcomes {
		if outcome.IsRepaired {
			e.noteRepair(owner, job.Snapshot.Target)
		}
	}
	e.schedule(e.index.Finish(job, ending))
}

// referenceTo names an object as an Event does.
func referenceTo(object *kube.Meta) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: object.Kind.APIVersion(), Kind: string(object.Kind), Namespace: object.Namespace, Name: object.Name, UID: object.UID}
}
