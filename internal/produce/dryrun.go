package produce

import (
	"context"
	"errors"
	"fmt"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
)

// DryRun describes the first decision that Run would make for each owner, and applies none. It takes the place of Run.
func (e *Engine) DryRun(ctx context.Context) (findings []owned.Finding, err error) {
	for _, owner := range e.queue.Drain() {
		recipe, err := e.dialects[owner.API].Translate(ctx, e.Views.Cached, owner)
		if err != nil {
			return nil, fmt.Errorf("translating %s: %w", owner, err)
		}
		if recipe != nil && !recipe.Terminating {
			decision := e.newGatherer(recipe, &memory{}).gatherAndDecide(ctx)
			findings = append(findings, findingsOf(recipe, decision)...)
		}
	}
	return findings, ctx.Err()
}

func findingsOf(recipe *Recipe, decision *plan.Decision) []owned.Finding {
	owner, ref := recipe.Owner, recipe.Ref()
	switch {
	case errors.Is(decision.Err, plan.ErrKeyPending):
		return []owned.Finding{{Verdict: owned.WouldCreate, Object: ref, Owner: owner}}
	case decision.Action == plan.RemovePredecessor:
		return []owned.Finding{{Verdict: owned.WouldDelete, Object: ref, Owner: owner, Note: "its values were made for a deleted object of this name, and would be made anew"}}
	case decision.Err != nil:
		return []owned.Finding{owned.Refusal(owner, ref, problem.From(decision.Err))}
	case decision.Secret == nil:
		return []owned.Finding{{Verdict: owned.WouldKeep, Object: ref, Owner: owner, Note: "it existed first, and is left alone"}}
	}
	findings := []owned.Finding{decision.Secret.Plan.Finding(owner)}
	if caveat := decision.Outcome.Caveat; caveat != nil {
		findings = append(findings, owned.Warning(owner, ref, caveat))
	}
	return findings
}
