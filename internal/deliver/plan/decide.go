// Package plan decides what is to be done about one target in a cluster. It does no I/O.
//
// Begin at Decide. It answers three questions in turn: which routes could deliver
// (candidates.go), whether the owner in the object's mark still has it (ownership.go),
// and so who may write (winner.go). Conclude then says what each route is told.
package plan

import (
	"errors"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Decide returns the one change that a target needs, if any. It does not change the snapshot.
func Decide(snapshot *Snapshot) Decision {
	d := &decider{
		Snapshot: *snapshot,
		decision: Decision{Outcomes: Outcomes{}, SourceMissingSince: snapshot.Memory.SourceMissingSince},
	}
	err := d.decide()
	if need, isNeed := errors.AsType[*Need](err); isNeed {
		return Decision{Need: need}
	}
	d.decision.Err = err
	d.decision.Mark = d.Mark
	return d.decision
}

// decider has its own copy of the snapshot, in which it corrects the mark and its holder as it learns more.
type decider struct {
	Snapshot
	ownership ownership
	decision  Decision
}

func (d *decider) decide() error {
	if err := d.checkNamespace(); err != nil {
		return err
	}
	d.recognizeCopy()
	candidates, err := d.findCandidates()
	if err != nil {
		return err
	}
	if laterFormat := owned.CheckFormat(d.Object); laterFormat != nil {
		for _, c := range candidates {
			d.fail(c, laterFormat)
		}
		return nil
	}
	if err := d.judgeOwnership(); err != nil {
		return err
	}
	candidates, err = d.dropReservedNames(candidates)
	if err != nil {
		return err
	}
	winner, err := d.chooseWinner(candidates)
	switch {
	case err != nil:
		return err
	case winner != nil:
		return d.planWrite(*winner)
	case d.ownership.isRemoval() && d.HasTokens:
		// Deleting the ServiceAccount would revoke those tokens. It goes after the last of them.
		return nil
	case d.ownership.isRemoval(), d.ownership == returned:
		return d.planWithdrawal(candidates)
	case d.ownership == unmarked:
		d.decision.Action = Detach{}
	}
	d.recordConflicts(candidates, d.decision.Outcomes)
	return nil
}

// checkNamespace returns nil if the target's namespace exists, or might be created.
func (d *decider) checkNamespace() error {
	switch {
	case d.OutOfReach != nil:
		return d.OutOfReach
	case d.Namespace == nil && d.Cluster.IsHub():
		return namespaceMissing(d.Target)
	case d.Namespace == nil && d.Object != nil:
		// One of the two watches is behind.
		return kube.ErrStale
	case d.Namespace != nil && d.Namespace.DeletionTimestamp != nil:
		return kube.ErrNamespaceGone
	}
	return nil
}

// recognizeCopy gives a mark to a copy that was made for one of the claims by another
// tool, or under a member's former name, so that it is judged like any of ours.
func (d *decider) recognizeCopy() {
	hasMark := d.Mark != nil && !d.MarkIsWiped
	if d.Object == nil || hasMark {
		return
	}
	for _, claim := range d.Claims {
		if mark := d.markRecognizedBy(claim.Route); mark != nil {
			d.Mark = mark
			d.MarkIsWiped = false
			d.ForeignMark = nil
			d.Holder = Holder{IsServed: true, DialectHasSynced: claim.DialectHasSynced, Route: claim.Route, SourceMeta: claim.SourceMeta}
			return
		}
	}
}

func (d *decider) markRecognizedBy(route *spec.Route) *owned.Mark {
	if d.ForeignMarkIsAbandoned && slices.Equal(d.ForeignMark.Sources, route.Sources()) {
		mark := *d.ForeignMark
		mark.Owner = route.Owner
		return &mark
	}
	if route.Recognize == nil || d.ForeignMark != nil || route.Implies(d.Target) {
		return nil
	}
	keys, isOurs := route.Recognize(d.Object)
	if !isOurs {
		return nil
	}
	return &owned.Mark{Owner: route.Owner, Sources: route.Sources(), Keys: keys, Whole: route.Policy.Whole, Retain: route.Policy.OnOwnerDeleted == spec.Keep}
}

// digest returns that of the very version of the object that is being judged, or nil if it is absent.
func (d *decider) digest() (*kube.Digest, error) {
	digest, err := d.Digest.or(Need{Input: Digest})
	if err != nil {
		return nil, err
	}
	version := ""
	if digest != nil {
		version = digest.Version
	}
	if version != d.Object.GetVersion() {
		return nil, kube.ErrStale
	}
	return digest, nil
}

func (d *decider) fail(c candidate, cause error) { d.decision.Outcomes[c.Route.Owner] = Failure(cause) }

func suspended(target kube.Ref) *problem.Problem {
	return problem.Stall(problem.Suspended, "%s is not current, and delivery is suspended; resume it", target)
}
