package deliver

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/pool"
)

// What is in this file looks at an engine that is not running, and writes nothing.

// CopyState is how one place stands towards a source.
type CopyState string

// The states.
const (
	CopyCurrent CopyState = "current"
	CopyStale   CopyState = "stale"
	// CopyMissing is wanted and not there, and CopySkipped is chosen but gets none.
	CopyMissing CopyState = "missing"
	CopySkipped CopyState = "skipped"
	// CopyDetached is there, and no longer follows the source.
	CopyDetached CopyState = "detached"
	CopyUnknown  CopyState = "unknown"
)

// Copy is one place that has, or should have, a source's content.
type Copy struct {
	Ref   kube.Ref
	Owner owned.Owner
	State CopyState
	// Keys is those that differ, and Cause why it is not current, if that is known.
	Keys  []string
	Cause *problem.Problem
	// Minted is a token of its own on a member, and Collected one that was brought back.
	Minted, Collected bool
}

// Serves reports whether api is registered.
func (e *Engine) Serves(api owned.API) bool { return e.dialects[api] != nil }

// Load translates an owner and returns its route, which may be nil.
func (e *Engine) Load(ctx context.Context, owner owned.Owner) (*Route, error) {
	return e.install(ctx, owner)
}

// RoutesFrom returns the loaded routes that copy a source.
func (e *Engine) RoutesFrom(source kube.Ref) (routes []*Route) {
	e.board.mu.Lock()
	defer e.board.mu.Unlock()
	for owner := range e.board.routesFrom[source] {
		routes = append(routes, e.board.routes[owner].route)
	}
	slices.SortFunc(routes, func(a, b *Route) int { return bySeniority(claim{route: a}, claim{route: b}) })
	return routes
}

// Inspect judges each target of a loaded route in clusters, by its content.
func (e *Engine) Inspect(ctx context.Context, route *Route) (copies []Copy) {
	for _, ref := range e.board.claimsOf(route.Owner) {
		if ref.Kind == pool.Kind || route.implies(ref) {
			continue
		}
		if p := e.rehearsal(ref); p != nil {
			copies = append(copies, e.inspect(ctx, p, route))
		}
	}
	for member, leg := range route.Legs {
		whole := Copy{Ref: kube.Ref{Member: member}, Owner: route.Owner, State: CopyMissing, Cause: leg.Refusal}
		switch trouble, open := e.board.troubleOf(member); {
		case leg.Refusal != nil && !leg.Named:
			whole.State = CopySkipped
		case leg.Refusal != nil:
		case open:
			continue
		default:
			whole.State, whole.Cause = CopyUnknown, trouble
		}
		copies = append(copies, whole)
	}
	slices.SortFunc(copies, func(a, b Copy) int { return byPath(a.Ref, b.Ref) })
	return copies
}

// InspectCopy is Inspect for one target. It returns false if the route does not want it.
func (e *Engine) InspectCopy(ctx context.Context, route *Route, target kube.Ref) (Copy, bool) {
	p := e.rehearsal(target)
	if p == nil || !slices.ContainsFunc(p.claims, func(c claim) bool { return c.route.Owner == route.Owner }) {
		return Copy{}, false
	}
	return e.inspect(ctx, p, route), true
}

// Warnings returns all that a report would warn a loaded route's owner of.
func (e *Engine) Warnings(ctx context.Context, route *Route) ([]*problem.Problem, error) {
	e.board.mu.Lock()
	sources := e.board.sourcesOf(route)
	e.board.mu.Unlock()
	return e.warningsOf(ctx, route, e.ownSupplyOf(ctx, route, sources))
}

