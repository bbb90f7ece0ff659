package produce

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/rotation"
)

// A ledger can be set back to an earlier state, as by a restore. The Secret's mark and
// the owner remember later changes, and so keep that earlier state from passing for current.

// noticeOlderLedger works out what the ledger has missed. It must come before anything changes the ledger.
func (d *draft) noticeOlderLedger() {
	if d.mark != nil && d.mark.Ledger != d.book.ID {
		// Someone has brought another ledger. Its editions say nothing, but revisions count on from one ledger to the next.
		d.noticeOutdatedValues()
		return
	}
	if d.mark != nil && d.mark.PulledChanges > d.book.PulledChanges {
		d.book.Pulled, d.book.PulledChanges = nil, d.mark.PulledChanges
	}
	switch {
	case d.ledgerIsBehind():
		d.noticeMissedPurge()
	case d.tenure == absent, d.tenure == ours && !d.recipe.Policy.AcceptEdits:
		d.noticeOutdatedValues()
	}
}

// noticeMissedPurge is for a ledger that is older than the Secret, which has the current values.
func (d *draft) noticeMissedPurge() {
	// The marks of the first release show a purge only by its request.
	purgeWasAnswered := slices.ContainsFunc(d.recipe.Requests, func(request rotation.Request) bool {
		_, known := d.book.Answered(request.Token)
		return request.Purge && !known && slices.Contains(d.mark.Answered, request.Token)
	})
	d.missedPurge = purgeWasAnswered || d.mark.PurgedEdition > d.book.Edition
	d.book.PurgedEdition = max(d.book.PurgedEdition, d.mark.PurgedEdition)
	for name, entry := range d.book.Entries {
		if d.missedPurge && !entry.Retired.IsZero() && !d.published(name) {
			delete(d.book.Entries, name)
		}
	}
}

// noticeOutdatedValues is for a ledger that is older than what the owner remembers, with no newer Secret to mend it from.
func (d *draft) noticeOutdatedValues() {
	d.outdated = sets.New[string]()
	for _, v := range d.recipe.generated() {
		entry := d.book.Entries[v.Name]
		switch {
		case entry == nil || !d.ownerKnowsLater(v.Name, entry):
		case v.isToken() || v.Pull != nil:
			delete(d.book.Entries, v.Name) // Another is to be had from its source.
		default:
			d.outdated.Insert(v.Name)
		}
	}
}

// ownerKnowsLater reports whether a later version of a value has been published than the ledger's.
func (d *draft) ownerKnowsLater(name string, entry *ledger.Entry) bool {
	past := d.recipe.Past
	if len(past.Revisions) > 0 {
		return past.Revisions[name] > entry.Current.Revision
	}
	return past.KnowsAnswers && slices.ContainsFunc(past.Honoured, func(token string) bool {
		_, known := d.book.Answered(token)
		wasForOthers := slices.ContainsFunc(d.recipe.Requests, func(request rotation.Request) bool {
			return request.Token == token && len(request.Values) > 0 && !slices.Contains(request.Values, name)
		})
		return !known && !wasForOthers
	})
}

// nextRevision is later than any that the owner has shown, also if the ledger has been lost since.
func (d *draft) nextRevision() int64 {
	latest := d.book.Revision()
	for _, revision := range d.recipe.Past.Revisions {
		latest = max(latest, revision)
	}
	return latest + 1
}

func (d *draft) onlyOlder(name string) *problem.Problem {
	remedy := "restore a newer ledger"
	if d.mark != nil && d.mark.Ledger != d.book.ID {
		remedy = "delete the ledger to keep what the Secret has"
	}
	return problem.Stall(problem.ValueLost, "ledger %s has an older version of value %s than was last published, which may have been replaced after a leak; "+
		"%s, accept the older value with: keyward rollback %s, or get a new one with: %s",
		ledger.Ref(d.recipe.Owner).Path(), name, remedy, d.commandTarget(), d.howToRotate())
}
