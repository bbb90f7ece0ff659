package plan

import (
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// chooseWinner returns the first candidate that may write to the target, and fails the others. It is nil if none may.
func (d *decider) chooseWinner(candidates []candidate) (*candidate, error) {
	hasForeignKeys := false
	if d.ownership.isRemoval() && len(candidates) > 0 {
		current, err := d.digest()
		if err != nil {
			return nil, err
		}
		hasForeignKeys = !d.Mark.Covers(current)
	}
	for i, winner := range candidates {
		if !d.mayWrite(winner, hasForeignKeys) {
			continue
		}
		for _, rival := range candidates {
			if rival.Route != winner.Route {
				d.fail(rival, d.takenBy(winner.Route.Owner, rival.Route))
			}
		}
		return &candidates[i], nil
	}
	return nil, nil
}

func (d *decider) mayWrite(c candidate, hasForeignKeys bool) bool {
	isNewOnClosedMember := c.Route.Scope.IsClosed && d.Memory.Delivered.Route == nil
	switch {
	case d.replacesImpliedAccount(c):
		return true
	case d.ownership == held:
		return c.Route.Owner == d.Mark.Owner
	case c.Route.Suspended, d.ForeignMark != nil, isNewOnClosedMember:
		return false
	case d.Object == nil:
		return true
	case d.ownership.isRemoval() && !d.Mark.Guest():
		return d.mayInherit(c, hasForeignKeys)
	case c.Route.Implies(d.Target):
		// Any ServiceAccount of that name will do for a token.
		return false
	case c.grant.IsInvited():
		return true
	}
	return c.grant.Seize && d.ownership == unmarked && owned.Produced.Read(d.Object) == nil
}

// mayInherit reports whether a copy that its owner has let go can become c's in place, with no gap.
func (d *decider) mayInherit(c candidate, hasForeignKeys bool) bool {
	switch {
	case c.Route.Owner == d.Mark.Owner:
		return false
	case c.grant.IsInvited():
		return true
	case d.Mark.Whole:
		// Its tool's annotations or ownerReference would stay, and lay claim to it.
		return false
	}
	wouldDeleteForeignKeys := c.Route.Policy.Whole && hasForeignKeys
	return !wouldDeleteForeignKeys
}

// replacesImpliedAccount reports whether the target is a ServiceAccount that we made only
// for a token, and c would copy the real one from the same namespace.
func (d *decider) replacesImpliedAccount(c candidate) bool {
	if d.Mark == nil || d.Target.Kind != kube.ServiceAccount {
		return false
	}
	wasImplied := len(d.Mark.Sources) == 1 && d.Mark.Sources[0].Kind == kube.Secret
	copiesAccount := c.Route.Source.Kind == kube.ServiceAccount && !c.Route.Suspended
	return wasImplied && copiesAccount && d.Mark.Owner.Namespace == c.Route.Namespace
}

// recordConflicts says of each candidate why it may not write.
func (d *decider) recordConflicts(candidates []candidate, outcomes Outcomes) {
	for _, c := range candidates {
		if c.Route.Scope.IsClosed && d.ownership != held {
			outcomes[c.Route.Owner] = Outcome{State: Skipped}
		} else {
			outcomes[c.Route.Owner] = Failure(d.conflictOf(c.Route))
		}
	}
}

func (d *decider) conflictOf(route *spec.Route) *problem.Problem {
	switch {
	case d.ownership == held:
		return d.takenBy(d.Mark.Owner, route)
	case route.Suspended:
		return suspended(d.Target)
	case d.ForeignMark != nil:
		return d.Cluster.foreignConflict(d.Target, d.ForeignMark)
	}
	return problem.Stall(problem.Conflict, "%s already exists and is not a copy made for %s, so it is left alone; delete it or choose another name%s",
		d.Target, route.Owner, route.Policy.ConflictHint)
}

// takenBy names the holder only to a rival in its own namespace, as other tenants have no right to know it.
func (d *decider) takenBy(holder owned.Owner, rival *spec.Route) *problem.Problem {
	who := "a " + holder.Kind + " of another namespace"
	if holder.Namespace == rival.Namespace {
		who = holder.String()
	}
	return problem.Stall(problem.Conflict, "%s is already delivered by %s, which keeps it; choose another name", d.Target, who)
}
