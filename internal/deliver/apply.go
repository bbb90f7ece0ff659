package deliver

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/status"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/deliver/tokens"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// apply carries a decision out.
func (e *Engine) apply(ctx context.Context, job *copyJob, decision plan.Decision) error {
	c := job.cluster
	job.Memory.SourceMissingSince = decision.SourceMissingSince
	if decision.RecheckAfter > 0 {
		c.jobs.AddAfter(decision.RecheckAfter, job.Snapshot.Target)
	}
	if decision.SetRetain != nil {
		return owned.SetRetain(ctx, c.api, c.Slot(), job.Snapshot.Object, *decision.SetRetain)
	}
	switch action := decision.Action.(type) {
	case plan.Write:
		return e.applyWrite(ctx, job, action)
	case plan.Withdraw:
		return e.applyWithdrawal(ctx, job, action)
	case plan.DeleteToken:
		e.noteBehind(action.Owner)
		_, err := action.Plan.Apply(ctx, c.api, e.Clock.Now())
		return err
	case plan.Detach:
		return e.attach(ctx, job, nil)
	}
	return nil
}

func (e *Engine) applyWrite(ctx context.Context, job *copyJob, write plan.Write) error {
	if write.WaitsFor != nil {
		return write.WaitsFor
	}
	if !write.IsSuspended {
		if err := e.writeCopy(ctx, job, write); err != nil {
			return err
		}
		if err := e.attach(ctx, job, write.AttachTo); err != nil {
			return err
		}
	}
	return e.collect(ctx, job, write)
}

func (e *Engine) writeCopy(ctx context.Context, job *copyJob, write plan.Write) error {
	c := job.cluster
	target := job.Snapshot.Target
	changes := write.Plan.Action != owned.None
	if changes {
		e.noteBehind(write.Goal.Mark.Owner)
	}
	if err := e.prepareNamespace(ctx, job, write); err != nil {
		return err
	}
	now := e.Clock.Now()
	written, err := job.Memory.Pace.Apply(ctx, c.api, write.Goal, write.Plan, write.IsRepair, now)
	if until := job.Memory.Pace.Until(); !until.IsZero() {
		c.jobs.AddAfter(until.Sub(now), target)
	}
	if written == nil {
		return err
	}
	job.Memory.Delivered = write.Revision
	if changes {
		e.Log.V(1).Info("Wrote a copy", "target", target.String(), "owner", write.Goal.Mark.Owner.String())
	}
	if err == nil && write.Goal.Mark.Guest() {
		err = c.api.ReleaseFields(ctx, written)
	}
	if err == nil && write.Plan.Edit.ChangesData() {
		status.MeasureWrite(job.Job, write.IsRepair)
	}
	return err
}

func (e *Engine) prepareNamespace(ctx context.Context, job *copyJob, write plan.Write) error {
	name := job.Snapshot.Target.Namespace
	if write.CreatesNamespace {
		return job.cluster.member.CreateNamespace(ctx, name)
	}
	if !write.ConfirmsNamespace {
		return nil
	}
	live, err := e.liveNamespace(ctx, job.cluster, name)
	if err != nil {
		return err
	}
	judged := job.Snapshot.Namespace
	if live == nil || !maps.Equal(live.Labels, judged.Labels) || !maps.Equal(live.Annotations, judged.Annotations) {
		return fmt.Errorf("namespace %s: %w", name, kube.ErrStale)
	}
	return nil
}

func (e *Engine) applyWithdrawal(ctx context.Context, job *copyJob, withdraw plan.Withdraw) error {
	if err := e.attach(ctx, job, nil); err != nil {
		return err
	}
	if withdraw.Plan.Action != owned.None {
		e.noteBehind(withdraw.Owner)
		if _, err := withdraw.Plan.Apply(ctx, job.cluster.api, e.Clock.Now()); err != nil {
			return err
		}
		e.Log.Info("Withdrew a copy", "target", job.Snapshot.Target.String(), "owner", withdraw.Owner.String(), "deleted", withdraw.Plan.Action == owned.Delete)
	}
	// A copy that comes back later is a new one, and no repair.
	job.Memory = targets.Memory{Memory: plan.Memory{SourceMissingSince: job.Memory.SourceMissingSince}}
	return nil
}

// attach has the target listed by just the ServiceAccounts that wanted names. Those of members are left alone.
func (e *Engine) attach(ctx context.Context, job *copyJob, wanted glob.List) error {
	if !job.cluster.IsHub() {
		return nil
	}
	return e.accounts.Attach(ctx, job.Snapshot.Target, wanted)
}

// collect keeps the target's token for the hub, if the route collects it.
func (e *Engine) collect(ctx context.Context, job *copyJob, write plan.Write) (err error) {
	if len(write.CollectTo) == 0 {
		return nil
	}
	token := tokens.Token{Owner: write.Goal.Mark.Owner, To: write.CollectTo, Problem: write.CollectRefusal}
	if token.Problem == nil {
		token.Version = job.Snapshot.Object.Version
		token.Content, err = e.kubeconfigOf(ctx, job)
	}
	if err == nil {
		job.collected = token
	}
	return err
}

// kubeconfigOf reads the target's token, unless it has been read at this version.
func (e *Engine) kubeconfigOf(ctx context.Context, job *copyJob) (*owned.Content, error) {
	judged := job.Snapshot.Object
	if last := e.collected.Get(judged.Ref); last.Content != nil && last.Version == judged.Version {
		return last.Content, nil
	}
	secret, err := job.cluster.api.Read(ctx, judged.Ref)
	if err != nil {
		return nil, err
	}
	if secret == nil || secret.Version != judged.Version {
		return nil, kube.ErrStale
	}
	kubeconfig, err := job.cluster.member.Kubeconfig(judged.Namespace, secret.Data[corev1.ServiceAccountTokenKey])
	if err != nil {
		return nil, err
	}
	return tokens.ContentOf(kubeconfig), nil
}
