package produce

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

// outcome describes a finished draft, and sets when it will next need a pass.
func (d *draft) outcome() Outcome {
	var o Outcome
	o.Answers, _ = d.answers()
	for _, answer := range o.Answers {
		if answer.Refusal != "" {
			d.note(problem.RequestRefused, "request %q was refused: %s. A new request needs a new token", answer.Token, answer.Refusal)
		}
	}
	var pending []string
	for _, v := range d.recipe.generated() {
		state := ValueState{Name: v.Name}
		if entry := d.book.Entries[v.Name]; entry != nil && !d.opaque() {
			state = d.stateOf(v, entry)
		}
		if o.Values = append(o.Values, state); state.ChangePending {
			pending = append(pending, v.Name)
		}
	}
	slices.SortFunc(o.Values, func(a, b ValueState) int { return cmp.Compare(a.Name, b.Name) })
	if len(pending) > 0 {
		d.note(problem.ChangePending, "the parameters of %s have changed; the value is kept, and they take effect at its next rotation", strings.Join(pending, ", "))
	}
	o.Problem, o.Caveat = d.setback, d.caveat
	return o
}

func (d *draft) stateOf(v Value, entry *ledger.Entry) ValueState {
	state := ValueState{
		Name: v.Name, Revision: entry.Current.Revision, Since: entry.Current.Since,
		ChangePending: entry.Current.Parameters != v.Generator.Parameters() && d.tenure != foreign,
		NextRotation:  nextScheduled(v, entry),
	}
	for _, version := range entry.History {
		state.History = append(state.History, version.Revision)
	}
	if end := overlapEnd(v, entry); d.now.Before(end) {
		state.PreviousUntil = end
		if graceEnd := entry.Current.RolledOut.Add(v.Grace); v.UntilRolledOut && !entry.Current.RolledOut.IsZero() && graceEnd.Before(end) {
			state.PreviousUntil = graceEnd
			d.wakeAt(graceEnd)
		}
	}
	state.Rollout = d.rolloutOf(v, entry)

	life, _ := d.lifeOf(v, entry)
	state.NotAfter = life.NotAfter
	if !v.RenewOnRequest && !life.RenewAt.IsZero() && (state.NextRotation.IsZero() || life.RenewAt.Before(state.NextRotation)) {
		state.NextRotation = life.RenewAt
	}
	d.wakeAt(state.NextRotation)
	d.wakeAt(life.NotAfter)

	expired := !life.NotAfter.IsZero() && !d.now.Before(life.NotAfter)
	end := life.NotAfter.UTC().Format(time.RFC3339)
	switch {
	case !v.RenewOnRequest:
		if expired && life.RenewAt.IsZero() && d.setback == nil {
			d.setback = problem.Stall(problem.Expired, "value %s expired at %s, with its CA; renew the CA", v.Name, end)
		}
	case expired:
		d.note(problem.Expired, "the certificate expired at %s; renew it with: %s", end, d.howToRotate())
	case life.Unfit != "" && d.tenure != foreign:
		d.note(problem.ChangePending, "the certificate is kept although %s; renew it with: %s", life.Unfit, d.howToRotate())
	case !life.NotAfter.IsZero():
		warnAt := cmp.Or(life.RenewAt, life.NotAfter.Add(-life.NotAfter.Sub(entry.Current.Since)/3))
		if d.wakeAt(warnAt); !d.now.Before(warnAt) {
			d.note(problem.Expiring, "the certificate expires at %s; renew it with: %s", end, d.howToRotate())
		}
	}
	d.noteRejection(v, life)
	return state
}

// noteRejection reports a certificate that clients refuse, and that a new one would not mend or was not asked for.
func (d *draft) noteRejection(v Value, life value.Life) {
	switch {
	case life.Rejected != nil && !v.RenewOnRequest && d.setback == nil:
		d.setback = problem.Stall(problem.InvalidIssuer, "clients reject value %s: %v", v.Name, life.Rejected)
	case life.Rejected != nil:
		d.note(problem.InvalidIssuer, "clients reject value %s: %v", v.Name, life.Rejected)
	case life.Doubt != "":
		d.note(problem.Doubtful, "value %s: %s", v.Name, life.Doubt)
	}
}
