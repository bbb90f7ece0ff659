package produce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
)

var (
	// errQuiet ends a job that has nothing to report yet, and that is sure to be run again.
	errQuiet = errors.New("there is nothing to report yet")
	// errStillFailing ends a retry that has only started a computation. If that counted as a success, it would
	// reset the back-off, and a write that is always refused would be tried as fast as we can compute.
	errStillFailing = errors.New("the next attempt waits for a computation")
	// errRepairFailed takes the place of errQuiet if a repair was refused. The attempt may have
	// written a replacement backup, and only a job that has failed ignores the event of that write.
	errRepairFailed = errors.New("the Secret could not be repaired")
)

// reconcile is the job for one owner.
func (e *Engine) reconcile(ctx context.Context, owner owned.Owner) error {
	mem := e.memories.take(owner)
	defer e.memories.putBack(owner, mem)

	recipe, err := e.dialects[owner.API].Translate(ctx, e.Views.Cached, owner)
	if err != nil {
		return fmt.Errorf("translating %s: %w", owner, err)
	}
	if recipe == nil || recipe.Terminating || recipe.Ignored || recipe.UID != mem.uid {
		e.background.Want(owner)
		e.calls.Want(owner)
		e.dropClaims(owner)
	}
	if recipe != nil {
		e.removals.Want(owner)
	}
	switch {
	case recipe == nil:
		return e.cleanUp(ctx, owner)
	case recipe.Terminating:
		e.forgetBackup(owner)
		return nil
	case recipe.Ignored:
		e.forgetBackup(owner)
		*mem = memory{}
		e.Reader.Release(readerUser(owner), nil)
		return nil
	case recipe.UID != mem.uid:
		*mem = memory{uid: recipe.UID, firstSeen: e.Clock.Now()}
	}

	e.targets.noteRecipe(recipe)
	e.noteRefreshes(recipe, mem)
	e.noteSync(recipe, mem)
	if !mem.last.stillHolds(recipe, e.Cluster, e.Clock.Now()) || e.storesHaveNews(recipe, mem) {
		err = e.serve(ctx, recipe, mem)
	}
	switch {
	case err == nil:
		err = e.report(ctx, recipe, mem)
	case errors.Is(err, errQuiet), errors.Is(err, kube.ErrNamespaceGone):
		err = nil
	}
	if err == nil && mem.failing && mem.computing {
		return errStillFailing
	}
	mem.failing = err != nil && !errors.Is(err, kube.ErrStale)
	return err
}

// serve gathers, decides and applies. It leaves the outcome in mem.
// It returns only the errors that are not reported to the owner.
func (e *Engine) serve(ctx context.Context, recipe *Recipe, mem *memory) error {
	mem.last.reusable = false
	if e.awaitsFirstAnswers(recipe, mem) || e.awaitsSyncReads(recipe, mem) {
		return errQuiet
	}
	g := e.newGatherer(recipe, mem)
	w := &writer{cluster: e.Cluster, log: e.Log, recipe: recipe, mem: mem, now: g.snapshot.Now, versions: g.versions}

	// An interrupted replacement is finished first, or the Secret would be taken for deleted.
	g.follow(recipe.Ref())
	w.decision = &plan.Decision{Err: e.Cluster.Resume(ctx, recipe.Ref(), w.now)}
	usesFormerSources := e.keepStartedRendering(g)
	if w.decision.Err == nil {
		w.decision = g.gatherAndDecide(ctx)
	}
	mem.unstored = w.decision.Unstored
	mem.computing = w.decision.AwaitsComputation
	e.updateBackgroundWork(recipe.Owner, w.decision, g)
	e.updateClaims(recipe, w.decision)
	e.updateCalls(recipe.Owner, mem, w.decision, g)
	if w.decision.Rendering != nil {
		e.recordFirstRendering(recipe, w.decision)
	}
	firstDecision := w.decision
	outcome, err := w.apply(ctx, g.decideAfterLedgerFailure)
	e.updateBackup(w, &g.snapshot, firstDecision)
	if removal := w.decision.Removal; removal != nil {
		e.abandonLeases(recipe.Owner, removal.Leases)
	}

	if errors.Is(err, errQuiet) && !w.repairFailed && e.hasWaitedTooLong(w, &g.snapshot) {
		err = w.decision.Err
	}
	e.noteRendering(w, g)

	for _, notice := range w.notices {
		e.Events.Record(ctx, recipe.Reference(), notice)
		if notice.Reason == plan.LoginRestored {
			metrics.Repairs.WithLabelValues("login").Inc()
		}
	}
	willKnowMoreSoon := errors.Is(err, kube.ErrStale) || errors.Is(err, errQuiet)
	if outcome.Secret != "" || !willKnowMoreSoon {
		e.recordSecret(w, outcome)
	}
	if errors.Is(err, errQuiet) && !w.wake().IsZero() {
		e.queue.AddAt(w.wake(), recipe.Owner)
	}
	if errors.Is(err, errQuiet) && w.repairFailed {
		return errRepairFailed
	}
	if willKnowMoreSoon || errors.Is(err, kube.ErrNamespaceGone) || errors.Is(ctx.Err(), context.Canceled) {
		return errors.Join(err, ctx.Err())
	}

	if err != nil {
		outcome.Problem = problem.From(err)
	}
	if usesFormerSources {
		outcome.Problem = cmp.Or(outcome.Problem, plan.ErrRendering)
	}
	outcome.Refreshed = answersRefreshes(outcome, g.storeReads)
	reads := e.finishSync(recipe, mem, &outcome, g.storeReads)
	e.remember(recipe.Owner, mem, result{outcome: outcome, generation: recipe.Generation, versions: g.versions, storeReads: reads, wake: w.wake()})
	hasNewerSourcesToRender := usesFormerSources && w.decision.Rendering == nil
	hasStoredAStep := w.decision.Err != nil && w.ledgerWritten
	if hasNewerSourcesToRender || w.decision.Again && (err == nil || hasStoredAStep) {
		e.Refresh(recipe.Owner)
	}
	return nil
}

