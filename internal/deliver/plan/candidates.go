package plan

import (
	"cmp"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
)

// candidate is a claim that has consent and something to deliver.
type candidate struct {
	Claim
	// index is the claim's in the snapshot.
	index  int
	grant  spec.Grant
	supply Supply
}

// findCandidates returns the claims that could be served, the strongest first. It records the outcomes of the others.
func (d *decider) findCandidates() ([]candidate, error) {
	var candidates []candidate
	for i, claim := range d.Claims {
		c := candidate{Claim: claim, index: i}
		refusal, err := d.askConsentAndSupply(&c)
		if err != nil {
			return nil, err
		}
		if outcome, isOut := d.disqualify(c, refusal); isOut {
			d.decision.Outcomes[c.Route.Owner] = outcome
		} else {
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(d.rank(a), d.rank(b)) })
	return candidates, nil
}

// askConsentAndSupply fills in a candidate. No source is read without consent.
func (d *decider) askConsentAndSupply(c *candidate) (refusal *problem.Problem, err error) {
	request := spec.Request{
		Namespace: d.NamespaceOrNew(), Source: c.SourceMeta.Value, Target: d.Object,
		Member: d.Target.Member, CollectedFrom: c.Destination.Collect.Member,
	}
	c.grant, refusal = c.Route.Consent(request)
	if refusal != nil {
		return refusal, nil
	}
	c.supply, err = d.supplyFor(*c)
	if err != nil || c.supply.Source == nil {
		return nil, err
	}
	// One edit can change both the value and who may have it, so ask again of the very version that would be copied.
	request.Source = &c.supply.Source.Meta
	c.grant, refusal = c.Route.Consent(request)
	return refusal, nil
}

// disqualify returns the outcome of a claim that cannot be served, whoever has the target.
func (d *decider) disqualify(c candidate, refusal *problem.Problem) (outcome Outcome, isOut bool) {
	switch {
	case refusal != nil:
		return refusedOutcome(c.Route, c.IsNamed, refusal), true
	case c.supply.Content == nil && c.Destination.Collects():
		return Failure(c.supply.Problem), true
	case c.supply.Content == nil:
		return Outcome{State: SourceFailed, Problem: c.supply.Problem}, true
	case d.isOwnSource(c.supply.Source):
		return Failure(problem.Stall(problem.Conflict, "%s is the source itself, as that member is this cluster; leave it out", d.Target)), true
	case d.Namespace == nil && !c.grant.CreateNamespace:
		return Failure(namespaceMissing(d.Target)), true
	case c.Cycle != nil && !c.Route.Implies(d.Target):
		return Failure(c.Cycle), true
	}
	return Outcome{}, false
}

// refusedOutcome skips a target that the user did not ask for by name, if it only waits for consent.
func refusedOutcome(route *spec.Route, isNamed bool, refusal *problem.Problem) Outcome {
	isOnlyMatched := !isNamed || route.Scope.IsMatched
	if isOnlyMatched && refusal.Class == problem.Waiting {
		return Outcome{State: Skipped, Problem: route.Concealed(refusal)}
	}
	return Failure(route.Concealed(refusal))
}

// isOwnSource reports whether the target is on a member that is the hub under another name, and is the source.
func (d *decider) isOwnSource(source *kube.Object) bool {
	if d.Cluster.IsHub() || d.Object == nil || source == nil {
		return false
	}
	return d.Object.UID == source.UID
}

// rank puts the candidates that the namespace has accepted first. By age alone, whoever has
// the older Secret could push it in place of a copy that was deleted.
func (d *decider) rank(c candidate) int {
	switch {
	case c.Route.Implies(d.Target):
		return 2
	case !d.isAccepted(c):
		return 1
	}
	return 0
}

// isAccepted reports whether the target's namespace has asked for the copy, or agreed to it.
func (d *decider) isAccepted(c candidate) bool {
	return c.grant.Accepted || c.grant.IsInvited() || c.Route.Namespace == d.Target.Namespace
}

// dropReservedNames fails the candidates that would take a reserved name. Filling an object
// that asks for it takes no name, and a copy that is in place keeps its own.
func (d *decider) dropReservedNames(candidates []candidate) (remaining []candidate, err error) {
	for _, c := range candidates {
		var refusal *problem.Problem
		hasName := d.Object != nil && (d.ownership == held || c.grant.IsInvited())
		if !hasName {
			refusal, err = c.NameRefusal.or(Need{Input: NameRefusal, Claim: c.index, IsAccepted: d.isAccepted(c)})
		}
		switch {
		case err != nil:
			return nil, err
		case refusal != nil:
			d.fail(c, refusal)
		default:
			remaining = append(remaining, c)
		}
	}
	return remaining, nil
}
