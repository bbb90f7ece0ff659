package produce

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// open sets the draft's book: the stored ledger, the one we remember, or a new one.
func (p *pass) open(ctx context.Context) (err error) {
	ref := ledger.Ref(p.recipe.Owner)
	switch {
	case p.stored == nil && p.remembersLedger():
		p.book, err = ledger.Decode(p.mem.ledger)
		return err
	case p.stored == nil:
		if p.book = ledger.New(); p.mark != nil && p.mark.Ledger != "" {
			p.book.ID = p.mark.Ledger
		}
		return nil
	case p.stored.Type != kube.LedgerType:
		return problem.Stall(problem.Conflict, "%s is not a ledger, and has the name that this one needs; remove it or choose another name", ref)
	case p.stored.Terminating:
		return kube.Held(ref)
	}

	p.book, err = ledger.Decode(p.stored.Data)
	if errors.Is(err, ledger.ErrLaterFormat) {
		return problem.Stall(problem.LedgerDamaged, "ledger %s cannot be read: %v; run that release again, and do not delete the ledger", ref.Path(), err)
	}
	if err != nil {
		return problem.Stall(problem.LedgerDamaged, "ledger %s cannot be read: %v; restore it from a backup, or delete it to have it rebuilt from the Secret", ref.Path(), err)
	}
	switch remembered := p.otherInMemory(); {
	case remembered == nil:
	case p.book.Precedes(remembered):
		p.book, p.storedIsOlder = remembered, true
		return nil
	case p.book.ID != remembered.ID && p.book.Revision() < remembered.Revision():
		// Ours stays in memory, so that deleting the other brings it back.
		p.storedIsAnother = true
		return nil
	}
	if p.book.Owner != p.recipe.UID {
		// A successor in name only starts afresh, if the last owner asked for that.
		if removed, err := p.succeed(ctx); removed || err != nil {
			return cmp.Or(err, kube.ErrStale)
		}
	}
	p.mem.ledger = p.stored.Data
	return nil
}

// otherInMemory returns the ledger that we remember, if it differs from the stored one.
func (p *pass) otherInMemory() *ledger.Ledger {
	if p.mem.ledger == nil || ledger.SameContent(p.mem.ledger, p.stored.Data) {
		return nil
	}
	remembered, _ := ledger.Decode(p.mem.ledger) // It was read or written well.
	return remembered
}

// isStored reports whether book holds the same as the ledger that the pass began with.
func (p *pass) isStored(book *ledger.Ledger) bool {
	data, err := book.Encode()
	return err == nil && ledger.SameContent(data, p.mem.ledger)
}

// remembersLedger is false if deleting both was the way to ask for new values.
func (p *pass) remembersLedger() bool {
	return p.mem.ledger != nil && (p.output != nil || !p.recipe.Policy.RegenerateLost)
}

// succeed does the clean-up that the previous owner of this name is still owed.
func (p *pass) succeed(ctx context.Context) (removed bool, err error) {
	live, err := p.dialects[p.recipe.API].Translate(ctx, p.Views.Live, p.recipe.Owner)
	if err != nil {
		return false, err
	}
	if live == nil || live.UID != p.recipe.UID {
		return false, kube.ErrStale
	}
	if p.mem.keep.Load() {
		return false, nil
	}
	return p.discard(ctx, p.recipe.Owner, p.output, p.stored)
}

// store writes book to the ledger, if it differs from what is there.
func (p *pass) store(ctx context.Context, book *ledger.Ledger) error {
	if p.stored == nil && book.Empty() {
		return nil
	}
	if p.stored == nil && p.remembersLedger() {
		p.news = append(p.news, event.Warning("LedgerRebuilt", "%s was deleted, and has been restored", ledger.Ref(p.recipe.Owner)))
	}
	if p.storedIsOlder {
		p.news = append(p.news, event.Warning("LedgerRebuilt", "%s had been replaced by an older state, and has been brought up to date. To go back to a former value, use keyward rollback", ledger.Ref(p.recipe.Owner)))
	}
	if p.mem.ledger != nil && !p.isStored(book) {
		book.Serial++
	}
	current, err := p.writeLedger(ctx, book, p.stored.Digest())
	if err == nil && p.stored == nil && !p.recipe.Policy.Retain {
		// The seal is the UID, which is only known now.
		_, err = p.writeLedger(ctx, book, current)
	}
	return err
}

func (p *pass) writeLedger(ctx context.Context, book *ledger.Ledger, current *kube.Digest) (*kube.Digest, error) {
	if book.Owner, book.Seal = p.recipe.UID, ""; current != nil && !p.recipe.Policy.Retain {
		book.Seal = current.UID
	}
	data, err := p.encodeWithinLimit(book)
	if err != nil {
		return nil, err
	}
	ref := ledger.Ref(p.recipe.Owner)
	goal := owned.Goal{
		Ref: ref, Slot: owned.Produced,
		Content: &owned.Content{Type: kube.LedgerType, Data: data, Whole: true, Labels: map[string]string{ledger.Label: "true"}},
		Mark:    owned.Mark{Owner: p.recipe.Owner, Since: p.recipe.Created, Retain: p.recipe.Policy.Retain},
	}
	plan, err := owned.Converge(goal, current, owned.Mark{})
	if err != nil {
		return nil, err
	}
	if plan.Action == owned.Replace {
		return nil, problem.Stall(problem.Immutable, "ledger %s has been made immutable; delete it to have it rebuilt", ref.Path())
	}
	// Restoring a backup with kubectl leaves every value here, beyond the reach of a purge.
	plan.Edit.Annotations[corev1.LastAppliedConfigAnnotation] = nil
	written, err := plan.Apply(ctx, p.Cluster, p.now)
	if err != nil {
		return nil, err
	}
	p.seen[ref], p.mem.ledger = written.Version, data
	// Nothing is published unless it is really stored.
	return written, owned.Verify(goal, written)
}

// encodeWithinLimit takes old versions out of book until it fits a Secret.
func (d *draft) encodeWithinLimit(book *ledger.Ledger) (sensitive.Data, error) {
	data, err := book.Encode()
	for err == nil && data.Size() > corev1.MaxSecretSize && book.Shrink() {
		data, err = book.Encode()
	}
	if err == nil && data.Size() > corev1.MaxSecretSize {
		return nil, problem.Stall(problem.TooLarge, "ledger %s would pass 1 MiB; use fewer or smaller values, or rotate with --purge, which keeps no former ones", ledger.Ref(d.recipe.Owner).Path())
	}
	return data, err
}

// safeguard does, for a recipe that cannot be served, what still must be done:
// put back a deleted ledger, and record a change of policy or of owner.
func (p *pass) safeguard(ctx context.Context) error {
	if p.mem.ledger != nil && !p.storedIsAnother && (p.stored != nil || p.remembersLedger()) {
		book, err := ledger.Decode(p.mem.ledger)
		if err != nil {
			return err
		}
		p.news = nil
		if err := p.store(ctx, book); err != nil {
			return err
		}
		p.notices = append(p.notices, p.news...)
	}
	if p.mark != nil {
		return owned.SetRetain(ctx, p.Cluster, owned.Produced, &p.output.Meta, p.recipe.Policy.Retain)
	}
	return nil
}