// updateBackgroundWork starts the computations and offers that a decision asks for, and ends the work that it no longer needs.
func (e *Engine) updateBackgroundWork(owner owned.Owner, decision *plan.Decision, g *gatherer) {
	// A decision that a failed read has cut short does not show all that the owner needs.
	wasCutShort := problem.IsTransient(decision.Err) && decision.Action != plan.Publish
	if !wasCutShort || len(decision.Computations)+len(decision.Offers) > 0 {
		e.background.Want(owner, g.computationsFor(decision)...)
	}
	for _, offer := range decision.Offers {
		e.Reader.Offer(offer.Remote, offer.Payload, readerUser(owner), g.refresh)
	}
	reachedValues := decision.Action == plan.Publish || decision.Action == plan.Preserve
	if reachedValues && !problem.Is(decision.Err, problem.APIError) {
		e.Reader.Release(readerUser(owner), g.questionsToKeep())
	}
}

// remember keeps a job's result, and stops following the objects that the job did not read.
func (e *Engine) remember(owner owned.Owner, mem *memory, last result) {
	last.reusable = !last.isRetried()
	mem.last = last
	if last.outcome.Secret != "" {
		mem.values = last.outcome.Values
	}
	e.reads.Set(owner, slices.Collect(maps.Keys(last.versions))...)
	if last.isRetried() {
		e.retrying.Set(owner, owner.Namespace)
	} else {
		e.retrying.Forget(owner)
	}
}

// report shows the last outcome on the owner. It returns the outcome's problem if that is to be retried.
func (e *Engine) report(ctx context.Context, recipe *Recipe, mem *memory) error {
	if !mem.last.wake.IsZero() {
		e.queue.AddAt(mem.last.wake, recipe.Owner)
	}
	outcome := mem.last.outcome
	outcome.Recipe = recipe
	changed, err := e.writeStatus(ctx, outcome)
	if err != nil {
		return fmt.Errorf("reporting on %s: %w", recipe.Owner, err)
	}
	mem.last.outcome.Sync.At = time.Time{}
	e.Events.Announce(ctx, recipe.Reference(), &mem.announced, changed, failureEvent(outcome), outcome.Caveat)
	if mem.last.isRetried() {
		return outcome.Problem
	}
	return nil
}

// failureEvent is the outcome's problem, under the reason that its dialect's users look for.
func failureEvent(outcome Outcome) *problem.Problem {
	failure, reason := outcome.Problem, outcome.Recipe.Policy.Events.Failure
	if failure == nil || failure.Reason == problem.Progressing || reason == "" {
		return failure
	}
	return &problem.Problem{Class: failure.Class, Reason: problem.Reason(reason), Message: failure.Message}
}

// writeStatus has the dialect show an outcome, and lets RefreshStatus tell the event of that write from any other.
func (e *Engine) writeStatus(ctx context.Context, outcome Outcome) (changed bool, err error) {
	owner := outcome.Recipe.Owner
	e.memories.expectStatusEvent(owner)
	changed, err = e.dialects[owner.API].Report(ctx, outcome)
	if changed {
		return true, err
	}
	stillExpected := e.memories.takeExpectedStatusEvent(owner)
	if !stillExpected {
		// Nothing was written, so the event that RefreshStatus took for ours was someone else's.
		e.queue.Add(queue.Bulk, owner)
	}
	return false, err
}
