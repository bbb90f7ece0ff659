package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/rotation"
)

// A restore can set a ledger back to an earlier state. The Secret's mark and the owner's
// status record later changes, and so keep that earlier state from being published as current.

// SecretIsOfLedger reports whether the Secret was published from some edition of the draft's ledger.
func (d *Draft) SecretIsOfLedger() bool { return d.Mark != nil && d.Mark.Ledger == d.Ledger.ID }

// LedgerIsBehind reports whether the Secret was published from a later edition than the draft's ledger.
func (d *Draft) LedgerIsBehind() bool {
	return d.SecretIsOfLedger() && d.Mark.Edition > d.Ledger.Edition
}

// SecretIsBehind reports whether the ledger has a change that the Secret has yet to get.
func (d *Draft) SecretIsBehind() bool {
	return d.SecretIsOfLedger() && d.Mark.Edition < d.Ledger.Edition
}

func (d *Draft) secretIsOfAnotherLedger() bool { return d.Mark != nil && !d.SecretIsOfLedger() }

// detectOlderLedger works out what the ledger has missed. It must come before anything changes the edition.
func (d *Draft) detectOlderLedger() {
	if d.secretIsOfAnotherLedger() {
		// The editions of two ledgers cannot be compared, but revisions count on from one ledger to the next.
		d.detectOutdatedValues()
		return
	}
	if d.Mark != nil && d.Mark.PulledChanges > d.Ledger.PulledChanges {
		d.Ledger.Pulled = nil
		d.Ledger.PulledChanges = d.Mark.PulledChanges
	}
	switch {
	case d.LedgerIsBehind():
		d.detectMissedPurge()
		d.detectOutdatedSecret()
	case d.Ownership == Absent, d.Ownership == Ours && d.Recipe.Policy.Edits == nil:
		d.detectOutdatedValues()
	}
}

// detectMissedPurge is for a ledger that is older than the Secret. The Secret has the current values.
func (d *Draft) detectMissedPurge() {
	// The marks of the first release show a purge only by its request.
	purgeWasAnswered := slices.ContainsFunc(d.openRequests(), func(request rotation.Request) bool {
		return request.Purge && slices.Contains(d.Mark.Answered, request.Token)
	})
	d.missedPurge = purgeWasAnswered || d.Mark.PurgedEdition > d.Ledger.Edition
	d.Ledger.PurgedEdition = max(d.Ledger.PurgedEdition, d.Mark.PurgedEdition)
	if !d.missedPurge {
		return
	}
	for name, entry := range d.Ledger.Entries {
		if !entry.Retired.IsZero() && !d.wasPublished(name) {
			delete(d.Ledger.Entries, name)
		}
	}
}

// detectOutdatedSecret is for a Secret that is newer than the ledger, and may yet be older than the owner's status.
func (d *Draft) detectOutdatedSecret() {
	d.outdated = sets.New[string]()
	for _, v := range d.Recipe.Generated() {
		marked := d.markedRevision(v.Name())
		// The issuer of a token, or the home of a shared value, gives the current one.
		if marked > 0 && marked < d.shownRevision(v.Name()) && !v.isToken() && v.Shared == nil {
			d.outdated.Insert(v.Name())
		}
	}
}

// detectOutdatedContent is for a recipe with a Sync, whose ledger would put its older values in a Secret that has none.
func (d *Draft) detectOutdatedContent() {
	if d.Mark != nil || d.sync.tookOver || !d.Recipe.Past.HadSecret {
		return
	}
	d.outdated = sets.New[string]()
	for _, v := range d.Recipe.Generated() {
		if !v.isToken() && d.Ledger.Entries[v.Name()] != nil && d.hasMissedRequestFor(v.Name()) {
			d.outdated.Insert(v.Name())
		}
	}
}

