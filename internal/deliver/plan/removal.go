package plan

import (
	"fmt"
	"slices"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// SourceGrace is how long a copy outlives its source. It covers a source that is
// deleted and created again, as by a forced replace.
const SourceGrace = 2 * time.Second

// missingSource returns the source whose absence has led to the verdict, if one has.
func (d *decider) missingSource(verdict ownership) (source kube.Ref, isMissing bool) {
	if verdict == sourceless {
		return d.Holder.Route.Source, true
	}
	// An annotated object is both the owner and the source, so the two go together.
	self := d.Mark.Owner.Self()
	return self, verdict == orphaned && slices.Contains(d.Mark.Sources, self) && !d.Holder.IsStillAnObject
}

func (d *decider) noteMissingSource(isMissing bool) {
	switch {
	case !isMissing:
		d.decision.SourceMissingSince = time.Time{}
	case d.decision.SourceMissingSince.IsZero():
		d.decision.SourceMissingSince = d.Now
	}
}

// waitsForSource reports whether a missing source may come back, and if so has the target checked again.
func (d *decider) waitsForSource(source kube.Ref) (bool, error) {
	if d.Now.Sub(d.decision.SourceMissingSince) >= SourceGrace {
		mayReturn, err := d.Removal.SourceMayReturn.or(Need{Input: SourceMayReturn, Ref: source})
		if !mayReturn || err != nil {
			return false, err
		}
	}
	d.decision.RecheckAfter = SourceGrace
	return true, nil
}

// confirmRemoval returns the verdict only if the API server agrees with the caches.
func (d *decider) confirmRemoval(verdict ownership) (ownership, error) {
	if isSource, err := d.hasBecomeASource(); isSource || err != nil {
		return kept, err
	}
	if verdict == orphaned {
		wasDeleted, err := d.Removal.OwnerWasDeleted.or(Need{Input: OwnerWasDeleted, Mark: d.Mark})
		if !wasDeleted || err != nil {
			return kept, err
		}
	}
	live, err := d.liveOwnership()
	if err == nil && live != verdict {
		return held, fmt.Errorf("checking whether %s is still wanted: %w", d.Target, kube.ErrStale)
	}
	return live, err
}

// hasBecomeASource reports whether the user has annotated the copy to be copied in its turn. It is theirs then.
func (d *decider) hasBecomeASource() (bool, error) {
	if !d.couldOwnItself(d.Mark.Owner.API) || d.Mark.Owner == d.asOwner(d.Mark.Owner.API) {
		return false, nil
	}
	route, err := d.Removal.OwnRoute.or(Need{Input: OwnRoute, Mark: d.Mark})
	return route != nil && route.HasPatterns(), err
}

// couldOwnItself reports whether objects like the target are the owners of an API, as in a dialect of annotations.
func (d *decider) couldOwnItself(api owned.API) bool {
	return d.Cluster.IsHub() && api.Kind == string(d.Target.Kind)
}

func (d *decider) asOwner(api owned.API) owned.Owner {
	return api.Owner(d.Target.Namespace, d.Target.Name)
}

func (d *decider) liveOwnership() (ownership, error) {
	route, err := d.Removal.Route.or(Need{Input: LiveRoute, Mark: d.Mark})
	switch {
	case err != nil:
		return held, err
	case route == nil:
		return d.judgeWith(nil, d.NamespaceOrNew(), nil), nil
	}
	namespace, err := d.Removal.Namespace.or(Need{Input: LiveNamespace})
	if namespace == nil || err != nil {
		return held, err
	}
	var source *kube.Meta
	if route.Consent != nil {
		source, err = d.Removal.SourceMeta.or(Need{Input: LiveSourceMeta, Ref: route.Source})
	}
	if err != nil {
		return held, err
	}
	return d.judgeWith(route.On(d.Target.Member, ""), namespace, source), nil
}

// planWithdrawal takes out what the mark's owner wrote. None of rivals may have the target as it is.
func (d *decider) planWithdrawal(rivals []candidate) error {
	current, err := d.digest()
	if err != nil {
		return err
	}
	if current.Terminating {
		return kube.Held(d.Target)
	}
	plan, err := owned.Withdraw(d.Cluster.Slot(), current, d.markToWithdraw(), d.ownership != orphaned)
	d.assignBlame(d.Mark.Guest() || plan.Action == owned.Replace)
	if err != nil {
		return err
	}
	withdraw := Withdraw{Owner: d.Mark.Owner, Plan: plan}
	if d.ownership.isRemoval() && len(rivals) > 0 {
		// If nothing is left to take out, other writers' keys keep the object there, and the rivals are told.
		withdraw.MakesRoom = d.Mark.Whole || len(d.Mark.Keys) > 0
		d.decision.OnSuccess = Outcomes{}
		d.recordConflicts(rivals, d.decision.OnSuccess)
	}
	d.decision.Action = withdraw
	return nil
}

// markToWithdraw lists the entries that are to go.
func (d *decider) markToWithdraw() owned.Mark {
	mark := *d.Mark
	if d.ownership == returned {
		ownsItself := d.couldOwnItself(mark.Owner.API) && mark.Owner == d.asOwner(mark.Owner.API)
		mark = owned.Mark{Owner: mark.Owner, Invitation: mark.Invitation, Returned: ownsItself}
	}
	mark.Annotations = slices.Concat(mark.Annotations, d.Mark.Stamps)
	return mark
}

// assignBlame says who hears of a withdrawal that fails. As a rule that is the mark's owner. But
// anyone can put a mark on an object of their own and make that hard to change, and so
// spoil the status of an owner that never chose it. Such an object gets an Event instead.
func (d *decider) assignBlame(isHardToChange bool) {
	owner := d.Mark.Owner
	isChosen := slices.ContainsFunc(d.Claims, func(c Claim) bool { return c.Route.Owner == owner })
	isAnotherTenants := d.Cluster.IsHub() && d.Target.Namespace != owner.Namespace
	if isHardToChange && isAnotherTenants && !isChosen {
		d.decision.WarnsTarget = true
	} else {
		d.decision.Blamed = &owner
	}
}
