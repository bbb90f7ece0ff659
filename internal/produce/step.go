package produce

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/plan"
)

// This file runs the engine's own jobs for `keyward plan`, whose client keeps every write in memory.
// It never runs the queues that call issuers, stores and the servers of accounts.

// Step runs the jobs that are due, in place of Run. It returns how each owner's has ended, which is nothing once all is settled.
// The server of an account is taken to accept every call.
func (e *Engine) Step(ctx context.Context) map[owned.Owner]error {
	results := e.queue.Step(ctx, e.reconcile)
	e.background.Step(ctx)
	for owner, err := range results {
		e.assumeServersAccept(owner)
		if errors.Is(err, kube.ErrStale) {
			e.queue.Add(queue.Retry, owner)
		}
	}
	return results
}

// CompleteClaims tells an engine that is not running that every owner has had a Step.
func (e *Engine) CompleteClaims() {
	for _, owner := range e.accounts.complete() {
		e.Refresh(owner)
	}
}

func (e *Engine) assumeServersAccept(owner owned.Owner) {
	mem := e.memories.take(owner)
	results := map[string]any{}
	for purpose, attempts := range mem.calls {
		if newest := attempts[len(attempts)-1]; isAccountCall(purpose) {
			results[newest.key()] = finishedAttempt{attempt: newest, CallResult: plan.CallResult{Value: account.Accepted}}
		}
	}
	e.memories.putBack(owner, mem)
	e.calls.Assume(owner, func(key string) any { return results[key] })
	e.removals.Assume(owner, func(string) any { return &finishedRemoval{} })
}

func isAccountCall(purpose string) bool { return strings.HasPrefix(purpose, "account ") }

// Remainder is what the Steps have left undone for one owner.
type Remainder struct {
	// Secret is zero if the owner publishes none.
	Secret kube.Ref
	// AwaitsStore and AwaitsIssuer say whose answer could still change the Secret.
	AwaitsStore, AwaitsIssuer bool
	// Findings has the owner's failures and warnings.
	Findings []owned.Finding
}

// RemainderOf decides once more about an owner, and applies nothing.
func (e *Engine) RemainderOf(ctx context.Context, owner owned.Owner) (rest Remainder, err error) {
	recipe, err := e.dialects[owner.API].Translate(ctx, e.Views.Cached, owner)
	if recipe == nil || recipe.Terminating || recipe.Ignored {
		return rest, err
	}
	mem := e.memories.take(owner)
	defer e.memories.putBack(owner, mem)
	g := e.newGatherer(recipe, mem)
	decision := g.gatherAndDecide(ctx)

	if !recipe.Unpublished {
		rest.Secret = recipe.Ref()
	}
	rest.AwaitsStore = g.storeReads.anyPending() || decision.AwaitsStore || len(decision.Offers) > 0
	for _, call := range decision.Calls {
		rest.AwaitsIssuer = rest.AwaitsIssuer || !isAccountCall(call.Purpose)
	}
	failure := cmp.Or(problem.From(decision.Err), decision.Outcome.Problem)
	if decision.Secret != nil {
		failure = cmp.Or(failure, decision.Secret.Plan.Shortfall)
	}
	if failure != nil && failure.Reason != problem.Progressing {
		rest.Findings = append(rest.Findings, owned.Refusal(owner, recipe.Ref(), failure))
	}
	for _, warning := range append([]*problem.Problem{decision.Outcome.Caveat}, decision.Outcome.Sync.Warnings...) {
		if warning != nil {
			rest.Findings = append(rest.Findings, owned.Warning(owner, recipe.Ref(), warning))
		}
	}
	return rest, nil
}
