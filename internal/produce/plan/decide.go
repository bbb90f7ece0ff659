// Package plan decides what the produce engine does for one recipe.
//
// Decide turns a Snapshot into a Decision. It calls no server, starts no goroutine and
// does not change the Snapshot. It uses crypto/rand for new values, and nothing else from outside.
// Where it lacks something, it returns a Request, and is called again with the answer.
//
// Start reading at Decide. Every reason for which a value can change is in change.go.
// A recipe whose Secret changes only in syncs takes a way of its own from there, which sync.go describes.
package plan

import (
	"errors"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// Decide says what to do next for the snapshot's recipe.
func Decide(snapshot *Snapshot) *Decision {
	d := newDecider(snapshot)
	if recipe := snapshot.Recipe; recipe.Sync != nil && recipe.Invalid != nil {
		return d.finish(recipe.Invalid)
	}

	// Until these checks have passed, we cannot tell that the Secret and the ledger are safe to write.
	err := firstError(
		d.checkFormats,
		d.readMark,
		d.waitForRestore,
		d.evictCopyAtLedgerName,
		d.openLedger,
		d.removePredecessor,
		d.rememberLedger,
		d.evictCopyAtSecretName,
		d.openBackup,
	)
	if err != nil {
		return d.finish(err)
	}
	if d.Recipe.Sync != nil {
		return d.finish(d.decideSynced())
	}

	// These steps work out the next ledger and Secret.
	err = firstError(
		d.checkSpec,
		d.checkOwnership,
		d.resolveValues,
		d.takeComposition,
		d.checkForCycle,
		d.parseIssuers,
		d.correctFutureTimes,
		d.composeWhatCanBe,
	)
	switch {
	case d.inputs.isIncomplete():
	case err == nil:
		err = d.publish()
	default:
		if !d.storeAccounts() {
			d.preserve(err)
		}
		err = d.withFirstExpiry(err)
	}
	return d.finish(err)
}

func firstError(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// decider is the state of one call of Decide.
type decider struct {
	Draft
	snapshot *Snapshot
	decision Decision

	// storedIsOlder says that someone has set the stored ledger back, so the draft starts from the remembered one.
	storedIsOlder bool
	// storedIsUnrelated says that someone has put another, older ledger in place of the remembered one.
	storedIsUnrelated bool
	// lastGood is the newest intact content of the ledger that we know, or nil.
	lastGood sensitive.Data
	backup   backupState

	// The rest is for a recipe with a Sync.

	// inherited, unless nil, is the mark that a deleted owner of another name has left on the Secret.
	inherited *owned.Mark
	// storedChanges is the ledger's PulledChanges as it was opened.
	storedChanges int64
	// setAside has the entries whose values are being read back from the Secret.
	setAside map[string]*ledger.Entry
}

func newDecider(snapshot *Snapshot) *decider {
	return &decider{
		Draft: Draft{
			Recipe: snapshot.Recipe, Now: snapshot.Now, Secret: snapshot.Secret,
			inputs:   &Inputs{snapshot: snapshot, unstored: snapshot.Memory.Unstored.resume(snapshot.Recipe.Generation)},
			progress: snapshot.Progress,
		},
		snapshot: snapshot,
		lastGood: snapshot.Memory.Ledger,
	}
}

// finish fills in the fields that all decisions have. If the snapshot lacks an answer, it returns only the requests.
func (d *decider) finish(err error) *Decision {
	if d.inputs.isIncomplete() {
		return &Decision{Action: Ask, Requests: d.inputs.requests}
	}
	d.finishCalls()
	d.finishBackup()
	decision := &d.decision
	decision.Err = err
	decision.Wake = d.wake
	decision.Mark = d.Mark
	decision.Sources = d.inputs.sources
	decision.RememberLedger = d.lastGood
	decision.Offers = d.inputs.offers
	decision.AccountClaims = d.inputs.accountClaims
	// A decision that stores new values wants no computation, so that their keys are dropped before the write.
	// A write whose reply is lost may have succeeded, and a retry must not use the same key for another version.
	if !d.ValuesChanged {
		decision.Computations = d.inputs.computations
		decision.AwaitsComputation = d.inputs.awaitsComputation
	}
	if d.inputs.rendering != nil {
		decision.Rendering = d.inputs.rendering
		decision.Unstored = new(d.inputs.unstored)
	}
	return decision
}

// publish decides the writes for a draft that is complete.
func (d *decider) publish() error {
	decision := &d.decision
	decision.Action = Publish
	decision.Notices = d.notices
	if d.snapshot.LedgerFailure == nil {
		decision.Claim = d.hints.claim
		decision.Ledger = d.ledgerWrite(d.Ledger)
	}
	decision.Outcome = d.outcome()
	decision.Again = d.again
	decision.AfterOverlap = d.forecast()
	decision.InOverlap = d.hasOverlap()
	decision.Certificates = d.certificatesByIssuer()
	decision.AwaitsStore = d.awaitsStore
	// Status must not flap at each start. What it says stays until the store has answered.
	decision.Quiet = d.awaitsStore && d.Recipe.Past.Observed
	if d.awaitsRollout {
		decision.Progress = new(d.progress)
	}
	if d.Ownership == Foreign {
		decision.Outcome.Secret = d.Secret.UID
		return nil
	}
	if d.failure == nil {
		decision.Leave = d.leaveFormerSecrets()
	}
	if d.Recipe.Unpublished {
		return nil
	}
	if d.Secret == nil {
		decision.FormerSecret = d.restoreFormerContent()
	}
	var err error
	decision.Secret, err = d.secretWrite()
	return err
}

// preserve decides the writes that keep the values safe while the recipe cannot be served.
func (d *decider) preserve(cause error) {
	decision := &d.decision
	decision.Action = Preserve
	if d.snapshot.LedgerFailure != nil {
		if d.inputs.rendering != nil {
			decision.Secret = d.repairFromMemory(cause)
		}
		return
	}
	decision.Ledger = d.restoreLedger()
	decision.Secret = d.repairFromMemory(cause)
	if d.Mark != nil && d.Mark.Retain != d.Recipe.Policy.Retain {
		decision.SetRetain = &d.Secret.Meta
	}
	awaitsStore := errors.Is(cause, ErrStorePending) && d.Recipe.Past.Observed
	decision.Quiet = awaitsStore || d.inputs.rendering != nil
}
