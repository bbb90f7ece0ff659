package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/spread"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

// Outcome is what a dialect reports on an owner.
type Outcome struct {
	Recipe *Recipe
	// Problem is nil if the Secret is as the recipe says.
	Problem *problem.Problem
	// Refreshed says that this outcome answers the recipe's Refreshes. The engine sets it.
	Refreshed bool
	// AwaitsAccount says that the server of an account has yet to answer.
	AwaitsAccount bool
	// Secret and the fields after it are set only if the Secret was published.
	Secret types.UID
	Values []ValueState
	// Remote has the values that come from stores, as far as the ledger records their versions.
	Remote []RemoteState
	// Answers has one for each of the recipe's requests that has been dealt with.
	Answers []ledger.Answer
	// Caveat, unless nil, is a part of the spec that is not in effect yet.
	Caveat *problem.Problem
	Sync   SyncOutcome
}

// ValueState describes a generated value.
type ValueState struct {
	Name          string
	IsCertificate bool
	Revision      int64
	Since         time.Time
	// ChangePending says that it was made with other parameters than the recipe's.
	ChangePending bool
	// History is the revisions to which it can be rolled back.
	History []int64
	// These times are zero where they do not apply.
	NextRotation, NotAfter, PreviousUntil time.Time
	Rollout                               *Rollout
	// Account is nil for any other value.
	Account *AccountState
}

// Rollout is how far a value's last change has come. One that is neither Waiting nor Finished has timed out.
type Rollout struct {
	Waiting  bool
	Finished time.Time
	// Stage is empty unless the change is a staged rotation. StageUntil is when the stage will end, and Queued says that another rotation follows.
	Stage      ledger.Stage
	StageUntil time.Time
	Queued     bool
	// Report has in WaitingFor all that the value waits for, and in Holders the others that may have a former version.
	spread.Report
}

// outcome describes a finished draft, and notes when it will next need a decision.
func (d *Draft) outcome() Outcome {
	outcome := Outcome{Answers: d.answers(), Remote: d.remoteStates(), AwaitsAccount: d.inputs.awaitsAccount}
	for _, answer := range outcome.Answers {
		if answer.Refusal != "" {
			d.Warn(problem.RequestRefused, "request %q was refused: %s. A new request needs a new token", answer.Token, answer.Refusal)
		}
	}
	var pending []string
	for _, v := range d.Recipe.Generated() {
		state := d.stateOf(v)
		outcome.Values = append(outcome.Values, state)
		if state.ChangePending {
			pending = append(pending, v.Name())
		}
	}
	slices.SortFunc(outcome.Values, func(a, b ValueState) int { return cmp.Compare(a.Name, b.Name) })
	if len(pending) > 0 {
		d.Warn(problem.ChangePending, "the parameters of %s have changed; the value is kept, and they take effect at its next rotation", strings.Join(pending, ", "))
	}
	outcome.Problem = d.failure
	outcome.Caveat = d.caveat
	return outcome
}

func (d *Draft) stateOf(v *Generated) ValueState {
	entry := d.Ledger.Entries[v.Name()]
	if entry == nil || d.Ledger.IsOpaque() {
		return ValueState{Name: v.Name()}
	}
	life, _ := d.lifeOf(v, entry.Current) // A failure of the issuer has been reported where it mattered.
	state := ValueState{
		Name: v.Name(), IsCertificate: v.isCertificate(), Revision: entry.Current.Revision, Since: entry.Current.Since,
		ChangePending: entry.Current.Parameters != v.Parameters() && d.Ownership != Foreign,
		NextRotation:  nextRotation(v, entry, life),
		NotAfter:      life.NotAfter,
		PreviousUntil: d.previousUntil(v, entry),
		Rollout:       d.rolloutOf(v, entry),
		Account:       d.accountStateOf(v, entry),
	}
	d.describeStages(v, entry, &state)
	d.WakeAt(state.NextRotation)
	d.WakeAt(life.NotAfter)
	if v.isIssued() {
		d.reportIssued(v, entry)
		return state
	}
	for _, version := range entry.History {
		state.History = append(state.History, version.Revision)
	}
	d.reportLife(v, entry, life)
	return state
}

// nextRotation is the next scheduled rotation or renewal, whichever comes first.
func nextRotation(v *Generated, entry *ledger.Entry, life value.Life) time.Time {
	scheduled := nextScheduled(v, entry)
	if v.isRenewedOnRequest() || life.RenewAt.IsZero() {
		return scheduled
	}
	if scheduled.IsZero() || life.RenewAt.Before(scheduled) {
		return life.RenewAt
	}
	return scheduled
}

// previousUntil is when the overlap will end as things are now, or zero if there is none.
func (d *Draft) previousUntil(v *Generated, entry *ledger.Entry) time.Time {
	if !d.isInOverlap(v, entry) || d.Ledger.Accounts[v.Name()].TimedOut {
		return time.Time{}
	}
	end := overlapEnd(v, entry)
	rolledOut := entry.Current.RolledOut
	if !v.UntilRolledOut || rolledOut.IsZero() {
		return end
	}
	if graceEnd := rolledOut.Add(v.Grace); graceEnd.Before(end) {
		d.WakeAt(graceEnd)
		return graceEnd
	}
	return end
}

// rolloutOf is nil for a value that does not wait for its rollout, or did not when it last changed.
func (d *Draft) rolloutOf(v *Generated, entry *ledger.Entry) *Rollout {
	current := entry.Current
	rollout := &Rollout{Finished: current.RolledOut, Report: spread.Report{Known: d.progress.Known, Holders: d.progress.Holders, Unchecked: d.progress.Unchecked}}
	switch {
	case d.followsRollout(v, entry):
		d.WakeAt(current.Since.Add(v.KeepPrevious))
		rollout.Waiting = current.RolledOut.IsZero()
	case !v.UntilRolledOut || !waitedForRollout(current):
		return nil
	case current.RolledOut.IsZero():
		// It has timed out, so those that were waited for may have the former version too.
		rollout.Holders = slices.Concat(d.progress.WaitingFor, d.progress.Holders)
	}
	if rollout.Waiting {
		rollout.WaitingFor = d.awaited(v)
	}
	if rollout.Waiting && v.UntilUnused {
		rollout.Holders = nil
	}
	// Status goes on naming the pods that have a former version. Any later write can add to those, as the end of the overlap does.
	d.awaitsRollout = true
	return rollout
}

// reportLife reports a value that has expired or that clients reject, where a new one would not help or was not asked for.
func (d *Draft) reportLife(v *Generated, entry *ledger.Entry, life value.Life) {
	reminder, onRequest := v.Generator.(RenewedOnRequest)
	if onRequest {
		reminder.Remind(d, life, entry.Current.Since)
	} else if d.hasPassed(life.NotAfter) && life.RenewAt.IsZero() {
		d.fail(problem.Stall(problem.Expired, "value %s expired at %s, with its CA; renew the CA", v.Name(), life.NotAfter.UTC().Format(time.RFC3339)))
	}
	switch {
	case life.Rejected != nil && !onRequest && d.failure == nil:
		d.failure = problem.Stall(problem.InvalidIssuer, "clients reject value %s: %v", v.Name(), life.Rejected)
	case life.Rejected != nil:
		d.Warn(problem.InvalidIssuer, "clients reject value %s: %v", v.Name(), life.Rejected)
	case life.Doubt != "":
		d.Warn(problem.Doubtful, "value %s: %s", v.Name(), life.Doubt)
	}
}
