package plan

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/ledger"
)

// syncState is the part of a Draft that only a recipe with a Sync uses.
type syncState struct {
	// record is the next Ledger.Synced, if there is one.
	record    ledger.Synced
	hasRecord bool
	// layout is nil if layoutErr says why there is none.
	layout    Layout
	layoutErr error
	claim     Claim

	// rotates says that this draft gives every generated value a new version.
	rotates bool
	// makesNoFirstVersion says that nothing is being rendered, so a value that the ledger lacks is not needed.
	makesNoFirstVersion bool
	// tookOver says that the record's content has just been taken from the Secret, and changed that it has just been rendered anew.
	tookOver, changed bool
	outcome           SyncOutcome
}

// decideSynced is the second half of Decide, for a recipe with a Sync.
func (d *decider) decideSynced() error {
	err := firstError(
		d.checkSpec,
		d.claimSecret,
		d.resolveLayout,
		d.resolveValues,
		d.checkForCycle,
		d.correctFutureTimes,
		d.composeSynced,
	)
	switch {
	case d.inputs.isIncomplete():
		return err
	case err == nil:
		return d.publishSynced()
	}
	d.decision.Action = Preserve
	if d.snapshot.LedgerFailure == nil {
		d.decision.Ledger = d.restoreLedger()
	}
	return d.withFirstExpiry(err)
}

func (d *decider) resolveLayout() error {
	if sync := d.Recipe.Sync; sync.Fault == nil {
		d.sync.layout, d.sync.layoutErr = sync.Syncer.Layout(d.inputs)
	} else {
		d.sync.layoutErr = sync.Fault
	}
	if d.inputs.isIncomplete() {
		return errIncomplete
	}
	return nil
}

// composeSynced brings the ledger up to date. A sync that fails is the draft's failure and no error, so that the Secret is still repaired.
func (d *decider) composeSynced() error {
	d.Draft = *d.clone()
	d.detectOlderLedger()
	if stored := d.Ledger.Synced; stored != nil {
		d.sync.record, d.sync.hasRecord = *stored, true
	}
	if failure := d.snapshot.LedgerFailure; failure != nil {
		return d.keepStoredContent(failure)
	}
	d.takeOver()
	d.carryValuesOver()
	d.detectOutdatedContent()
	d.recallAnswers()
	d.recallRemovedRequests()
	d.noteInputs()
	if err := firstError(d.forgetSpentCredentials, d.tendLeases); err != nil {
		return err
	}

	err := d.readValuesBack()
	if err == nil {
		err = d.syncIfDue()
	}
	if len(d.outdated) > 0 {
		// Any other failure lets the last content be published, and that has the older values.
		return cmp.Or[error](err, d.onlyOlderVersion(sets.List(d.outdated)[0]))
	}
	if err != nil {
		d.failure = problem.From(d.withFirstExpiry(err))
	}
	d.storeRecord()
	_, err = encodeWithinLimit(ledger.Ref(d.Recipe.Owner), d.Ledger)
	return err
}

// keepStoredContent is for a ledger that cannot be written. Only what it already has may be published.
func (d *decider) keepStoredContent(failure *LedgerFailure) error {
	d.lastGood = failure.LastGood
	d.detectOutdatedContent()
	isOlder := d.storedIsOlder || d.LedgerIsBehind() || len(d.outdated) > 0
	if d.snapshot.Ledger == nil || isOlder || !encodesTo(d.Ledger, failure.LastGood) {
		return failure.Cause
	}
	d.failure = problem.From(failure.Cause)
	return nil
}

func (d *Draft) storeRecord() {
	d.Ledger.Synced = nil
	record := d.sync.record
	if d.Recipe.Unpublished {
		// Only the tokens matter, which keep generated values from changing twice.
		record = ledger.Synced{Rotations: record.Rotations}
	}
	if d.sync.hasRecord && (!d.Recipe.Unpublished || len(d.Ledger.Entries) > 0) {
		d.Ledger.Synced = &record
	}
}

