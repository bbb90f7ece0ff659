package plan

import (
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/tokens"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Minting has two targets: the token Secret, and the ServiceAccount that the route implies
// beside it. The token waits for the account, since Kubernetes deletes one that comes first.

func (c candidate) isMinted() bool { return c.supply.account != "" }

// tokenStep is what must happen before a target is written that is to be a minted token, or has been one.
type tokenStep struct {
	mustBeDeleted bool
	waitsFor      *problem.Problem
}

func (d *decider) checkToken(c candidate, current *kube.Digest, previous owned.Mark) (step tokenStep, err error) {
	if !c.isMinted() && !previous.Minted {
		return step, nil
	}
	if c.isMinted() && c.grant.IsInvited() {
		return step, problem.Stall(problem.Conflict, "%s asks to be filled, but a minted token is a Secret of its own; delete it, or share the token", d.Target)
	}
	var account *kube.Meta
	if c.isMinted() {
		account, err = d.Account.or(Need{Input: Account, Ref: d.Target.Beside(kube.ServiceAccount, c.supply.account)})
	}
	switch {
	case err != nil, tokens.IsFor(current, c.supply.account, account):
	case c.Route.Suspended:
		err = suspended(d.Target)
	case account != nil && !c.grant.AnyAccount && !d.wasCreatedFor(c.Route, account):
		err = problem.Stall(problem.NotPermitted, "%s was not created for namespace %s, so no token is minted for it; choose another name, or have an administrator allow tokens for existing accounts",
			account.Ref, c.Route.Namespace)
	case current != nil:
		step.mustBeDeleted = true
	case account == nil || account.Terminating:
		step.waitsFor = problem.Wait(problem.Progressing, "%s waits for ServiceAccount %s there", d.Target, c.supply.account)
	}
	return step, err
}

// wasCreatedFor reports whether we created a ServiceAccount for the namespace of route.
func (d *decider) wasCreatedFor(route *spec.Route, account *kube.Meta) bool {
	mark := d.Cluster.OwnMark(account)
	if mark == nil || mark.Seized || mark.Guest() {
		return false
	}
	return mark.Owner.Namespace == route.Namespace
}

func (d *decider) planTokenDeletion(c candidate, current *kube.Digest, previous owned.Mark) error {
	plan, err := owned.Withdraw(d.Cluster.Slot(), current, previous, false)
	switch {
	case err != nil:
		return err
	case current.Terminating:
		return kube.Held(d.Target)
	case plan.Action != owned.Delete:
		return problem.Stall(problem.KeyConflict, "%s has another writer's keys, so it cannot become a minted token; remove them", d.Target)
	}
	d.decision.Action = DeleteToken{Owner: c.Route.Owner, Plan: plan}
	return nil
}

// planCollection says what the hub gets of the target, if the route collects it. It returns
// a problem while the target is a token that its member has yet to fill.
func (d *decider) planCollection(c candidate, write *Write) error {
	collectTo := c.Route.Scope.CollectedAs[d.Target]
	account := d.Account.Value
	switch {
	case c.isMinted() && !tokens.IsFilled(write.Plan.Current, account):
		return problem.Wait(problem.Progressing, "%s waits for its cluster to put a token in it", d.Target)
	case len(collectTo) == 0, c.isMinted() && !c.grant.Collect:
		return nil
	case !c.isMinted():
		write.CollectRefusal = problem.Stall(problem.InvalidSpec, "%s is not a minted token, so there is nothing to collect", d.Target)
	case !d.wasCreatedFor(c.Route, account), d.Mark == nil, d.Mark.Seized:
		write.CollectRefusal = problem.Stall(problem.NotPermitted, "%s was not created for namespace %s, so its token is not collected; choose another name", account.Ref, c.Route.Namespace)
	}
	write.CollectTo = collectTo
	return nil
}
