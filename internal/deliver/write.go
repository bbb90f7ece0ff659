package deliver

import (
	"context"
	"maps"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/owned"
	"keyward.dev/keyward/internal/problem"
)

// write brings the target to what the winning bid has to deliver.
func (e *Engine) write(ctx context.Context, p *pass, b bid, standing standing) error {
	before, err := e.outlineOf(ctx, p)
	if err != nil {
		return err
	}
	if before != nil && before.Type == kube.LedgerType {
		return problem.Stall(problem.Conflict, "%s is a ledger; choose another name", p.ref)
	}
	route, edition := b.route, edition{b.route, b.version}
	goal, previous := e.goalOf(ctx, p, b, before), owned.Mark{Keys: b.grant.Inherited}
	if standing == held || standing.removes() {
		previous = *p.mark
	}
	plan, err := owned.Converge(goal, before, previous)
	switch {
	case err != nil:
		return err
	case route.Suspended && plan.Action != owned.None && (before == nil || plan.Edit.ChangesData()):
		return suspended(p.ref)
	case plan.Action != owned.None && p.memo.served == edition && p.memo.altered.Active(e.Clock.Now()):
		return owned.Altered(p.ref)
	}

	result := outcome{state: current, problem: b.problem}
	if plan.Action != owned.None && !route.Suspended {
		result.repaired = p.memo == memo{served: edition} && plan.Edit.ChangesData()
		written, err := e.apply(ctx, plan, b)
		if err != nil {
			return err
		}
		if err := owned.Verify(goal, written); err != nil {
			p.memo.served = edition
			p.memo.altered.Extend(e.Clock.Now())
			return err
		}
	}
	if plan.Shortfall != nil {
		p.memo = memo{}
		return plan.Shortfall
	}
	if p.memo = (memo{served: edition}); result.problem != nil {
		result.state = unsupplied
	}
	p.outcomes[route.Owner] = result
	return nil
}

func (e *Engine) goalOf(ctx context.Context, p *pass, b bid, before *kube.Outline) owned.Goal {
	route := b.route
	goal := owned.Goal{
		Ref: p.ref, Slot: owned.Delivered, Content: b.content,
		Mark: owned.Mark{
			Owner: route.Owner, Since: route.Created, Sources: route.sources(),
			Invitation: b.grant.Invitation, Retain: route.Policy.OnOwnerDeleted == Keep,
		},
	}
	if route.Policy.Unmarked {
		goal.Slot = owned.Unmarked
	}
	if produced := owned.Produced.Read(p.meta); produced != nil && e.Lineage.Active(ctx, produced.Owner) {
		goal.Reserved = produced
	}
	unchanged := p.memo.served.route == nil || p.memo.served.sourceVersion == b.version
	if b.former != nil && before != nil && unchanged && maps.Equal(before.Data, b.former.Digests()) {
		goal.Content.Data = b.former
	}
	return goal
}

func (e *Engine) apply(ctx context.Context, plan owned.Plan, b bid) (*kube.Outline, error) {
	route, now := b.route, e.Clock.Now()
	if route.Policy.Stamp != nil && plan.Edit.ChangesData() {
		for name, text := range route.Policy.Stamp(now, &b.source.Meta) {
			plan.Edit.Annotations[name] = &text
		}
	}
	e.board.behind(route.Owner, now)
	written, err := plan.Apply(ctx, e.Cluster)
	if err == nil {
		e.Log.V(1).Info("Wrote a copy", "target", plan.Ref.String(), "owner", route.String())
	}
	return written, err
}

// withdraw takes out what the mark's owner wrote. The event that follows lets
// any other claim have its turn.
func (e *Engine) withdraw(ctx context.Context, p *pass, standing standing) error {
	before, err := e.outlineOf(ctx, p)
	if err != nil {
		return err
	}
	if before.Terminating {
		return kube.Held(p.ref)
	}
	mark := *p.mark
	if standing == returned {
		mark = owned.Mark{Invitation: mark.Invitation}
	}
	plan, err := owned.Withdraw(owned.Delivered, before, mark, standing != orphaned)
	if err == nil && plan.Action != owned.None {
		e.board.behind(p.mark.Owner, e.Clock.Now())
		if _, err = plan.Apply(ctx, e.Cluster); err == nil {
			e.Log.Info("Withdrew a copy", "target", p.ref.String(), "owner", p.mark.Owner.String(), "deleted", plan.Action == owned.Delete)
		}
	}
	if err != nil {
		p.outcomes[p.mark.Owner] = failure(err)
		return err
	}
	p.memo, p.disowned = memo{sourcelessSince: p.memo.sourcelessSince}, true
	return nil
}

// outlineOf returns the outline of the very version that the pass has judged.
func (e *Engine) outlineOf(ctx context.Context, p *pass) (*kube.Outline, error) {
	outline, err := e.Cluster.Outline(ctx, p.ref)
	if err == nil && ((outline == nil) != (p.meta == nil) || outline != nil && outline.Version != p.meta.Version) {
		return nil, kube.ErrStale
	}
	return outline, err
}
