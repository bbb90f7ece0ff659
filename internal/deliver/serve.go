package deliver

import (
	"context"
	"errors"
	"maps"
	"slices"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/owned"
	"keyward.dev/keyward/internal/problem"
)

// bid is a claim that has consent and something to deliver.
type bid struct {
	route *Route
	grant Grant
	supply
}

// serve is the job for one target.
func (e *Engine) serve(ctx context.Context, ref kube.Ref) error {
	err := e.Cluster.Resume(ctx, ref)
	p := e.board.begin(ref)
	if err == nil {
		err = e.visit(ctx, p)
	}
	switch {
	case errors.Is(err, kube.ErrStale), errors.Is(ctx.Err(), context.Canceled):
		return kube.ErrStale // nothing was learnt, so the target stays pending
	case errors.Is(err, kube.ErrNamespaceGone):
		p.settleAll(outcome{state: skipped})
		// The namespace's own event follows, unless the cache has it already.
		err = nil
	case err != nil:
		p.failClaims(err)
	}

	var retry error
	if failed := problem.From(err); failed != nil && failed.Class == problem.Transient {
		if retry = failed; !p.memo.retrying {
			e.Log.Error(failed, "Could not serve a target", "target", ref.String())
		}
	}
	for _, result := range p.outcomes {
		if result.problem != nil && result.problem.Class == problem.Transient {
			retry = result.problem
		}
	}
	p.memo.retrying = retry != nil
	for _, owner := range e.board.finish(p) {
		e.reports.AddAfter(reportDebounce, owner)
	}
	return retry
}

// visit decides who has the target, and makes the one change that follows.
func (e *Engine) visit(ctx context.Context, p *pass) error {
	switch {
	case !e.Cluster.Watches(p.ref.Namespace):
		return problem.Stall(problem.NotWatched, "namespace %s is out of reach; add it to --watch-namespaces", p.ref.Namespace)
	case p.namespace == nil:
		for _, c := range p.claims {
			p.outcomes[c.route.Owner] = failure(problem.Wait(problem.NamespaceMissing, "namespace %s does not exist; create it, or stop naming it", p.ref.Namespace))
		}
		return nil
	case p.namespace.DeletionTimestamp != nil:
		return kube.ErrNamespaceGone
	}

	p.recognize()
	bids := e.bids(ctx, p)
	standing, err := e.standingOf(ctx, p)
	if err != nil {
		p.outcomes[p.mark.Owner] = failure(err)
		return err
	}
	if standing == vacant {
		p.mark, p.disowned = nil, true
	}

	winner := slices.IndexFunc(bids, func(b bid) bool { return p.admits(b, standing) })
	switch {
	case winner >= 0:
		for _, b := range bids {
			if b.route != bids[winner].route {
				p.outcomes[b.route.Owner] = failure(taken(p.ref, bids[winner].route.Owner, b.route))
			}
		}
		return e.write(ctx, p, bids[winner], standing)
	case standing.removes() || standing == returned:
		return e.withdraw(ctx, p, standing)
	}
	for _, b := range bids {
		p.outcomes[b.route.Owner] = failure(p.conflict(b.route, standing))
	}
	return nil
}

// recognize gives a mark to a copy that another tool made for one of the
// claims, so that it is judged like any of ours.
func (p *pass) recognize() {
	if p.meta == nil || p.mark != nil && !p.wiped {
		return
	}
	for _, c := range p.claims {
		if c.route.Policy.Collected && c.route.IsNamedBy(p.meta.Controller()) {
			p.mark, p.holder, p.wiped = &owned.Mark{Owner: c.route.Owner, Retain: true}, c.route, false
			return
		}
	}
}

// bids returns the claims that could be served, and settles the others.
func (e *Engine) bids(ctx context.Context, p *pass) []bid {
	var bids []bid
	for _, c := range p.claims {
		b := bid{route: c.route}
		request := Request{Namespace: p.namespace, Source: e.Cluster.Meta(c.route.Source), Target: p.meta}
		var refusal *problem.Problem
		if b.grant, refusal = c.route.Consent(request); refusal == nil {
			// Ask again of the very version that would be copied.
			if b.supply = e.supplyOf(ctx, c.route, c.source); b.source != nil {
				request.Source = &b.source.Meta
				b.grant, refusal = c.route.Consent(request)
			}
		}
		switch owner := c.route.Owner; {
		case refusal != nil && !c.named:
			p.outcomes[owner] = outcome{state: skipped}
		case refusal != nil:
			p.outcomes[owner] = failure(c.route.concealed(refusal))
		case b.content == nil:
			p.outcomes[owner] = outcome{state: unsupplied, problem: b.problem}
		default:
			if err := e.Lineage.Check(ctx, p.ref, []kube.Ref{c.route.Source}); err != nil {
				p.outcomes[owner] = failure(err)
			} else {
				bids = append(bids, b)
			}
		}
	}
	return bids
}

