package plan

import (
	"cmp"
	"errors"
	"maps"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Result is what is reported once a decision has been applied.
type Result struct {
	Outcomes Outcomes
	// Failure is what went wrong with the target as a whole, if anything.
	Failure *problem.Problem
}

// Retry returns a problem that trying again may end, or nil.
func (r Result) Retry() error {
	if r.Failure != nil && r.Failure.Class == problem.Transient {
		return r.Failure
	}
	return r.Outcomes.Transient()
}

// Conclude says what each route is told. applyErr is what went wrong in applying the decision, if anything.
func Conclude(snapshot *Snapshot, decision Decision, applyErr error) Result {
	result := Result{Outcomes: Outcomes{}}
	maps.Copy(result.Outcomes, decision.Outcomes)
	err := cmp.Or(applyErr, decision.Err)
	// We may not read such a namespace on a member, so no event will show that it has gone.
	isUnreadable := snapshot.Namespace != nil && snapshot.Namespace.Labels == nil
	switch {
	case err == nil:
		maps.Copy(result.Outcomes, decision.OnSuccess)
	case errors.Is(err, kube.ErrNamespaceGone) && isUnreadable:
		result.fail(snapshot, problem.Retry(problem.NamespaceMissing, "namespace %s on %s does not exist, or is being deleted", snapshot.Target.Namespace, snapshot.Target.Member))
	case errors.Is(err, kube.ErrNamespaceGone):
		clear(result.Outcomes)
		for _, claim := range snapshot.Claims {
			result.Outcomes[claim.Route.Owner] = Outcome{State: Skipped}
		}
	default:
		result.Failure = problem.From(err)
		result.fail(snapshot, err)
		if decision.Blamed != nil {
			result.Outcomes[*decision.Blamed] = Failure(err)
		}
	}
	return result
}

// fail gives err to the claims that have no outcome yet.
func (r Result) fail(snapshot *Snapshot, err error) {
	for _, claim := range snapshot.Claims {
		if _, hasOutcome := r.Outcomes[claim.Route.Owner]; !hasOutcome {
			r.Outcomes[claim.Route.Owner] = Failure(err)
		}
	}
}

// Reported returns the outcomes that belong in status. A ServiceAccount that a route only implies
// is left out, unless writing it failed. All else that can be wrong with it shows in its token.
func (r Result) Reported(snapshot *Snapshot) Outcomes {
	reported := maps.Clone(r.Outcomes)
	for _, claim := range snapshot.Claims {
		outcome := reported[claim.Route.Owner]
		writeFailed := outcome.State == Failed && outcome.IsTransient() && outcome.Problem.Reason != problem.Conflict
		if claim.Route.Implies(snapshot.Target) && !writeFailed {
			delete(reported, claim.Route.Owner)
		}
	}
	return reported
}

// Preview is a decision as a dry run shows it.
type Preview struct {
	// Plan, unless nil, is the change that would be made for Owner.
	Plan  *owned.Plan
	Owner owned.Owner
	// Outcomes leaves out what could only be known after that change.
	Outcomes Outcomes
}

// PreviewOf describes a decision that is not going to be applied.
func PreviewOf(snapshot *Snapshot, decision Decision) (preview Preview) {
	switch action := decision.Action.(type) {
	case Write:
		preview = Preview{Plan: &action.Plan, Owner: action.Goal.Mark.Owner}
		decision.Err = nil
		if action.Plan.Shortfall != nil {
			decision.Err = action.Plan.Shortfall
		}
	case Withdraw:
		preview = Preview{Plan: &action.Plan, Owner: action.Owner}
		decision.OnSuccess = nil
	case DeleteToken:
		action.Plan.Action = owned.Replace
		preview = Preview{Plan: &action.Plan, Owner: action.Owner}
	}
	preview.Outcomes = Conclude(snapshot, decision, nil).Reported(snapshot)
	return preview
}
