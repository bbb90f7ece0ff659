package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/tokens"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// ownership says whether the owner that a mark names still has the target.
type ownership int

const (
	// unmarked: the target is absent, or is no copy of ours.
	unmarked ownership = iota
	// held: the owner still has the target, whether or not it can write to it.
	held
	// kept: the owner has let go, and the copy stays as it is.
	kept
	// returned: the user has taken the invitation off their object. What is in it
	// stays, since they may have put their own values there in the same edit.
	returned
	// revoked: the route no longer wants the copy, or may no longer have it.
	revoked
	// sourceless: the source is gone, and the route asks for its copies to go too.
	sourceless
	// orphaned: the owner is gone, and asked for its copies to go too.
	orphaned
)

func (o ownership) isRemoval() bool { return o == revoked || o == sourceless || o == orphaned }

// judge is the whole rule for when a copy goes. route is that of the mark's owner, and
// nil if the owner is gone. request.Target carries the mark.
func judge(mark *owned.Mark, route *spec.Route, request spec.Request) ownership {
	_, isStillInvited := request.Target.Annotations[mark.Invitation]
	switch {
	case mark.Guest() && !isStillInvited:
		return returned
	case mark.Returned, route == nil && mark.Retain:
		return kept
	case route == nil:
		return orphaned
	case route.Consent == nil:
		return held
	}
	grant, refusal := route.Consent(request)
	isWanted := wants(route, request)
	// Naming another source that does not exist, as by a slip, takes nothing away.
	hasLostSource := request.Source == nil && slices.Contains(mark.Sources, route.Source)
	switch {
	case refusal != nil && refusal.Class == problem.Transient:
		return held
	case refusal != nil:
		return disposedOf(route.Policy.OnRefusal)
	case mark.Guest() && !grant.IsInvited():
		return revoked
	case route.Suspended, route.Invalid != nil, route.Partial && !isWanted:
		return held
	case !isWanted:
		return disposedOf(route.Policy.OnUnselected)
	case hasLostSource && route.Policy.OnSourceMissing == spec.Remove:
		return sourceless
	}
	return held
}

func wants(route *spec.Route, request spec.Request) bool {
	target := request.Target.Ref
	if !route.Implies(target) {
		return route.Selects(target, request.Namespace)
	}
	// With no source the tokens stay, and so must their ServiceAccount.
	isNeeded := request.Source == nil || tokens.AccountOf(request.Source) == target.Name
	return isNeeded && route.MintsIn(request.Namespace)
}

func disposedOf(disposal spec.Disposal) ownership {
	if disposal == spec.Remove {
		return revoked
	}
	return kept
}

// judgeOwnership sets d.ownership, and brings the deletion policy in the mark up to date.
func (d *decider) judgeOwnership() (err error) {
	d.ownership, err = d.ownershipOfMark()
	switch {
	case err != nil:
		d.decision.Blamed = &d.Mark.Owner
	case d.ownership == unmarked:
		d.Mark = nil
	case d.ownership == held && d.Holder.Route.HasDeletionPolicy():
		d.setRetain(d.Holder.Route.Retains())
	}
	return err
}

func (d *decider) setRetain(retain bool) {
	if d.Mark.Retain != retain && d.Cluster.OwnMark(d.Object) != nil {
		d.decision.SetRetain = &retain
	}
}

// ownershipOfMark goes by the caches. Before it says that a copy goes, it has that confirmed.
func (d *decider) ownershipOfMark() (ownership, error) {
	holder := d.Holder
	isGone := holder.Route == nil
	switch {
	case d.Mark == nil, d.MarkIsWiped && (d.Mark.Guest() || isGone):
		return unmarked, nil
	case !holder.IsServed:
		return kept, nil
	case !holder.DialectHasSynced:
		return held, nil
	case isGone && (holder.Exists.Value || holder.Exists.Err != nil):
		// The arrival of its route brings the target another job.
		return held, holder.Exists.Err
	case holder.SourceMeta.Err != nil:
		return held, holder.SourceMeta.Err
	}
	if isGone && holder.lastAskedFor(spec.Remove) {
		mark := *d.Mark
		mark.Retain = false
		d.Mark = &mark
	}
	verdict := d.judgeWith(holder.Route, d.NamespaceOrNew(), holder.SourceMeta.Value)
	source, lacksSource := d.missingSource(verdict)
	d.noteMissingSource(lacksSource)
	switch {
	case d.MarkIsWiped && verdict != held:
		// A mark in memory is enough for a repair, but not for a removal.
		return unmarked, nil
	case verdict == orphaned && holder.lastAskedFor(spec.Keep):
		d.setRetain(true)
		return kept, nil
	case !verdict.isRemoval():
		return verdict, nil
	}
	if lacksSource {
		if waits, err := d.waitsForSource(source); waits || err != nil {
			return held, err
		}
	}
	return d.confirmRemoval(verdict)
}

func (h Holder) lastAskedFor(disposal spec.Disposal) bool {
	return h.LastPolicy != nil && *h.LastPolicy == disposal
}

// judgeWith calls judge with what the caches say, or with what the API server says.
func (d *decider) judgeWith(route *spec.Route, namespace *corev1.Namespace, source *kube.Meta) ownership {
	request := spec.Request{Namespace: namespace, Source: source, Target: d.Object, Member: d.Target.Member}
	if len(d.Mark.Sources) > 0 {
		request.CollectedFrom = d.Mark.Sources[0].Member
	}
	return judge(d.Mark, route, request)
}