// syncIfDue makes the sync that is due. With or without one, values are rotated on request and renewed before they expire.
func (d *Draft) syncIfDue() error {
	isDue := d.isSyncDue()
	if d.sync.layout == nil {
		d.sync.outcome.Failed = isDue
		if isDue || d.needsLayout() {
			return d.sync.layoutErr
		}
		return nil
	}

	var cause error
	if isDue {
		cause = d.try((*Draft).syncNow)
		if cause == nil || problem.Is(cause, problem.Progressing) {
			return cause
		}
		d.sync.outcome.Failed = true
	} else {
		cause = d.checkStores()
	}
	readFailed := isReadFailure(cause)
	// A template that is edited along with a sync that fails must not be published before its values.
	mayRender := !isDue && d.isRenderingDue()
	if err := d.try(func(trial *Draft) error { return trial.tendValues(mayRender) }); cause == nil {
		cause, readFailed = err, isReadFailure(err)
	}
	d.sync.outcome.ReadFailed = readFailed
	return cause
}

// needsLayout reports whether the lack of one matters although no sync is due.
func (d *Draft) needsLayout() bool {
	expires := slices.ContainsFunc(d.sync.record.Values, func(name string) bool {
		entry := d.Ledger.Entries[name]
		return entry != nil && !entry.Current.Term.NotAfter.IsZero()
	})
	sync := d.Recipe.Sync
	return sync.Fault != nil || sync.Follows > FollowNothing || expires || d.isRenderingDue() || len(d.openRequests()) > 0
}

// try leaves the draft as it was if the step fails, or if its result would not fit in the ledger.
func (d *Draft) try(step func(*Draft) error) error {
	trial := d.clone()
	if err := step(trial); err != nil {
		return err
	}
	trial.releaseFormerLeases()
	trial.storeRecord()
	if _, err := encodeWithinLimit(ledger.Ref(d.Recipe.Owner), trial.Ledger); err != nil {
		return err
	}
	*d = *trial
	return nil
}

// releaseFormerLeases asks for no further decision unless it has changed something. The Secret may keep a former value until its next sync.
func (d *Draft) releaseFormerLeases() {
	again, before := d.again, maps.Clone(d.Ledger.Leases)
	_ = d.releaseLeases() // It never fails.
	isSame := func(a, b ledger.Lease) bool { return a.RevokeAt.Equal(b.RevokeAt) }
	if !d.sync.changed && maps.EqualFunc(before, d.Ledger.Leases, isSame) {
		d.again = again
	}
}

// syncNow reads the remote values, makes the generated ones that are due, and renders the content.
func (d *Draft) syncNow() error {
	before := d.sync.record
	if err := d.fetch(); err != nil {
		return err
	}
	d.sync.rotates = d.isAskedToRotate()
	if err := d.ChangeValues(); err != nil {
		return err
	}
	if d.sync.rotates && d.failure != nil {
		return d.failure
	}

	if !d.keepsOpaqueContent(before) {
		if err := d.renderContent(); err != nil {
			return err
		}
	}
	record := &d.sync.record
	record.StoreSpecs, record.StoreInputs = d.storeDigests()
	record.Rotations = d.nextRotations()
	record.Refreshes = d.Recipe.Refreshes
	d.sync.hasRecord = true
	d.sync.outcome.Completed = true
	return nil
}

// tendValues is for the time between syncs. It renders if a value has changed, or if it is told to.
func (d *Draft) tendValues(mustRender bool) error {
	if !mustRender {
		d.sync.makesNoFirstVersion = true
		if err := d.ChangeValues(); err != nil || !d.ValuesChanged {
			return err
		}
		d.sync.makesNoFirstVersion = false
	}
	if d.lacksFetchedValue() {
		if err := d.fetch(); err != nil {
			return err
		}
	}
	if mustRender || d.lacksAValue() {
		if err := d.ChangeValues(); err != nil {
			return err
		}
	}
	d.sync.hasRecord = true
	return d.renderContent()
}

// readFailure marks a problem as one with a store.
type readFailure struct{ error }

func (f readFailure) Unwrap() error { return f.error }

func isReadFailure(err error) bool {
	_, is := errors.AsType[readFailure](err)
	return is
}
