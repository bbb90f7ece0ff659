package plan

import (
	"cmp"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
)

// An account's overlap is the time in which its former login works too. It is followed
// like any other, except that by default it outlasts its maximum while that login is in use.

// secretIsCurrent reports whether the Secret, as it was read, has all that the ledger has.
func (d *Draft) secretIsCurrent() bool {
	return d.SecretIsOfLedger() && d.Mark.Edition == d.Ledger.Edition && !d.hints.changedValues
}

// tendOverlap lists the former login as retiring once its overlap has ended.
func (t *tending) tendOverlap() {
	if !t.hasLogin() || t.record.Doubt == ledger.Restored {
		return
	}
	record, current := &t.record, &t.entry.Current
	if !record.Former.IsZero() && !record.FormerIsExisting && record.FormerOf != current.Revision {
		// The version has not come by a rotation, so nothing has followed the users of the former login yet.
		record.FormerOf = current.Revision
		current.OverlapFrom = ledger.Stamp(t.Now)
		current.RolledOut = time.Time{}
		current.Awaited = t.v.UntilRolledOut
	}
	if !t.secretIsCurrent() {
		t.progress = Progress{} // It is about other content than the ledger's.
		if isHalfOver := !current.OverlapFrom.IsZero() && t.hasPassed(current.OverlapFrom.Add(t.v.KeepPrevious/2)); isHalfOver && t.secretLacksLogin() {
			// Nobody has seen the new login yet, so the overlap starts again.
			current.OverlapFrom = ledger.Stamp(t.Now)
		}
		t.again = t.again || !record.Former.IsZero()
		return
	}

	if t.followsRollout(t.v, t.entry) && t.progress.Known {
		t.recordRollout(t.v, current)
	}
	if !current.OverlapFrom.IsZero() {
		t.endOverlapIfDue()
	}
	isOver := current.OverlapFrom.IsZero()
	if record.FormerIsExisting {
		isOver = t.source.Existing == ""
	}
	// The pods of an object that this one has moved from are not followed, and may have the former login.
	if isOver && (current.Purged || !t.mayHavePredecessor()) {
		t.retireFormer()
	}
}

func (t *tending) secretLacksLogin() bool {
	return t.SecretIsBehind() && t.entry.Current.Revision == t.Ledger.Revision()
}

func (t *tending) endOverlapIfDue() {
	current := &t.entry.Current
	end := current.OverlapFrom.Add(t.v.KeepPrevious)
	t.WakeAt(end)
	users := cmp.Or(problem.Clauses(t.awaited(t.v), mostNamed), "The status names what may still have it")
	switch {
	case !t.hasPassed(end):
		t.record.TimedOut = false
	case !t.v.UntilRolledOut, t.record.Former.IsZero(), t.record.FormerIsExisting:
		current.OverlapFrom = time.Time{}
	case !t.progress.Known:
	case !current.RolledOut.IsZero():
		current.OverlapFrom = time.Time{}
	case t.source.RetiresOnTimeout:
		current.OverlapFrom = time.Time{}
		t.Announce(event.Warning("RolloutTimedOut", "The former login of value %s is being retired at its maximum, as account.onTimeout asks, although it may be in use. %s", t.v.Name(), users))
	case !t.record.TimedOut:
		t.record.TimedOut = true
		t.Announce(event.Warning("RolloutTimedOut", "The former login of value %s is kept past its maximum, until its users have gone. To retire it now, set account.onTimeout to Retire. %s", t.v.Name(), users))
	}
}

func (t *tending) retireFormer() {
	record := &t.record
	former := record.Former
	record.Former = ledger.Login{}
	record.FormerOf = 0
	record.FormerIsExisting = false
	record.TimedOut = false
	record.Retire(former)
}
