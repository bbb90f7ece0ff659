package plan

import (
	"fmt"

	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/rotation"
)

// This file records why each version came, for `keyward history`.

// noteOrigin is for the version that this draft has just given a value. It does
// nothing if there is none, or if that has its origin already.
func (d *Draft) noteOrigin(v *Generated, origin ledger.Origin) {
	entry := d.Ledger.Entries[v.Name()]
	if entry != nil && entry.Current.Revision == d.revision && entry.Current.Origin.Cause == "" {
		entry.Current.Origin = origin
	}
}

// originOfChange covers the cases of changeValue that note no origin of their own. hadVersion is from before the change.
func (d *Draft) originOfChange(v *Generated, ordered order, hadVersion bool) ledger.Origin {
	name := v.Name()
	former, rollsBack := ordered.rollback[name]
	_, wasAskedAtHome := d.homes.journals[name]
	switch {
	case rollsBack:
		origin := originOfRequest(ordered.request)
		origin.Detail = fmt.Sprint("to revision ", former.Revision)
		return origin
	case ordered.rotate.Has(name):
		return originOfRequest(ordered.request)
	case wasAskedAtHome:
		return originOfRequest(d.homes.Request)
	case v.Shared != nil:
		return ledger.Origin{Cause: ledger.FromHome}
	case d.sync.rotates && hadVersion:
		return ledger.Origin{Cause: ledger.ByPolicy}
	case !hadVersion && d.wasPublished(name):
		return ledger.Origin{Cause: ledger.Regenerated}
	case !hadVersion:
		return ledger.Origin{Cause: ledger.Created}
	}
	// Only the schedule of an account is left.
	return ledger.Origin{Cause: ledger.BySchedule}
}

func originOfRequest(request rotation.Request) ledger.Origin {
	origin := ledger.Origin{Cause: ledger.ByRequest, Request: request.Token, Reason: request.Reason}
	switch {
	case request.Purge:
		origin.Cause = ledger.ByPurge
	case request.Rollback:
		origin.Cause = ledger.ByRollback
	}
	return origin
}

// originOfReplacement is for an issued value that is about to be replaced for a reason that whyReplace gave.
func (d *Draft) originOfReplacement(v *Generated, entry *ledger.Entry, reason string) ledger.Origin {
	switch {
	case entry.Current.Parameters != v.Parameters():
		return ledger.Origin{Cause: ledger.ByEdit, Detail: reason}
	case d.hasPassed(nextScheduled(v, entry)):
		return ledger.Origin{Cause: ledger.BySchedule}
	}
	return ledger.Origin{Cause: ledger.ByRenewal, Detail: reason}
}

// wasRecovered reports whether the current version was read out of the Secret, for a ledger that had been lost or set back.
func wasRecovered(entry *ledger.Entry) bool { return entry.Current.Origin.Cause == ledger.Recovered }

// originInSecret is for a value that is about to be read out of the Secret.
func (d *Draft) originInSecret(v *Generated) ledger.Origin {
	switch entry := d.Ledger.Entries[v.Name()]; {
	case d.Ownership == Adopting || d.Ownership == Foreign:
		return ledger.Origin{Cause: ledger.Adopted}
	case entry != nil && !d.LedgerIsBehind() && d.markedRevision(v.Name()) <= entry.Current.Revision:
		return ledger.Origin{Cause: ledger.ByEdit, Detail: "the Secret was changed"}
	}
	return ledger.Origin{Cause: ledger.Recovered}
}
