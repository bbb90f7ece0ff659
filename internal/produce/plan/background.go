package plan

import (
	"context"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/credential"
)

// No worker waits for an outside service. A decision lists the calls that it wants, and goes on
// without their results. The engine makes them in the background, and then has Decide called again.

// startQuiet is how long a new process keeps an owner's status as it is, while it waits for a first result.
// It is longer than a call may take, so that status does not flap at each start while a service is away.
const startQuiet = 25 * time.Second

// ErrIssuerPending ends by itself, and the owner's job then runs again.
var ErrIssuerPending = problem.Wait(problem.Progressing, "the issuer of a credential has yet to answer")

// BackgroundCall is a call to an outside service. The engine makes it once, and keeps the
// result for as long as decisions want it. So a write that is retried repeats no call.
type BackgroundCall struct {
	CallID
	// Server names what is called.
	Server string
	// Exclusive, unless empty, names what the call changes. Of an owner's calls with that name,
	// none begins before the last has returned, even if that has been cancelled.
	Exclusive string
	// Timeout, unless zero, and Pauses, unless nil, take the place of the engine's own.
	// Pauses returns the first and the longest pause after a failure.
	Timeout time.Duration
	Pauses  func(error) (first, last time.Duration)
	// Run returns a result with Value or Err, and perhaps Again.
	Run func(context.Context, CallEnv) CallResult
}

// CallID identifies a BackgroundCall.
type CallID struct {
	// Purpose is what the call is for, such as issuing one value. An owner has one call for each purpose.
	Purpose string
	// Variant differs between two calls for one purpose that could give different results. It is never stored or shown.
	Variant string
}

// CallEnv is what a BackgroundCall may use.
type CallEnv struct {
	// Now is when the call began.
	Now time.Time
	// Leases returns what acts on the leases of a kind.
	Leases func(kind string) (credential.Leases, error)
}

// CallResult is how a BackgroundCall last ended.
type CallResult struct {
	Value any
	Err   error
	// Again, unless zero, is when the call is repeated if it is still wanted. The result
	// stays until the next has come. After a failure the engine sets it, with back-off.
	Again time.Time
}

// callInBackground notes that a call is wanted, and returns its result if there is one yet.
func (in *Inputs) callInBackground(call BackgroundCall) (result CallResult, finished bool) {
	if in.calls == nil {
		in.calls = map[string]BackgroundCall{}
	}
	if _, isNoted := in.calls[call.Purpose]; !isNoted {
		in.calls[call.Purpose] = call
	}
	result, finished = in.snapshot.CallResults[call.CallID]
	in.awaitsCall = in.awaitsCall || !finished
	return result, finished
}

// finishCalls adds the background calls to a decision that is otherwise complete.
func (d *decider) finishCalls() {
	decision := &d.decision
	for _, call := range d.inputs.calls {
		decision.Calls = append(decision.Calls, call)
		d.WakeAt(d.snapshot.CallResults[call.CallID].Again)
	}
	decision.ListsAllCalls = decision.Action == Publish && d.sawEveryValue && !d.inputs.missedCall

	quietUntil := d.snapshot.Memory.FirstSeen.Add(startQuiet)
	hasExpired := d.failure != nil && d.failure.Reason == problem.Expired
	statusMayKnowMore := d.Recipe.Past.Observed && !d.ValuesChanged && !hasExpired && d.Now.Before(quietUntil)
	if d.inputs.awaitsCall && statusMayKnowMore && !d.snapshot.Memory.Reported {
		decision.Quiet = true
		d.WakeAt(quietUntil)
	}
}