func (e *Engine) inspect(ctx context.Context, p *pass, route *Route) Copy {
	c := Copy{Ref: p.ref, Owner: route.Owner, State: CopyMissing}
	if c.Collected = route.destinationOf(p.ref, namespaceCalled(p.ref.Namespace)).Collect.Name != "" && p.ref.Member == ""; c.Collected {
		if p.mark != nil && p.mark.Owner == route.Owner {
			c.State = CopyUnknown // only the token's own job can tell
		}
		return c
	}
	var plan *owned.Plan
	p.rehearsal = func(owner owned.Owner, planned owned.Plan) {
		if owner == route.Owner {
			plan = &planned
		}
	}
	err := e.visit(ctx, p)
	if err != nil && !errors.Is(err, errRehearsed) {
		p.failClaims(err)
	}
	result, ours := p.outcomes[route.Owner], p.mark != nil && p.mark.Owner == route.Owner
	c.Cause, c.Minted = result.problem, ours && p.mark.Minted
	switch {
	case errors.Is(err, kube.ErrNamespaceGone):
		c.State, c.Cause = CopySkipped, problem.Wait(problem.Terminating, "%v", err)
	case result.state == skipped && !ours:
		c.State = CopySkipped
	case c.Cause != nil && (c.Cause.Reason == problem.NotWatched || c.Cause.Reason == problem.APIError || c.Cause.Reason == problem.Progressing):
		c.State = CopyUnknown
	case plan == nil && !ours, plan != nil && plan.Action == owned.Create:
	case plan == nil, plan.Action == owned.Replace, plan.Action == owned.Delete, plan.Edit.ChangesData(), plan.Shortfall != nil:
		if c.State = CopyStale; plan != nil {
			c.Keys = plan.Finding(route.Owner).Keys
		}
	default:
		c.State = CopyCurrent
	}
	return c
}

// Compare describes unwanted copies of a source. Their Keys are those with a value that the source lacks.
func (e *Engine) Compare(ctx context.Context, source kube.Ref, unwanted []kube.Ref) (strays []Copy) {
	original, unreadable := e.Cluster.Digest(ctx, source)
	for _, ref := range unwanted {
		p := e.rehearsal(ref)
		if p == nil || p.mark == nil {
			continue
		}
		c := Copy{Ref: ref, Owner: p.mark.Owner, State: CopyDetached, Minted: p.mark.Minted}
		digest, err := p.digest(ctx)
		if c.Cause = problem.From(errors.Join(unreadable, err)); c.Cause != nil {
			c.State = CopyUnknown
		} else if original != nil && !c.Minted {
			values := sets.New(slices.Collect(maps.Values(original.Data))...)
			for _, key := range slices.Sorted(maps.Keys(digest.Data)) {
				if (p.mark.Whole || slices.Contains(p.mark.Keys, key)) && !values.Has(digest.Data[key]) {
					c.Keys = append(c.Keys, key)
				}
			}
		}
		strays = append(strays, c)
	}
	slices.SortFunc(strays, func(a, b Copy) int { return byPath(a.Ref, b.Ref) })
	return strays
}

// rehearsal begins a pass that will not be finished. It is nil on a member that cannot be seen.
func (e *Engine) rehearsal(ref kube.Ref) *pass {
	if s := e.board.openedSite(ref.Member); s != nil {
		return e.board.begin(s, ref)
	}
	return nil
}

func (b *board) claimsOf(owner owned.Owner) []kube.Ref {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.routes[owner].claims))
}

func (b *board) troubleOf(member string) (trouble *problem.Problem, open bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.sites[member]; s != nil {
		return s.trouble, s.open
	}
	return nil, false
}

// Unwanted returns, by source, the copies that no loaded route wants.
func (e *Engine) Unwanted() map[kube.Ref][]kube.Ref {
	b, copies := e.board, map[kube.Ref][]kube.Ref{}
	b.mu.Lock()
	defer b.mu.Unlock()
	for ref, t := range b.targets {
		if s := b.sites[ref.Member]; s != nil && s.open && !slices.Contains(t.claimants, t.holder) {
			if mark := b.markOf(s, s.cluster.Meta(ref)); mark != nil && len(mark.Sources) > 0 && mark.Sources[0].Kind == ref.Kind {
				copies[mark.Sources[0]] = append(copies[mark.Sources[0]], ref)
			}
		}
	}
	return copies
}
