package deliver

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// bid is a claim that has consent and something to deliver.
type bid struct {
	route *Route
	grant Grant
	// from is what the target is made from.
	from []kube.Ref
	supply
}

// serve is the job for one target.
func (e *Engine) serve(ctx context.Context, s *site, ref kube.Ref) error {
	err := s.cluster.Resume(ctx, ref, e.Clock.Now())
	if s.cluster.Interrupted(ref) {
		s.targets.AddAfter(kube.ReplacementGrace, ref)
	}
	p := e.board.begin(s, ref)
	if p == nil {
		return nil
	}
	if err == nil {
		err = e.visit(ctx, p)
	}
	switch {
	case errors.Is(err, kube.ErrStale), errors.Is(ctx.Err(), context.Canceled):
		return kube.ErrStale // nothing was learnt, so the target stays pending
	case errors.Is(err, kube.ErrNamespaceGone) && p.namespace != nil && p.namespace.Labels == nil:
		// It cannot be read, so no event will follow.
		p.failClaims(problem.Retry(problem.NamespaceMissing, "namespace %s on %s does not exist, or is being deleted", ref.Namespace, ref.Member))
		err = nil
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
	p.dropImplied()
	e.schedule(e.board.finish(p))
	return retry
}

// visit decides who has the target, and makes the one change that follows.
func (e *Engine) visit(ctx context.Context, p *pass) error {
	switch {
	case !p.site.cluster.Watches(p.ref.Namespace):
		return p.site.cluster.OutOfReach(p.ref.Namespace)
	case p.namespace == nil && p.site == e.home:
		return problem.Wait(problem.NamespaceMissing, "namespace %s does not exist; create it, or stop naming it", p.ref.Namespace)
	case p.namespace == nil && p.meta != nil:
		return kube.ErrStale // one of the two watches is behind
	case p.namespace == nil:
		p.namespace, p.unmade = namespaceCalled(p.ref.Namespace), true
	case p.namespace.DeletionTimestamp != nil:
		return kube.ErrNamespaceGone
	}

	p.recognize()
	bids := e.bids(ctx, p)
	if later := owned.CheckFormat(p.meta); later != nil {
		for _, b := range bids {
			p.outcomes[b.route.Owner] = failure(later)
		}
		return nil
	}
	standing, err := e.standingOf(ctx, p)
	if err != nil {
		p.outcomes[p.mark.Owner] = failure(err)
		return err
	}
	if standing == vacant {
		p.mark, p.disowned = nil, true
	}

	// A change of policy must reach the mark even if nothing else can be written.
	if standing == held && p.holder.overrules(p.mark) && p.rehearsal == nil && p.site.ownMark(p.meta) != nil {
		return cmp.Or(owned.SetRetain(ctx, p.site.cluster, p.site.slot, p.meta, !p.mark.Retain), kube.ErrStale)
	}

	bids = slices.DeleteFunc(bids, func(b bid) bool { return !e.mayHaveName(ctx, p, b, standing) })
	if standing.removes() && len(bids) > 0 {
		digest, err := p.digest(ctx)
		if err != nil {
			return err
		}
		p.shared = !p.mark.Covers(digest)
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
	case standing.removes() && p.hasTokens:
		return nil
	case standing.removes() && len(bids) > 0 && p.rehearsal == nil:
		// A rival waits for the removal, and is told if other writers' keys keep the object there.
		if err := e.withdraw(ctx, p, standing); err != nil || p.mark.Whole || len(p.mark.Keys) > 0 {
			return cmp.Or(err, kube.ErrStale)
		}
	case standing.removes() || standing == returned:
		return e.withdraw(ctx, p, standing)
	}
	for _, b := range bids {
		if p.outcomes[b.route.Owner] = failure(p.conflict(b.route, standing)); b.route.closed && standing != held {
			p.outcomes[b.route.Owner] = outcome{state: skipped}
		}
	}
	if standing == vacant {
		return e.attach(ctx, p, nil)
	}
	return nil
}

// mayHaveName settles a bid that would take a reserved name. Filling an object
// that asks for it takes no name, and a copy that is in place keeps its own.
func (e *Engine) mayHaveName(ctx context.Context, p *pass, b bid, standing standing) bool {
	if p.meta != nil && (standing == held || b.grant.Invitation != "") {
		return true
	}
	refusal := e.Names.Check(ctx, owned.NameRequest{Target: p.ref, Cluster: p.site.cluster, Namespace: p.namespace, From: b.route.Namespace, Accepted: p.hasAccepted(b)})
	if refusal != nil {
		p.outcomes[b.route.Owner] = failure(refusal)
	}
	return refusal == nil
}

// retainCopy has the target's mark say that it outlives its owner.
func (p *pass) retainCopy(ctx context.Context) error {
	if p.rehearsal != nil {
		return nil
	}
	return owned.Retain(ctx, p.site.cluster, p.site.slot, p.meta)
}

// recognize gives a mark to a copy that was made for one of the claims by another
// tool, or under a member's former name, so that it is judged like any of ours.
func (p *pass) recognize() {
	if p.meta == nil || p.mark != nil && !p.wiped {
		return
	}
	for _, c := range p.claims {
		if p.abandoned && slices.Equal(p.others.Sources, c.route.sources()) {
			p.mark, p.others, p.holder = p.others, nil, c.route
			p.mark.Owner = c.route.Owner
			return
		}
		if c.route.Recognize == nil || p.others != nil || c.route.implies(p.ref) {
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
	var bids, implied []bid
	for _, c := range p.claims {
		b, refusal := e.bid(ctx, p, c)
		switch owner := c.route.Owner; {
		case refusal != nil && (!c.named || c.route.matched) && refusal.Class == problem.Waiting:
			p.outcomes[owner] = outcome{state: skipped, problem: c.route.concealed(refusal)}
		case refusal != nil:
			p.outcomes[owner] = failure(c.route.concealed(refusal))
		case b.content == nil && c.to.Collect.Name != "":
			p.outcomes[owner] = failure(b.problem)
		case b.content == nil:
			p.outcomes[owner] = outcome{state: unsupplied, problem: b.problem}
		case p.meta != nil && b.source != nil && p.meta.UID == b.source.UID && p.site != e.home:
			p.outcomes[owner] = failure(problem.Stall(problem.Conflict, "%s is the source itself, as that member is this cluster; leave it out", p.ref))
		case p.unmade && !b.grant.CreateNamespace:
			p.outcomes[owner] = failure(problem.Wait(problem.NamespaceMissing,
				"namespace %s does not exist on %s; create it, or have an administrator set createNamespaces", p.ref.Namespace, p.ref.Member))
		case c.route.implies(p.ref):
			implied = append(implied, b)
		default:
			if err := e.Lineage.Check(ctx, p.ref, b.from); err != nil {
				p.outcomes[owner] = failure(err)
			} else {
				bids = append(bids, b)
			}
		}
	}
	// Bids that the namespace has accepted go first. By age alone, whoever has the
	// older Secret could push it in place of a copy that was deleted.
	unasked := slices.DeleteFunc(slices.Clone(bids), p.hasAccepted)
	accepted := slices.DeleteFunc(bids, func(b bid) bool { return !p.hasAccepted(b) })
	return slices.Concat(accepted, unasked, implied)
}

// hasAccepted reports whether the target's namespace has asked for a bid, or agreed to it.
func (p *pass) hasAccepted(b bid) bool {
	return b.grant.Accepted || b.grant.Invitation != "" || b.route.Namespace == p.ref.Namespace
}

// bid returns what a claim has to deliver, or the refusal of its consent.
func (e *Engine) bid(ctx context.Context, p *pass, c claim) (b bid, refusal *problem.Problem) {
	b = bid{route: c.route, from: c.route.sources()}
	request := Request{Namespace: p.namespace, Source: e.Cluster.Meta(c.route.Source), Target: p.meta, Member: p.ref.Member, CollectedFrom: c.to.Collect.Member}
	switch b.grant, refusal = c.route.Consent(request); {
	case refusal != nil:
	case c.route.Blend != nil:
		b.supply = e.blendOf(ctx, c, p.ref)
	case c.route.implies(p.ref):
		b.supply = e.accountFor(ctx, c, p.ref)
	case c.to.Collect.Name != "":
		b.supply, b.from = c.collected, []kube.Ref{c.to.Collect}
	default:
		b.supply = e.supplyOf(ctx, c.route, c.sources[0], c.to.Mint)
	}
	// Ask again of the very version that would be copied.
	if b.source != nil {
		request.Source = &b.source.Meta
		b.grant, refusal = c.route.Consent(request)
	}
	return b, refusal
}

// admits reports whether b may write to the target.
func (p *pass) admits(b bid, standing standing) bool {
	switch {
	case p.yieldsTo(b):
		return true
	case standing == held:
		return b.route.Owner == p.mark.Owner
	case b.route.Suspended, p.others != nil, b.route.closed && p.memo.served.route == nil:
		return false
	case p.meta == nil:
		return true
	case standing.removes() && !p.mark.Guest():
		return p.passesTo(b)
	case b.route.implies(p.ref):
		return false
	}
	return b.grant.Invitation != "" || b.grant.Seize && standing == vacant && owned.Produced.Read(p.meta) == nil
}

// passesTo reports whether a copy that its owner has let go can become b's in place, with no gap.
func (p *pass) passesTo(b bid) bool {
	switch {
	case b.route.Owner == p.mark.Owner:
		return false
	case b.grant.Invitation != "":
		return true
	case p.mark.Whole:
		return false // its tool's annotations or ownerReference would stay, and lay claim to it
	}
	return !b.route.Policy.Whole || !p.shared
}

func (p *pass) conflict(route *Route, standing standing) *problem.Problem {
	switch {
	case standing == held:
		return taken(p.ref, p.mark.Owner, route)
	case route.Suspended:
		return suspended(p.ref)
	case p.others != nil:
		return p.site.keptElsewhere(p.ref, p.others)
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
