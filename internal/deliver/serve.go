package deliver

import (
	"cmp"
	"context"
	"errors"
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

	// A change of policy must reach the mark even if nothing else can be written.
	if own := owned.Delivered.Read(p.meta); standing == held && own != nil && !own.Retain && p.holder.retains() {
		return cmp.Or(owned.Retain(ctx, e.Cluster, owned.Delivered, p.meta), kube.ErrStale)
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
	if standing == vacant {
		return e.attach(ctx, p, nil)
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
		if c.route.Recognize == nil {
			continue
		}
		if keys, ours := c.route.Recognize(p.meta); ours {
			policy := c.route.Policy
			p.mark, p.holder, p.wiped = &owned.Mark{Owner: c.route.Owner, Sources: c.route.sources(), Keys: keys, Whole: policy.Whole, Retain: policy.OnOwnerDeleted == Keep}, c.route, false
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
		if b.grant, refusal = c.route.Consent(request); refusal == nil && c.route.Blend != nil {
			b.supply = e.blendOf(ctx, c, p.ref)
		} else if refusal == nil {
			// Ask again of the very version that would be copied.
			if b.supply = e.supplyOf(ctx, c.route, c.sources[0]); b.source != nil {
				request.Source = &b.source.Meta
				b.grant, refusal = c.route.Consent(request)
			}
		}
		switch owner := c.route.Owner; {
		case refusal != nil && !c.named && refusal.Class != problem.Stalled:
			p.outcomes[owner] = outcome{state: skipped}
		case refusal != nil:
			p.outcomes[owner] = failure(c.route.concealed(refusal))
		case b.content == nil:
			p.outcomes[owner] = outcome{state: unsupplied, problem: b.problem}
		default:
			if err := e.Lineage.Check(ctx, p.ref, c.route.sources()); err != nil {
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
