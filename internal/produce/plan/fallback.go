package plan

import (
	"cmp"
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// A change that cannot be made must never stop a repair. So when a draft fails, Decide tries again
// without the changes to the values, and in the end with what the Secret held when it was last published.

// heldBack says which changes a draft leaves out. The zero value leaves out none.
type heldBack struct {
	// generated is rotations and renewals, and pulled is new content from stores.
	generated, pulled bool
	// cause is what went wrong with them.
	cause error
}

// composeWhatCanBe composes the draft with as many of its changes as can be stored and published.
func (d *decider) composeWhatCanBe() error {
	if d.snapshot.LedgerFailure != nil {
		return d.composeWithoutLedgerWrite(d.snapshot.LedgerFailure)
	}
	if d.Recipe.Composer != nil {
		return nil
	}
	cause := d.tryComposing(heldBack{})
	if cause == nil || d.Ownership == Adopting || d.Ownership == Foreign {
		return cause
	}
	attempts := []heldBack{{generated: true}}
	if slices.ContainsFunc(d.Recipe.Values, isPulled) {
		attempts = []heldBack{{pulled: true}, {generated: true}, {generated: true, pulled: true}}
	}
	for _, attempt := range attempts {
		if d.inputs.isIncomplete() || d.inputs.rendering != nil {
			break
		}
		attempt.cause = cause
		if d.tryComposing(attempt) == nil {
			return nil
		}
	}
	if d.inputs.rendering != nil {
		return ErrRendering
	}
	return cause
}

// composeWithoutLedgerWrite succeeds only if the ledger already has all that the Secret would get.
func (d *decider) composeWithoutLedgerWrite(failure *LedgerFailure) error {
	d.lastGood = failure.LastGood
	if d.snapshot.Ledger == nil || d.storedIsOlder || d.Recipe.Composer != nil {
		return failure.Cause
	}
	err := d.tryComposing(heldBack{generated: true, pulled: true, cause: failure.Cause})
	if err != nil || !encodesTo(d.Ledger, failure.LastGood) {
		return failure.Cause
	}
	return nil
}

// tryComposing leaves the draft as it was if it fails.
func (d *decider) tryComposing(held heldBack) error {
	draft := d.clone()
	draft.held = held
	draft.copied = maps.Clone(draft.copied)
	// A new process cannot tell whether the ledger was set back while the Secret was gone.
	draft.distrustsPulled = d.Secret == nil && d.snapshot.Memory.LastPublished == nil
	err := draft.compose()
	if d.inputs.rendering != nil {
		return ErrRendering
	}
	if err != nil {
		return err
	}
	if _, err := encodeWithinLimit(ledger.Ref(d.Recipe.Owner), draft.Ledger); err != nil {
		return err
	}
	if d.Ownership != Foreign {
		// An EditPolicy may have taken over a type that is not the recipe's.
		if err := d.Recipe.checkType(draft.Type, d.snapshot.Trusted); err != nil {
			return err
		}
	}
	if held.cause != nil {
		draft.failure = problem.From(held.cause)
		draft.failure.Message = problem.Printable(draft.failure.Message + ". The Secret keeps its last good values")
	}
	d.Draft = *draft
	return nil
}

// repairFromMemory keeps the Secret as it was last published, while its recipe cannot be served.
func (d *decider) repairFromMemory(cause error) *SecretWrite {
	last := d.snapshot.Memory.LastPublished
	switch {
	case last == nil || !d.hasValuesOf(last):
		return nil
	case d.Secret != nil && (d.Mark == nil || d.Recipe.Policy.Edits != nil):
		return nil // The Secret may be someone else's, or may hold an edit that is to be kept.
	case d.inputs.rendering != nil:
		// Every input has been read, so none has been withdrawn.
	case last.Generation == d.Recipe.Generation && problem.From(cause).Class != problem.Stalled:
		return nil // An input may have been withdrawn, and its content must not come back.
	}
	return d.publishAgain(last)
}

// restoreFormerContent brings a deleted Secret back as it was, for when its new content is refused.
func (d *decider) restoreFormerContent() *SecretWrite {
	last := d.snapshot.Memory.LastPublished
	if last == nil {
		return nil
	}
	isSameContent := d.hasValuesOf(last) && last.Generation == d.Recipe.Generation
	if isSameContent || d.wasPurgedOrReplacedSince(last) {
		return nil
	}
	return d.publishAgain(last)
}

// hasValuesOf is false if the ledger's values have changed since last.
func (d *decider) hasValuesOf(last *Published) bool {
	mark := last.Goal.Mark
	if mark.Ledger == "" {
		return true
	}
	return mark.Ledger == d.Ledger.ID && mark.Edition == d.Ledger.Edition && mark.PulledChanges == d.Ledger.PulledChanges
}

func (d *decider) wasPurgedOrReplacedSince(last *Published) bool {
	mark := last.Goal.Mark
	return mark.Ledger != "" && (mark.Ledger != d.Ledger.ID || mark.Edition < d.Ledger.PurgedEdition)
}

// publishAgain returns nil if a source has changed since last, because the former content may have leaked.
func (d *decider) publishAgain(last *Published) *SecretWrite {
	if last.SourcesChanged || !d.Recipe.Makes(last.Goal.Ref) {
		return nil
	}
	goal := last.Goal
	goal.Mark.Retain = d.Recipe.Policy.Retain
	write, err := d.writeTowards(goal, *cmp.Or(d.Mark, &owned.Mark{}))
	if err != nil || write.Plan.Action == owned.None {
		return nil
	}
	return write
}