// admits reports whether b may write to the target.
func (p *pass) admits(b bid, standing standing) bool {
	switch {
	case standing == held:
		return b.route.Owner == p.mark.Owner
	case b.route.Suspended:
		return false
	case p.meta == nil:
		return true
	case standing.removes() && !p.mark.Guest():
		return b.route.Owner != p.mark.Owner // handed over in place, with no gap
	}
	return b.grant.Invitation != ""
}

func (p *pass) conflict(route *Route, standing standing) *problem.Problem {
	switch {
	case standing == held:
		return taken(p.ref, p.mark.Owner, route)
	case route.Suspended:
		return suspended(p.ref)
	}
	return problem.Stall(problem.Conflict, "%s already exists and is not a copy made for %s, so it is left alone; delete it or choose another name%s",
		p.ref, route.Owner, route.Policy.ConflictHint)
}

// taken names the holder only to its own namespace: the name is not the rival's business.
func taken(ref kube.Ref, holder owned.Owner, rival *Route) *problem.Problem {
	who := "a " + holder.Kind + " of another namespace"
	if holder.Namespace == rival.Namespace {
		who = holder.String()
	}
	return problem.Stall(problem.Conflict, "%s is already delivered by %s, which keeps it; choose another name", ref, who)
}

func suspended(ref kube.Ref) *problem.Problem {
	return problem.Stall(problem.Suspended, "%s is not current, and delivery is suspended; resume it", ref)
}

func (e *Engine) write(ctx context.Context, p *pass, b bid, standing standing) error {
	route, edition := b.route, edition{b.route, b.source.Version}
	goal := owned.Goal{
		Ref: p.ref, Slot: owned.Delivered, Content: b.content, Whole: route.Policy.Whole,
		Mark: owned.Mark{
			Owner: route.Owner, Since: route.Created, Sources: []kube.Ref{route.Source},
			Invitation: b.grant.Invitation, Retain: route.Policy.OnOwnerDeleted == Keep,
		},
	}
	previous := owned.Mark{Keys: b.grant.Inherited}
	if standing == held || standing.removes() {
		previous = *p.mark
	}
	before, err := e.outlineOf(ctx, p)
	if err != nil {
		return err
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
		if route.Policy.Stamp != nil && plan.Edit.ChangesData() {
			for name, text := range route.Policy.Stamp(e.Clock.Now(), &b.source.Meta) {
				plan.Edit.Annotations[name] = &text
			}
		}
		e.board.behind(route.Owner, e.Clock.Now())
		written, err := plan.Apply(ctx, e.Cluster)
		if err != nil {
			return err
		}
		e.Log.V(1).Info("Wrote a copy", "target", p.ref.String(), "owner", route.String())
		result.repaired = p.memo == memo{served: edition} && plan.Edit.ChangesData()
		if err := owned.Verify(goal, written); err != nil {
			p.memo.served = edition
			p.memo.altered.Extend(e.Clock.Now())
			return err
		}
	}
	p.memo.served, p.memo.altered = edition, owned.Pause{}
	if plan.Shortfall != nil {
		p.memo = memo{}
		return plan.Shortfall
	}
	if result.problem != nil {
		result.state = unsupplied
	}
	p.outcomes[route.Owner] = result
	return nil
}

// withdraw takes out what the mark's owner wrote. The event that follows lets
// any other claim have its turn.
func (e *Engine) withdraw(ctx context.Context, p *pass, standing standing) error {
	before, err := e.outlineOf(ctx, p)
	if err != nil {
		return err
	}
	mark := *p.mark
	if standing == returned {
		mark = owned.Mark{Invitation: mark.Invitation}
	} else if p.holder != nil && p.holder.Policy.Whole {
		mark.Keys = slices.Collect(maps.Keys(before.Data))
	}
	plan, err := owned.Withdraw(owned.Delivered, before, mark)
	if err == nil && plan.Action == owned.None {
		p.failClaims(kube.Held(p.ref))
		return nil
	}
	if err == nil {
		e.board.behind(p.mark.Owner, e.Clock.Now())
		_, err = plan.Apply(ctx, e.Cluster)
	}
	if err != nil {
		p.outcomes[p.mark.Owner] = failure(err)
		return err
	}
	e.Log.Info("Withdrew a copy", "target", p.ref.String(), "owner", p.mark.Owner.String(), "deleted", plan.Action == owned.Delete)
	p.memo, p.disowned = memo{}, true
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

func (p *pass) settleAll(result outcome) {
	clear(p.outcomes)
	for _, c := range p.claims {
		p.outcomes[c.route.Owner] = result
	}
}

// failClaims gives err to the claims that have no outcome yet.
func (p *pass) failClaims(err error) {
	for _, c := range p.claims {
		if _, settled := p.outcomes[c.route.Owner]; !settled {
			p.outcomes[c.route.Owner] = failure(err)
		}
	}
}
