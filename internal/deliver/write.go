package deliver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

// write brings the target to what the winning bid has to deliver.
func (e *Engine) write(ctx context.Context, p *pass, b bid, standing standing) error {
	before, err := p.digest(ctx)
	if err != nil {
		return err
	}
	if before != nil && before.Type == kube.LedgerType {
		return problem.Stall(problem.Conflict, "%s is a ledger; choose another name", p.ref)
	}
	route, edition := b.route, edition{b.route, b.version}
	previous := p.previous(b, standing, before)
	goal, err := e.goalOf(ctx, p, b, before, previous)
	if err == nil && (goal.Mark.Minted || previous.Minted) {
		err = e.clearForToken(ctx, p, b, before, previous)
	}
	if err != nil {
		return err
	}
	if goal.Mark.Minted {
		previous.Keys = nil // also of one that was seized
	}
	if previous.Owner != route.Owner {
		previous.Annotations = slices.Concat(previous.Annotations, previous.Stamps)
	}
	plan, err := owned.Converge(goal, before, previous)
	switch {
	case err != nil:
		return err
	case kube.GrantsCredential(plan.Type) && plan.Edit.ChangesData() && !e.Trusted.Match(route.Source.Namespace):
		return problem.Stall(problem.ForbiddenType, "%s has type %s, which can grant access to the cluster; an administrator must add the source's namespace to --trusted-namespaces", p.ref, plan.Type)
	case route.Suspended && plan.Action != owned.None && (before == nil || plan.Edit.ChangesData()):
		return suspended(p.ref)
	}
	e.stamp(&plan, b)
	result := outcome{state: current, problem: b.problem, from: b.version}
	if p.rehearsal != nil {
		p.rehearsal(route.Owner, plan)
	} else if !route.Suspended {
		repair := p.memo.served == edition
		if err := e.apply(ctx, p, b, goal, plan, repair); err != nil {
			return err
		}
		if result.repaired = repair && plan.Edit.ChangesData(); plan.Edit.ChangesData() {
			p.measure(repair)
		}
		if err := e.attachFor(ctx, p, b, plan); err != nil {
			return err
		}
	}
	if plan.Shortfall != nil {
		return plan.Shortfall
	}
	if p.rehearsal == nil {
		if err := p.checkToken(ctx, b, before); err != nil {
			return err
		}
	}
	if result.problem != nil {
		result.state = unsupplied
	}
	p.outcomes[route.Owner] = result
	return nil
}

// previous says which parts of the target are b's to change.
func (p *pass) previous(b bid, standing standing, before *kube.Digest) owned.Mark {
	switch {
	case standing == held || standing.removes() || p.yieldsTo(b):
		mark := *p.mark
		if mark.Owner != b.route.Owner && before != nil {
			mark.Type = before.Type // the former owner's choice, which KeepType does not protect
			if mark.Whole {
				mark.Keys = slices.Collect(maps.Keys(before.Data))
			}
		}
		if b.route.Policy.MergePullSecrets {
			mark.Keys = append(slices.Clone(mark.Keys), kube.PullSecretsKey)
		}
		return mark
	case before != nil && b.grant.Invitation == "":
		return owned.Mark{Seized: true, Keys: slices.Collect(maps.Keys(before.Data))}
	}
	return owned.Mark{Keys: b.grant.Inherited}
}

func (e *Engine) goalOf(ctx context.Context, p *pass, b bid, before *kube.Digest, previous owned.Mark) (owned.Goal, error) {
	route := b.route
	goal := owned.Goal{
		Ref: p.ref, Slot: p.site.slot, Content: b.content, KeepType: route.Policy.KeepType,
		Mark: owned.Mark{
			Owner: route.Owner, Since: route.Created, Sources: b.from, Hub: p.site.hub, Member: p.site.name,
			Invitation: b.grant.Invitation, Retain: route.Policy.OnOwnerDeleted == Keep,
			Minted: b.account != "", Seized: previous.Seized,
		},
	}
	if goal.Mark.Guest() && route.Policy.Stamp != nil && route.Owner != ownerAt(route.API, p.ref) {
		goal.Mark.Stamps = slices.Sorted(maps.Keys(route.Policy.Stamp(e.Clock.Now(), &b.source.Meta)))
		if keys := route.Projection.KeysAnnotation; keys != "" {
			goal.Mark.Stamps = append(goal.Mark.Stamps, keys)
		}
	}
	if route.Policy.Unmarked {
		goal.Slot = owned.Unmarked
	}
	if produced := owned.Produced.Read(p.meta); produced != nil && (p.site != e.home || e.Lineage.Active(ctx, produced.Owner)) {
		goal.Reserved = produced
	}
	unchanged := p.memo.served.route == nil || p.memo.served.sourceVersion == b.version
	if b.former != nil && before != nil && unchanged && maps.Equal(before.Data, b.former.Digests()) {
		goal.Content.Data = b.former
	}
	if route.Policy.MergePullSecrets && before != nil {
		return goal, p.mergePullSecrets(ctx, goal.Content, before)
	}
	return goal, nil
}

