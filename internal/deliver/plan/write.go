package plan

import (
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// planWrite brings the target to what the winner has to deliver.
func (d *decider) planWrite(c candidate) error {
	current, err := d.digest()
	if err != nil {
		return err
	}
	if current != nil && current.Type == kube.LedgerType {
		return problem.Stall(problem.Conflict, "%s is a ledger; choose another name", d.Target)
	}
	previous := d.previousMark(c, current)
	token, err := d.checkToken(c, current, previous)
	if err != nil {
		return err
	}
	if token.mustBeDeleted {
		return d.planTokenDeletion(c, current, previous)
	}
	goal, err := d.goalOf(c, current, previous)
	if err != nil {
		return err
	}
	plan, err := owned.Converge(goal, current, d.entriesToReplace(c, previous))
	if err != nil {
		return err
	}
	if err := d.checkAllowed(c, plan); err != nil {
		return err
	}
	plan = d.stamped(c, plan)
	revision := Revision{c.Route, c.supply.Version}
	isFirstWrite := plan.Action != owned.None && (d.Mark == nil || d.Mark.Owner != c.Route.Owner)
	write := Write{
		Goal: goal, Plan: plan, Revision: revision, IsRepair: d.Memory.Delivered == revision,
		IsSuspended: c.Route.Suspended, WaitsFor: token.waitsFor,
		CreatesNamespace: d.Namespace == nil, ConfirmsNamespace: d.Namespace != nil && isFirstWrite,
	}
	unfinished := d.planAfterWrite(c, &write)
	d.decision.Action = write
	d.decision.OnSuccess = Outcomes{c.Route.Owner: writtenOutcome(c, write)}
	return unfinished
}

func (d *decider) checkAllowed(c candidate, plan owned.Plan) error {
	changesData := plan.Edit.ChangesData()
	switch {
	case changesData && d.forbids(c.Route, plan.Type):
		return problem.Stall(problem.ForbiddenType, "%s has type %s, which can grant access to the cluster; an administrator must add the source's namespace to --trusted-namespaces", d.Target, plan.Type)
	case c.Route.Suspended && (changesData || plan.Action == owned.Create):
		return suspended(d.Target)
	}
	return nil
}

// planAfterWrite adds the steps that follow the write, and returns what will still be wrong then.
func (d *decider) planAfterWrite(c candidate, write *Write) error {
	var refusal error
	write.AttachTo, refusal = d.attachmentsOf(c, write.Plan.Type)
	switch {
	case refusal != nil:
		return refusal
	case write.Plan.Shortfall != nil:
		return write.Plan.Shortfall
	}
	return d.planCollection(c, write)
}

// attachmentsOf names the ServiceAccounts that are to list the copy, or says why none may.
func (d *decider) attachmentsOf(c candidate, secretType corev1.SecretType) (glob.List, error) {
	wanted := c.Route.AttachmentsOf(d.Target, d.NamespaceOrNew())
	switch {
	case len(wanted) == 0 || c.Route.Suspended:
		return nil, nil
	case c.grant.OnlyTarget:
		return nil, problem.Wait(problem.NoConsent, "attaching %s to ServiceAccounts needs the consent of namespace %s as a whole", d.Target, d.Target.Namespace)
	case secretType != corev1.SecretTypeDockerConfigJson && secretType != corev1.SecretTypeDockercfg:
		return nil, problem.Stall(problem.InvalidSpec, "%s is not attached to ServiceAccounts, as it is not of type %s", d.Target, corev1.SecretTypeDockerConfigJson)
	}
	return wanted, nil
}

// stamped adds the bookkeeping of the tool that we stand in for, if that is due.
func (d *decider) stamped(c candidate, plan owned.Plan) owned.Plan {
	if c.Route.Stamper == nil {
		return plan
	}
	stamp := c.Route.Stamper.Stamp(d.Now, &c.supply.Source.Meta)
	isDue := plan.Current == nil || plan.Edit.ChangesData()
	for name := range stamp {
		isDue = isDue || plan.Current.Annotations[name] == ""
	}
	if !isDue {
		return plan
	}
	for name, text := range stamp {
		plan.Edit.Annotations[name] = &text
	}
	if plan.Action == owned.None {
		plan.Action = owned.Patch
	}
	return plan
}

func writtenOutcome(c candidate, write Write) Outcome {
	outcome := Outcome{State: Current, SourceVersion: c.supply.Version, IsRepaired: write.IsRepair && write.Plan.Edit.ChangesData()}
	if c.supply.Problem != nil {
		outcome.State = SourceFailed
		outcome.Problem = c.supply.Problem
	}
	return outcome
}
