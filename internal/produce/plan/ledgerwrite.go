package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// LedgerWrite is the content that the ledger must have. It may have that already.
type LedgerWrite struct {
	// Current is the ledger as it was read, or nil.
	Current *kube.Digest
	// SealAfterwards says to write once more, because the ledger records its own UID, which is known only once it exists.
	SealAfterwards bool

	recipe  *Recipe
	content *ledger.Ledger
}

// Plan returns the one change that gives the content to current, which is nil if the ledger is absent.
func (w *LedgerWrite) Plan(current *kube.Digest) (owned.Goal, owned.Plan, error) {
	recipe, content := w.recipe, w.content.Clone()
	content.Owner = recipe.UID
	content.Seal = ""
	if current != nil && !recipe.Policy.Retain {
		content.Seal = current.UID
	}
	ref := ledger.Ref(recipe.Owner)
	data, err := encodeWithinLimit(ref, content)
	if err != nil {
		return owned.Goal{}, owned.Plan{}, err
	}
	goal := owned.Goal{
		Ref: ref, Slot: owned.Produced,
		Content: &owned.Content{Type: kube.LedgerType, Data: data, Whole: true, Labels: map[string]string{ledger.Label: "true"}},
		Mark:    owned.Mark{Owner: recipe.Owner, Since: recipe.Created, Retain: recipe.retainsLedger(content)},
	}
	goal.Mark.Elsewhere = !recipe.Makes(kube.SecretRef(recipe.Namespace, recipe.Name))
	change, err := owned.Converge(goal, current, owned.Mark{})
	if err != nil {
		return owned.Goal{}, owned.Plan{}, err
	}
	if change.Action == owned.Replace {
		return owned.Goal{}, owned.Plan{}, problem.Stall(problem.Immutable, "ledger %s has been made immutable; delete it to have it rebuilt", ref.Path())
	}
	// Restoring a backup with kubectl leaves every value in this annotation, where no purge would reach it.
	change.Edit.Annotations[corev1.LastAppliedConfigAnnotation] = nil
	return goal, change, nil
}

// retainsLedger reports whether a ledger with that content outlives its owner. One that DropLedger
// lets go needs no seal, because it has nothing that a restored owner could not have again.
func (r *Recipe) retainsLedger(content *ledger.Ledger) bool {
	if !r.Policy.Retain || !r.Policy.DropLedger {
		return r.Policy.Retain
	}
	for _, entry := range content.Entries {
		if !isToken(entry.Current.Parameters) {
			return true
		}
	}
	// A value that could not be read back is only in the content.
	return content.Synced != nil && slices.ContainsFunc(content.Synced.Values, func(name string) bool {
		isThatToken := func(v *Generated) bool { return v.Name() == name && v.isToken() }
		return content.Entries[name] == nil && !slices.ContainsFunc(r.Generated(), isThatToken)
	})
}

// ledgerWrite returns nil if there is no ledger and nothing to put in one. It adds the notice of any repair to the decision.
func (d *decider) ledgerWrite(content *ledger.Ledger) *LedgerWrite {
	stored := d.snapshot.Ledger
	if stored == nil && content.Empty() {
		return nil
	}
	write := &LedgerWrite{
		Current: stored.object().Digest(), SealAfterwards: stored == nil && !d.Recipe.Policy.Retain,
		recipe: d.Recipe, content: content.Clone(),
	}
	if d.lastGood != nil && !encodesTo(content, d.lastGood) {
		write.content.Serial++
	}
	ref := ledger.Ref(d.Recipe.Owner)
	if stored == nil && d.restoresFromMemory() {
		d.decision.Notices = append(d.decision.Notices, event.Warning("LedgerRebuilt", "%s was deleted, and has been restored", ref))
	}
	if d.storedIsOlder {
		d.decision.Notices = append(d.decision.Notices, event.Warning("LedgerRebuilt",
			"%s had been replaced by an older state, and has been brought up to date. To go back to a former value, use keyward rollback", ref))
	}
	return write
}

// restoreLedger is for a recipe that cannot be served. It puts a deleted ledger back, and records a change of policy, of owner or of a lease.
func (d *decider) restoreLedger() *LedgerWrite {
	staysDeleted := d.snapshot.Ledger == nil && !d.restoresFromMemory()
	if d.lastGood == nil || d.storedIsUnrelated || staysDeleted {
		return nil
	}
	content, _ := ledger.Decode(d.lastGood) // Only intact ledgers are remembered.
	d.keepLeasesAlive(content)
	return d.ledgerWrite(content)
}

func encodesTo(content *ledger.Ledger, data sensitive.Data) bool {
	encoded, err := content.Encode()
	return err == nil && ledger.SameContent(encoded, data)
}

// encodeWithinLimit takes old versions out of content until it fits in a Secret.
func encodeWithinLimit(ref kube.Ref, content *ledger.Ledger) (sensitive.Data, error) {
	for {
		data, err := content.Encode()
		if err != nil || data.Size() <= corev1.MaxSecretSize {
			return data, err
		}
		if !content.Shrink() {
			return nil, problem.Stall(problem.TooLarge, "ledger %s would pass 1 MiB; use fewer or smaller values, or rotate with --purge, which keeps no former ones", ref.Path())
		}
	}
}