// stamp adds the bookkeeping of the tool that we stand in for.
func (e *Engine) stamp(plan *owned.Plan, b bid) {
	if b.route.Policy.Stamp == nil {
		return
	}
	stamp, due := b.route.Policy.Stamp(e.Clock.Now(), &b.source.Meta), plan.Current == nil || plan.Edit.ChangesData()
	for name := range stamp {
		due = due || plan.Current.Annotations[name] == ""
	}
	if !due {
		return
	}
	for name, text := range stamp {
		plan.Edit.Annotations[name] = &text
	}
	if plan.Action == owned.None {
		plan.Action = owned.Patch
	}
}

func (e *Engine) apply(ctx context.Context, p *pass, b bid, goal owned.Goal, plan owned.Plan, repair bool) error {
	now := e.Clock.Now()
	if plan.Action != owned.None {
		e.behind(b.route.Owner)
	}
	if err := e.prepareNamespace(ctx, p, b.route.Owner, plan); err != nil {
		return err
	}
	written, err := p.memo.pace.Apply(ctx, p.site.cluster, goal, plan, repair, now)
	if until := p.memo.pace.Until(); !until.IsZero() {
		p.site.targets.AddAfter(until.Sub(now), p.ref)
	}
	if written == nil {
		return err
	}
	if p.memo.served = (edition{b.route, b.version}); plan.Action != owned.None {
		e.Log.V(1).Info("Wrote a copy", "target", p.ref.String(), "owner", b.route.String())
	}
	if err == nil && goal.Mark.Guest() {
		err = p.site.cluster.ReleaseFields(ctx, written)
	}
	return err
}

// prepareNamespace makes sure of the namespace before an owner's first write to a target. Later
// ones are tied to the copy's version, but nothing ties this one to the namespace that
// was judged, whose name may have passed to someone who has not consented.
func (e *Engine) prepareNamespace(ctx context.Context, p *pass, owner owned.Owner, plan owned.Plan) error {
	if p.unmade {
		return p.site.member.CreateNamespace(ctx, p.ref.Namespace)
	}
	if plan.Action == owned.None || p.mark != nil && p.mark.Owner == owner {
		return nil
	}
	switch live, err := e.liveNamespace(ctx, p); {
	case err != nil:
		return err
	case live == nil || !maps.Equal(live.Labels, p.namespace.Labels) || !maps.Equal(live.Annotations, p.namespace.Annotations):
		return fmt.Errorf("namespace %s: %w", p.ref.Namespace, kube.ErrStale)
	}
	return nil
}

// withdraw takes out what the mark's owner wrote. The event that follows lets
// any other claim have its turn.
func (e *Engine) withdraw(ctx context.Context, p *pass, standing standing) error {
	before, err := p.digest(ctx)
	if err != nil {
		return err
	}
	if before.Terminating {
		return kube.Held(p.ref)
	}
	mark := *p.mark
	if standing == returned {
		mark = owned.Mark{Owner: mark.Owner, Invitation: mark.Invitation, Returned: p.site == e.home && mark.Owner == ownerAt(mark.Owner.API, p.ref) && mark.Owner.Kind == string(p.ref.Kind)}
	}
	mark.Annotations = slices.Concat(mark.Annotations, p.mark.Stamps)
	plan, err := owned.Withdraw(p.site.slot, before, mark, standing != orphaned)
	if err == nil && p.rehearsal != nil {
		p.rehearsal(mark.Owner, plan)
		return nil
	}
	if err == nil {
		err = e.attach(ctx, p, nil)
	}
	if err == nil && plan.Action != owned.None {
		e.behind(p.mark.Owner)
		if _, err = plan.Apply(ctx, p.site.cluster, e.Clock.Now()); err == nil {
			e.Log.Info("Withdrew a copy", "target", p.ref.String(), "owner", p.mark.Owner.String(), "deleted", plan.Action == owned.Delete)
		}
	}
	if errors.Is(err, kube.ErrStale) {
		return err
	} else if err != nil {
		p.blame(ctx, e.Events, failure(err), mark.Guest() || plan.Action == owned.Replace)
		return err
	}
	p.memo, p.disowned = memo{sourcelessSince: p.memo.sourcelessSince}, true
	return nil
}

// blame gives a failed withdrawal to the mark's owner. Anyone can put a mark on an object
// of their own, so one that they made hard to change, and that the owner has not chosen, is told itself.
func (p *pass) blame(ctx context.Context, events *event.Recorder, result outcome, usersDoing bool) {
	chosen := slices.ContainsFunc(p.claims, func(c claim) bool { return c.route.Owner == p.mark.Owner })
	if chosen || !usersDoing || p.ref.Member != "" || p.ref.Namespace == p.mark.Owner.Namespace {
		p.outcomes[p.mark.Owner] = result
	} else if p.rehearsal == nil {
		about := corev1.ObjectReference{APIVersion: p.ref.Kind.APIVersion(), Kind: string(p.ref.Kind), Namespace: p.ref.Namespace, Name: p.ref.Name, UID: p.meta.UID}
		events.Announce(ctx, about, &p.memo.announced, true, result.problem)
	}
}

// digest returns that of the very version that the pass has judged.
func (p *pass) digest(ctx context.Context) (*kube.Digest, error) {
	digest, err := p.site.cluster.Digest(ctx, p.ref)
	if err == nil && ((digest == nil) != (p.meta == nil) || digest != nil && digest.Version != p.meta.Version) {
		return nil, kube.ErrStale
	}
	return digest, err
}
