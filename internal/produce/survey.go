package produce

import (
	"context"
	"errors"
	"fmt"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/owned"
)

// Survey says what Run would do first, and does none of it. It takes the place of Run.
func (e *Engine) Survey(ctx context.Context) (findings []owned.Finding, err error) {
	for _, owner := range e.queue.Drain() {
		recipe, err := e.dialects[owner.API].Translate(ctx, e.Views.Cached, owner)
		if err != nil {
			return nil, fmt.Errorf("translating %s: %w", owner, err)
		}
		if recipe != nil && !recipe.Terminating {
			findings = append(findings, newPass(e, recipe, &memory{}).rehearse(ctx)...)
		}
	}
	return findings, ctx.Err()
}

func (p *pass) rehearse(ctx context.Context) []owned.Finding {
	owner, ref := p.recipe.Owner, p.recipe.Ref()
	err := p.load(ctx)
	if err == nil {
		err = p.prepare(ctx)
	}
	var plan owned.Plan
	if err == nil && p.tenure != foreign {
		plan, err = owned.Converge(p.goal(), p.output.Digest(), p.previous())
	}
	switch {
	case errors.Is(err, errKeyPending):
		return []owned.Finding{{Verdict: owned.WouldCreate, Object: ref, Owner: owner}}
	case err != nil:
		return []owned.Finding{owned.Refusal(owner, ref, problem.From(err))}
	case p.tenure == foreign:
		return []owned.Finding{{Verdict: owned.WouldKeep, Object: ref, Owner: owner, Note: "it existed first, and is left alone"}}
	}
	findings := []owned.Finding{plan.Finding(owner)}
	if caveat := p.outcome().Caveat; caveat != nil {
		findings = append(findings, owned.Warning(owner, ref, caveat))
	}
	return findings
}
