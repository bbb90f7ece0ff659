package deliver

import (
	"context"
	"errors"
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// errRehearsed ends a rehearsal whose next step depends on a write.
var errRehearsed = errors.New("the plan has been taken")

// Survey says what Run would do first, and does none of it. It takes the place of Run.
func (e *Engine) Survey(ctx context.Context) (findings []owned.Finding, err error) {
	for _, owner := range e.owners.Drain() {
		if _, err := e.install(ctx, owner); err != nil {
			return nil, err
		}
	}
	routes, targets := e.board.everything()
	for _, route := range routes {
		self := kube.Ref{Kind: kube.Kind(route.Kind), Namespace: route.Namespace, Name: route.Name}
		if route.Invalid != nil && route.Invalid.Reason != problem.Progressing {
			findings = append(findings, owned.Refusal(route.Owner, self, route.Invalid))
		}
		warnings, err := e.Warnings(ctx, route)
		if err != nil {
			return nil, err
		}
		for _, warning := range warnings {
			findings = append(findings, owned.Warning(route.Owner, self, warning))
		}
		for _, f := range e.board.unseenBy(route) {
			findings = append(findings, owned.Refusal(route.Owner, self, f.Problem))
		}
	}
	for _, ref := range targets {
		p := e.rehearsal(ref)
		if p == nil {
			continue
		}
		p.rehearsal = func(owner owned.Owner, plan owned.Plan) { findings = append(findings, plan.Finding(owner)) }
		if err := e.visit(ctx, p); err != nil && !errors.Is(err, kube.ErrNamespaceGone) && !errors.Is(err, errRehearsed) {
			p.failClaims(err)
		}
		p.dropImplied()
		for owner, result := range p.outcomes {
			if result.problem != nil && result.state != skipped {
				findings = append(findings, owned.Refusal(owner, ref, result.problem))
			}
		}
	}
	return findings, ctx.Err()
}

func (b *board) everything() (routes []*Route, targets []kube.Ref) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.routes {
		routes = append(routes, p.route)
	}
	return routes, slices.Collect(maps.Keys(b.targets))
}

// unseenBy returns the members that a route names or chooses, and cannot reach.
func (b *board) unseenBy(route *Route) []Failure {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := summary{Status: Status{Route: route}}
	b.summarizeLegs(&s)
	return s.Failures
}
