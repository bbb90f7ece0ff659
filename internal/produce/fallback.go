package produce

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/pool"
)

// A change that cannot be made must never stop a repair. So a pass that fails tries
// again without the changes to its values, and at last with what it published before.

// holdBack says which changes a draft leaves out. The zero value leaves out none.
type holdBack struct {
	// generated is rotations and renewals, and pulled is new content from stores.
	generated, pulled bool
	// cause is what went wrong with them.
	cause error
}

// composeWhatCanBe composes the draft with as many of its changes as can be stored and published.
func (p *pass) composeWhatCanBe() error {
	p.loaded = p.draft
	cause := p.composeHolding(holdBack{})
	if cause == nil || p.tenure == adopted || p.tenure == foreign {
		return cause
	}
	attempts := []holdBack{{generated: true}}
	if slices.ContainsFunc(p.recipe.Values, Value.isPulled) {
		attempts = []holdBack{{pulled: true}, {generated: true}, {generated: true, pulled: true}}
	}
	for _, attempt := range attempts {
		attempt.cause = cause
		if p.composeHolding(attempt) == nil {
			return nil
		}
	}
	p.draft = p.loaded
	return cause
}

// composeHolding starts again from what was loaded.
func (p *pass) composeHolding(held holdBack) error {
	p.draft = p.loaded
	p.book, p.inputs, p.news, p.held = p.book.Clone(), maps.Clone(p.inputs), slices.Clone(p.news), held
	if err := p.compose(); err != nil {
		return err
	}
	if _, err := p.encodeWithinLimit(p.book); err != nil {
		return err
	}
	if held.cause != nil {
		p.setback = problem.From(held.cause)
		p.setback.Message = problem.Printable(p.setback.Message + ". The Secret keeps its last good values")
	}
	if p.tenure == foreign {
		return nil
	}
	// An accepted Secret has its own type, which may not be the recipe's.
	return p.recipe.checkType(p.secretType, p.Trusted)
}

// storeOrHoldBack stores the draft's ledger. If that is refused, it leaves a draft
// without the changes, where that needs no write to the ledger.
func (p *pass) storeOrHoldBack(ctx context.Context) error {
	if p.fresh {
		p.mem.keys.spend()
	}
	cause := p.store(ctx, p.book)
	if cause == nil || errors.Is(cause, kube.ErrStale) || p.stored == nil || p.storedIsOlder || p.recipe.Composer != nil {
		return cause
	}
	if p.composeHolding(holdBack{generated: true, pulled: true, cause: cause}) != nil || !p.isStored(p.book) {
		return cause
	}
	return nil
}

// lastPublished is what an owner's Secret was last made to hold.
type lastPublished struct {
	goal owned.Goal
	// generation is that of the spec that it was made from, and seen has the versions of its inputs.
	generation int64
	seen       map[kube.Ref]string
}

// repairFromMemory keeps the Secret as it was last published, while its recipe
// cannot be served. It returns only the errors that ask for another pass.
func (p *pass) repairFromMemory(ctx context.Context, cause error) error {
	last := p.mem.lastPublished
	switch {
	case last == nil || !p.isOfThisLedger(last):
		return nil
	case p.output != nil && (p.mark == nil || p.recipe.Policy.AcceptEdits):
		return nil
	case last.generation == p.recipe.Generation && problem.From(cause).Class != problem.Stalled:
		return nil // An input may have been withdrawn, and its content must not come back.
	}
	return p.publishAgain(ctx, last)
}

// restoreFormerContent brings a deleted Secret back as it was, when its new content is refused.
func (p *pass) restoreFormerContent(ctx context.Context) error {
	last := p.mem.lastPublished
	if last == nil || p.isOfThisLedger(last) && last.generation == p.recipe.Generation {
		return nil // It is the former content that was refused.
	}
	if mark := last.goal.Mark; mark.Ledger != "" && (mark.Ledger != p.book.ID || mark.Edition < p.book.PurgedEdition) {
		return nil
	}
	return p.publishAgain(ctx, last)
}

// isOfThisLedger is false if the ledger's values have changed since last.
func (p *pass) isOfThisLedger(last *lastPublished) bool {
	mark := last.goal.Mark
	return mark.Ledger == "" || mark.Ledger == p.book.ID && mark.Edition == p.book.Edition && mark.PulledChanges == p.book.PulledChanges
}

// publishAgain does nothing if an input has changed since last, as its former content may have leaked.
func (p *pass) publishAgain(ctx context.Context, last *lastPublished) error {
	for _, input := range last.goal.Mark.Sources {
		if input.Kind != pool.Kind && p.Cluster.Meta(input).GetVersion() != last.seen[input] {
			return nil
		}
	}
	goal := last.goal
	goal.Mark.Retain = p.recipe.Policy.Retain
	plan, err := owned.Converge(goal, p.output.Digest(), *cmp.Or(p.mark, &owned.Mark{}))
	if err == nil && plan.Action != owned.None {
		_, err = p.write(ctx, goal, plan, true)
	}
	if errors.Is(err, kube.ErrStale) {
		return err
	}
	return nil
}