// recallRemovedRequests keeps an answer that the owner still shows, long after its request, from being taken for one that the ledger has missed.
func (d *Draft) recallRemovedRequests() {
	for _, token := range d.Recipe.Past.Honoured {
		if !d.isAnswered(token) {
			d.recordAnswer(rotation.Request{Token: token}, nil)
		}
	}
}

// detectOutdatedValues is for a ledger that is older than the owner's status, when there is no newer Secret to recover from.
func (d *Draft) detectOutdatedValues() {
	d.outdated = sets.New[string]()
	for _, v := range d.Recipe.Generated() {
		entry := d.Ledger.Entries[v.Name()]
		switch {
		case entry == nil || !d.ownerKnowsLaterVersion(v.Name(), entry):
		case v.isToken() || v.Shared != nil:
			delete(d.Ledger.Entries, v.Name()) // Its issuer or its store gives the current one.
		default:
			d.outdated.Insert(v.Name())
		}
	}
}

// ownerKnowsLaterVersion reports whether a later version of a value has been published than the ledger's.
func (d *Draft) ownerKnowsLaterVersion(name string, entry *ledger.Entry) bool {
	past := d.Recipe.Past
	if len(past.Revisions) > 0 {
		return d.shownRevision(name) > entry.Current.Revision
	}
	// An owner that shows no revisions may still know of a request that the ledger has missed.
	return past.KnowsAnswers && d.hasMissedRequestFor(name)
}

// hasMissedRequestFor reports whether the owner shows a request as honoured that may have changed a value, and that the ledger lacks.
func (d *Draft) hasMissedRequestFor(name string) bool {
	return slices.ContainsFunc(d.Recipe.Past.Honoured, func(token string) bool {
		return !d.isAnswered(token) && !d.namesOnlyOtherValues(token, name)
	})
}

// shownRevision is that of a value in the owner's status, or zero.
func (d *Draft) shownRevision(name string) int64 {
	revisions := d.Recipe.Past.Revisions
	return max(revisions[name], revisions[d.formerNameOf(name)])
}

// markedRevision is that of a value in the Secret's mark, or zero.
func (d *Draft) markedRevision(name string) int64 {
	if d.Mark == nil {
		return 0
	}
	return max(d.Mark.Revisions[name], d.Mark.Revisions[d.formerNameOf(name)])
}

// revisionInSecret is that of the version which the Secret has, or zero if nothing shows it.
func (d *Draft) revisionInSecret(name string) int64 {
	if d.outdated.Has(name) {
		return d.markedRevision(name)
	}
	return max(d.markedRevision(name), d.shownRevision(name))
}

func (d *Draft) namesOnlyOtherValues(token, name string) bool {
	return slices.ContainsFunc(d.Recipe.Requests, func(request rotation.Request) bool {
		return request.Token == token && !request.Concerns(name, d.Recipe.protected().Has(name))
	})
}

// nextRevision is later than any that the owner or the Secret has shown, even if the ledger has been lost since.
func (d *Draft) nextRevision() int64 {
	latest := d.Ledger.Revision()
	for _, revision := range d.Recipe.Past.Revisions {
		latest = max(latest, revision)
	}
	if d.Mark != nil {
		for _, revision := range d.Mark.Revisions {
			latest = max(latest, revision)
		}
	}
	return latest + 1
}

func (d *Draft) onlyOlderVersion(name string) *problem.Problem {
	holder, remedy := "ledger "+ledger.Ref(d.Recipe.Owner).Path(), "restore a newer ledger"
	switch {
	case d.secretIsOfAnotherLedger():
		remedy = "delete the ledger to keep what the Secret has"
	case d.Secret != nil && wasRecovered(d.Ledger.Entries[name]):
		holder, remedy = fmt.Sprint(d.Secret.Ref), "restore a newer Secret or ledger"
	}
	return problem.Stall(problem.ValueLost, "%s has an older version of value %s than was last published, which may have been replaced after a leak; "+
		"%s, accept the older value with: keyward rollback %s, or get a new one with: %s",
		holder, name, remedy, d.commandTarget(), d.rotateCommandFor(name))
}
