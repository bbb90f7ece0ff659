package publish

import (
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/store"
)

// snapshot is all that is known about one route's publication at one moment.
type snapshot struct {
	now         time.Time
	route       *spec.Route
	publication spec.Publication
	last        receipt
	// supply and cycle are not gathered for a publication that is refused or withdrawn.
	supply plan.Supply
	cycle  error
	// successors has the route's other publications of the same key, through other stores.
	successors []successor
}

// successor is a publication that may be the same remote secret, reached through another store.
type successor struct {
	spec.Publication
	isWritten bool
}

// receipt is what a remote secret was last seen to hold for one route.
type receipt struct {
	route   *spec.Route
	payload sensitive.Digest
	version string
	// checkAt is when it is to be checked again.
	checkAt time.Time
	// missingSince is when a remote secret that is to be deleted was first not found to be the owner's.
	missingSince time.Time
	// prepared is set for a publication of that kind.
	prepared preparedReceipt
}

// call is what is asked of the store. Zero is nothing.
type call int

const (
	// publishCall makes the remote secret hold the payload.
	publishCall call = iota + 1
	// verifyCall only looks whether it does, for a route that is suspended.
	verifyCall
	withdrawCall
	// preparedCall is publishCall for a prepared publication.
	preparedCall
)

// decision is the call that a publication needs, if any.
type decision struct {
	call call
	// outcome holds if there is no call, or it succeeds.
	outcome plan.Outcome
	// checkAt, unless zero, is when the next call is due.
	checkAt time.Time
	// isBehind says that the call is known to be needed, and is no mere check.
	isBehind bool

	payload store.Payload
	// lastVersion is the version last known to hold our value.
	lastVersion string
	// isRepair says that the remote secret has held this payload before.
	isRepair bool
	// expectsToFind says that a remote secret which is to be deleted should be there, and ours.
	expectsToFind bool
}

func failed(cause error) decision { return decision{outcome: plan.Failure(cause)} }

// decide does no I/O.
func decide(s snapshot) decision {
	switch {
	case s.publication.Remote.Refusal != nil:
		return failed(s.publication.Remote.Refusal)
	case s.publication.Prepared != nil:
		return decidePrepared(s)
	case s.publication.Withdraw:
		return decideWithdrawal(s)
	case s.supply.Content == nil:
		return decision{outcome: outcomeOf(s.supply)}
	case s.cycle != nil:
		return failed(s.cycle)
	}
	payload, keyMissing := payloadOf(s.route, s.publication, s.supply.Content.Data)
	if keyMissing != nil {
		return failed(keyMissing)
	}
	return decideWrite(s, payload)
}

func decideWrite(s snapshot, payload store.Payload) decision {
	wasOurs := s.last.route != nil
	isUnchanged := wasOurs && s.last.payload == payload.Bytes.Digest()
	hasNewSpec := s.route.Unobserved && s.last.route != s.route

	d := decision{outcome: outcomeOf(s.supply), payload: payload, lastVersion: s.publication.Last, isRepair: isUnchanged}
	if wasOurs {
		d.lastVersion = s.last.version
	}
	switch {
	case isUnchanged && s.route.Suspended:
		d.outcome.RemoteVersion = s.last.version
		return d
	case isUnchanged && s.last.route == s.route && s.now.Before(s.last.checkAt):
		d.outcome.RemoteVersion = s.last.version
		d.checkAt = s.last.checkAt
		return d
	case s.route.Suspended:
		d.call = verifyCall
	default:
		d.call = publishCall
	}
	d.isBehind = wasOurs && !isUnchanged || hasNewSpec
	return d
}

// decideWithdrawal deletes a remote secret, once. The route may have moved it to another
// store that is the same service, so that one first has its chance to take it over.
func decideWithdrawal(s snapshot) decision {
	withdrawn := plan.Outcome{State: plan.Withdrawn}
	if s.last.route == s.route {
		return decision{outcome: withdrawn}
	}
	for _, successor := range s.successors {
		if !successor.isWritten {
			return failed(problem.Retry(problem.Progressing, "%s is deleted once %s has been written", s.publication.Remote, successor.Remote))
		}
	}
	return decision{call: withdrawCall, outcome: withdrawn, isBehind: true, expectsToFind: !s.publication.Unrecorded && len(s.successors) == 0}
}

func outcomeOf(supply plan.Supply) plan.Outcome {
	outcome := plan.Outcome{State: plan.Current, Problem: supply.Problem, SourceVersion: supply.Version}
	if supply.Problem != nil {
		outcome.State = plan.SourceFailed
	}
	return outcome
}

func payloadOf(route *spec.Route, publication spec.Publication, data sensitive.Data) (store.Payload, *problem.Problem) {
	keyMissing := func(key string) *problem.Problem {
		return problem.Wait(problem.KeyMissing, "%s gives no key %s to publish as %s; add it there", route.Source, key, publication.Remote)
	}
	switch {
	case publication.Raw != "":
		content, isPresent := data[publication.Raw]
		if !isPresent {
			return store.Payload{}, keyMissing(publication.Raw)
		}
		return store.Payload{Bytes: content}, nil
	case len(publication.Properties) == 0:
		return store.ObjectOf(data), nil
	}
	properties := sensitive.Data{}
	for _, property := range slices.Sorted(maps.Keys(publication.Properties)) {
		key := publication.Properties[property]
		content, isPresent := data[key]
		if !isPresent {
			return store.Payload{}, keyMissing(key)
		}
		properties[property] = content
	}
	return store.ObjectOf(properties), nil
}
