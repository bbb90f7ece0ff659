package produce

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/store/pool"
)

// This file makes the calls to outside services that decisions ask for, beside the workers.

const (
	// callTimeout ends a call that hangs, with a failure that can be reported. The background itself would wait for a day.
	callTimeout = 45 * time.Second
	// A call that fails is repeated after a pause that doubles, from the first of these to the last.
	firstCallPause = time.Second
	lastCallPause  = time.Minute
	// These are for an issuer whose answer is of no use. Each call may leave it with one more credential that nobody can revoke.
	firstUselessPause = time.Minute
	lastUselessPause  = time.Hour
)

// attempt is one run of a background call.
type attempt struct {
	plan.CallID
	number int
}

func (a attempt) key() string { return fmt.Sprintf("%q %q %d", a.Purpose, a.Variant, a.number) }

// finishedAttempt is what the background keeps of an attempt.
type finishedAttempt struct {
	attempt
	plan.CallResult
	// failures counts the attempts that have failed in a row.
	failures int
}

// finishedAttempts has the latest for each of an owner's calls.
type finishedAttempts map[plan.CallID]finishedAttempt

func (e *Engine) newCalls() *queue.Background[owned.Owner] {
	return queue.NewBackground(queue.BackgroundConfig[owned.Owner]{
		Name: "issuer-calls", Log: e.Log, Tenant: owned.Owner.Tenant, Wake: e.Refresh, Dropped: e.callDropped,
		Slots: pool.Workers, TenantLimit: pool.CallsPerTenant, GroupLimit: pool.CallsPerStore,
	})
}

func (e *Engine) finishedAttemptsOf(owner owned.Owner) finishedAttempts {
	latest := finishedAttempts{}
	for _, result := range e.calls.Results(owner) {
		finished := result.(finishedAttempt)
		if finished.number > latest[finished.CallID].number {
			latest[finished.CallID] = finished
		}
	}
	return latest
}

func (f finishedAttempts) results() map[plan.CallID]plan.CallResult {
	results := make(map[plan.CallID]plan.CallResult, len(f))
	for id, finished := range f {
		results[id] = finished.CallResult
	}
	return results
}

func (f finishedAttempt) isDueAgain(now time.Time) bool {
	return !f.Again.IsZero() && !now.Before(f.Again)
}

// updateCalls starts the calls that a decision asks for, and ends those that the owner no longer needs.
func (e *Engine) updateCalls(owner owned.Owner, mem *memory, decision *plan.Decision, g *gatherer) {
	now := g.snapshot.Now
	wanted := map[string][]attempt{}
	if !decision.ListsAllCalls {
		// Dropping a credential that waits to be stored would have another issued.
		for purpose, attempts := range mem.calls {
			newest := attempts[len(attempts)-1]
			if last := g.attempts[newest.CallID]; last.attempt != newest || !last.isDueAgain(now) {
				wanted[purpose] = attempts
			}
		}
	}
	var computations []queue.Computation
	for _, call := range decision.Calls {
		last, hasFinished := g.attempts[call.CallID]
		var attempts []attempt
		if hasFinished {
			attempts = append(attempts, last.attempt)
		}
		if !hasFinished || last.isDueAgain(now) {
			next := attempt{call.CallID, last.number + 1}
			attempts = append(attempts, next)
			computations = append(computations, e.computationOf(owner, call, next, last.failures))
		}
		wanted[call.Purpose] = attempts
	}
	for _, attempts := range wanted {
		for _, kept := range attempts {
			computations = append(computations, queue.Computation{Key: kept.key()})
		}
	}
	mem.calls = wanted
	e.calls.Want(owner, computations...)
}

func (e *Engine) computationOf(owner owned.Owner, call plan.BackgroundCall, next attempt, failures int) queue.Computation {
	return queue.Computation{Key: next.key(), Group: call.Server, Run: func(ctx context.Context) any {
		finished := finishedAttempt{attempt: next, CallResult: e.makeCall(ctx, owner, call)}
		if finished.Err != nil {
			finished.failures = failures + 1
			finished.Again = e.Clock.Now().Add(pauseAfter(call, finished.Err, finished.failures))
		}
		return finished
	}}
}

func (e *Engine) makeCall(ctx context.Context, owner owned.Owner, call plan.BackgroundCall) plan.CallResult {
	if call.Exclusive != "" {
		leave, err := e.exclusive.enter(ctx, exclusiveKey{owner, call.Exclusive})
		if err != nil {
			return plan.CallResult{Err: err}
		}
		defer leave()
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(call.Timeout, callTimeout))
	defer cancel()
	return call.Run(ctx, plan.CallEnv{Now: e.Clock.Now(), Leases: e.leasesOf})
}

// pauseAfter has jitter, so that the users of a service that comes back do not all call it at once.
func pauseAfter(call plan.BackgroundCall, err error, failures int) time.Duration {
	first, last := firstCallPause, lastCallPause
	if problem.Is(err, problem.InvalidSource) {
		first, last = firstUselessPause, lastUselessPause
	}
	if call.Pauses != nil {
		first, last = call.Pauses(err)
	}
	pause := min(first<<min(failures-1, 16), last)
	return pause - rand.N(pause/4)
}
