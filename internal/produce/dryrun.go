package produce

import (
	"cmp"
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
		if recipe != nil && !recipe.Terminating && !recipe.Ignored {
			findings = append(findings, findingsOf(recipe, e.decideNow(ctx, recipe))...)
		}
	}
	return findings, ctx.Err()
}

// decideNow does itself the renderings that a job would leave to the background. It makes no slow key, and calls no issuer.
func (e *Engine) decideNow(ctx context.Context, recipe *Recipe) *plan.Decision {
	mem := &memory{}
	g := e.newGatherer(recipe, mem)
	decision := g.gatherAndDecide(ctx)
	for decision.Rendering != nil && ctx.Err() == nil {
		g.snapshot.Computed[decision.Rendering.Key] = decision.Rendering.Run(ctx)
		mem.unstored = decision.Unstored
		decision = g.decide(ctx)
	}
	return decision
}

func findingsOf(recipe *Recipe, decision *plan.Decision) []owned.Finding {
	owner, ref := recipe.Owner, recipe.Ref()
	switch {
	case errors.Is(decision.Err, plan.ErrIssuerPending) && decision.Mark != nil:
		return []owned.Finding{{Verdict: owned.WouldRepair, Object: ref, Owner: owner, Note: "a credential would be issued for it"}}
	case errors.Is(decision.Err, plan.ErrLoginPending) && decision.Mark != nil:
		return []owned.Finding{{Verdict: owned.WouldRepair, Object: ref, Owner: owner, Note: "a login would be set for it"}}
	case errors.Is(decision.Err, plan.ErrLoginPending):
		return []owned.Finding{{Verdict: owned.WouldCreate, Object: ref, Owner: owner, Note: "a login would be set for it first"}}
	case errors.Is(decision.Err, plan.ErrKeyPending), errors.Is(decision.Err, plan.ErrIssuerPending):
		return []owned.Finding{{Verdict: owned.WouldCreate, Object: ref, Owner: owner}}
	case decision.Action == plan.RemovePredecessor:
		return []owned.Finding{{Verdict: owned.WouldDelete, Object: ref, Owner: owner, Note: "its values were made for a deleted object of this name, and would be made anew"}}
	case decision.Err != nil:
		return []owned.Finding{owned.Refusal(owner, ref, problem.From(decision.Err))}
	case recipe.Sync != nil:
		return findingsOfSync(recipe, decision)
	case recipe.Unpublished:
		return nil
	case decision.Secret == nil:
		return []owned.Finding{{Verdict: owned.WouldKeep, Object: ref, Owner: owner, Note: "it existed first, and is left alone"}}
	}
	findings := []owned.Finding{decision.Secret.Plan.Finding(owner)}
	for _, left := range decision.Leave {
		findings = append(findings, left.Finding(owner))
	}
	if caveat := decision.Outcome.Caveat; caveat != nil {
		findings = append(findings, owned.Warning(owner, ref, caveat))
	}
	return findings
}

// findingsOfSync cannot tell what a sync would change, because a dry run reads no store.
func findingsOfSync(recipe *Recipe, decision *plan.Decision) (findings []owned.Finding) {
	owner, ref, failure := recipe.Owner, recipe.Ref(), decision.Outcome.Problem
	isPending := failure != nil && failure.Reason == problem.Progressing
	switch {
	case decision.Secret != nil:
		finding := decision.Secret.Plan.Finding(owner)
		if isPending && recipe.Sync.Due != "" {
			finding.Note = "its refresh is due, and follows at once"
		}
		findings = append(findings, finding)
		failure = cmp.Or(decision.Secret.Plan.Shortfall, failure)
	case decision.Outcome.Sync.AwaitsSecret:
		findings = append(findings, owned.Warning(owner, ref, problem.Wait(problem.InputMissing, "it does not exist, and would not be created")))
	case isPending && !recipe.Unpublished && recipe.Policy.Merge:
		findings = append(findings, owned.Finding{Verdict: owned.WouldRepair, Object: ref, Owner: owner, Note: "its keys would be merged into it"})
	case isPending && !recipe.Unpublished:
		findings = append(findings, owned.Finding{Verdict: owned.WouldCreate, Object: ref, Owner: owner})
	}
	if failure != nil && failure.Reason != problem.Progressing {
		findings = append(findings, owned.Refusal(owner, ref, failure))
	}
	for _, left := range decision.Leave {
		findings = append(findings, left.Finding(owner))
	}
	for _, warning := range decision.Outcome.Sync.Warnings {
		findings = append(findings, owned.Warning(owner, ref, warning))
	}
	return findings
}
