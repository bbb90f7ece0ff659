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

// Survey says what Run would do first, and does none of it. It takes the place of Run.
func (e *Engine) Survey(ctx context.Context) (findings []owned.Finding, err error) {
	for _, owner := range e.owners.Drain() {
		if err := e.translate(ctx, owner); err != nil {
			return nil, err
		}
	}
	routes, targets := e.board.everything()
	for _, route := range routes {
		self := kube.Ref{Kind: kube.Kind(route.Kind), Namespace: route.Namespace, Name: route.Name}
		if route.Invalid != nil && route.Invalid.Reason != problem.Progressing {
			findings = append(findings, owned.Refusal(route.Owner, self, route.Invalid))
		}
		for _, warning := range route.Warnings {
			findings = append(findings, owned.Warning(route.Owner, self, warning))
		}
	}
	for _, ref := range targets {
		p := e.board.begin(ref)
		p.rehearsal = func(owner owned.Owner, plan owned.Plan) { findings = append(findings, plan.Finding(owner)) }
		if err := e.visit(ctx, p); err != nil && !errors.Is(err, kube.ErrNamespaceGone) {
			p.failClaims(err)
		}
		for owner, result := range p.outcomes {
			if result.problem != nil {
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
