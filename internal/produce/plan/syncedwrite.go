package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// publishSynced is publish for a recipe with a Sync. The Secret gets the record's content, whether or not that is new.
func (d *decider) publishSynced() (err error) {
	decision, record := &d.decision, &d.sync.record
	decision.Action = Publish
	decision.Notices = d.notices
	if d.snapshot.LedgerFailure == nil {
		decision.Ledger = d.ledgerWrite(d.Ledger)
	}
	if d.failure == nil && (record.Vacancy != ledger.LeftAsItWas || record.Content != nil) {
		decision.Leave = d.leaveFormerSecrets()
	}
	switch {
	case d.Recipe.Unpublished || !d.sync.hasRecord || d.isRenamed() || d.awaitsFirstSync():
	case record.Vacancy == ledger.Removed:
		err = d.removeOwnKeys()
	case record.Content != nil && !d.awaitsSecret():
		decision.Secret, err = d.syncedWrite()
	}
	if decision.Secret != nil && d.Secret == nil {
		decision.FormerSecret = d.restoreFormerContent()
	}

	for _, warning := range record.Warnings {
		d.warnOfSync(problem.Doubtful, "%s", warning)
	}
	if unread := d.unreadValues(); len(unread) > 0 {
		d.warnOfSync(problem.Doubtful, "the generated value %s cannot be read back from the Secret, whose content is kept as it is; a change to it needs a new value, from: %s",
			strings.Join(unread, ", "), d.RotateCommand())
	}
	decision.Outcome = d.outcome()
	decision.Outcome.Sync = d.sync.outcome
	decision.Outcome.Sync.Vacancy = record.Vacancy
	decision.Outcome.Sync.AwaitsSecret = d.awaitsSecret()
	decision.Again = d.again
	return err
}

// awaitsFirstSync reports whether the record may be that of a deleted owner of the same name. Its remote values can be
// of any age, and of another spec. They are published only if the content is also the last copy of a generated value.
func (d *Draft) awaitsFirstSync() bool {
	hasNeverPublished := d.Secret == nil && !d.Recipe.Past.HasPublished()
	return hasNeverPublished && d.Recipe.Sync.Due != "" && !d.sync.outcome.Completed && len(d.unreadValues()) == 0
}

func (d *Draft) warnOfSync(reason problem.Reason, format string, args ...any) {
	d.sync.outcome.Warnings = append(d.sync.outcome.Warnings, problem.Stall(reason, format, args...))
}

// removeOwnKeys deletes the Secret, unless it has other writers' keys.
func (d *decider) removeOwnKeys() error {
	if d.Secret == nil || d.Mark == nil && !d.sync.claim.Served {
		return nil
	}
	mark := d.previous
	mark.Owner, mark.Since, mark.Retain = d.Recipe.Owner, d.Recipe.Created, d.Recipe.Policy.Retain
	mark.Keys = slices.DeleteFunc(slices.Clone(mark.Keys), d.isRivalsKey)
	mark.Labels, _ = yield(d.snapshot.Rivals, labelsOf, map[string]string{}, nil, mark.Labels)
	mark.Annotations, _ = yield(d.snapshot.Rivals, annotationsOf, map[string]string{}, nil, mark.Annotations)
	change, err := owned.Withdraw(cmp.Or(d.slot, owned.Produced), d.Secret.Digest(), mark, true)
	if err == nil {
		err = d.refuseReplacement(change)
	}
	if err == nil && change.Action != owned.None {
		d.decision.Leave = append(d.decision.Leave, change)
	}
	return err
}

// isLeftImmutable reports whether the Secret stays as it is, because its owner has asked for that.
func (d *Draft) isLeftImmutable() bool {
	return d.Secret != nil && d.Secret.Immutable && d.Recipe.Immutable
}

// contentToWrite returns a copy of the record's content, or of the owner's part of a Secret that is left as it is.
func (d *Draft) contentToWrite() ledger.Content {
	kept := d.sync.record.Content
	content := ledger.Content{Type: kept.Type, Data: merged(kept.Data, nil), Labels: merged(kept.Labels, nil), Annotations: merged(kept.Annotations, nil)}
	if d.Secret != nil && d.Recipe.Type == "" {
		content.Type = d.Secret.Type
	}
	if !d.isLeftImmutable() {
		return content
	}
	if content.Type != d.Secret.Type || !d.withOthersKeys(content.Data).Equal(d.Secret.Data) {
		d.warnOfSync(problem.Immutable, "%s is immutable, and does not have the current data; delete it to have it made with that", d.Secret.Ref)
	}
	return ledger.Content{
		Type: d.Secret.Type, Data: only(d.Secret.Data, d.previous.Keys),
		Labels:      only(d.Secret.Labels, d.previous.Labels),
		Annotations: only(d.Secret.Annotations, d.previous.Annotations),
	}
}

func (d *decider) syncedWrite() (*SecretWrite, error) {
	content, previous := d.contentToWrite(), d.previous
	conflict := d.yieldToRivals(&content, &previous)
	d.Type, d.Data = content.Type, d.withOthersKeys(content.Data)
	if d.Secret == nil {
		// The API server would get stubs for the keys that the type needs, and that another writer had supplied.
		if err := checkKeys(d.Type, d.Data); err != nil {
			return nil, err
		}
	}
	goal := d.syncedGoal(content)

	bookkeeping := d.sync.claim.Bookkeeping
	previous.Keys = slices.AppendSeq(previous.Keys, maps.Keys(content.Data))
	previous.Labels = slices.Concat(previous.Labels, bookkeeping.Labels)
	previous.Annotations = slices.Concat(previous.Annotations, bookkeeping.Annotations, []string{string(d.slot)})
	previous.Owners = slices.Concat(previous.Owners, bookkeeping.Owners)
	previous.Immutable = false // Only deleting it makes a Secret mutable again.
	change, err := owned.Converge(goal, d.Secret.Digest(), previous)
	if err == nil {
		err = d.refuseReplacement(change)
	}
	if err != nil {
		return nil, err
	}
	change.Shortfall = cmp.Or(change.Shortfall, conflict)
	d.dropCopiedManifests(&change)
	write := &SecretWrite{Goal: goal, Plan: change}
	d.explainSyncedWrite(write)
	return write, nil
}

// yieldToRivals returns the problem of a key that another owner has, with another value.
func (d *decider) yieldToRivals(content *ledger.Content, previous *owned.Mark) *problem.Problem {
	if d.Secret == nil {
		return nil
	}
	var keys, labels, annotations *clash
	rivals := d.snapshot.Rivals
	hasKey := func(key string, content sensitive.Value) bool { return content.Equal(d.Secret.Data[key]) }
	previous.Keys, keys = yield(rivals, keysOf, content.Data, hasKey, previous.Keys)
	previous.Labels, labels = yield(rivals, labelsOf, content.Labels, isIn(d.Secret.Labels), previous.Labels)
	previous.Annotations, annotations = yield(rivals, annotationsOf, content.Annotations, isIn(d.Secret.Annotations), previous.Annotations)
	if metadata := cmp.Or(labels, annotations); metadata != nil {
		d.warnOfSync(problem.Doubtful, "%s has set %s on %s first, and its value stays", metadata.rival, problem.List(metadata.names, 5), d.Secret.Ref)
	}
	if keys == nil {
		return nil
	}
	// This is retried, because the other owner can go without any event for the Secret.
	return problem.Retry(problem.KeyConflict, "%s has written %s to %s first, and its value stays; remove the key from one of the two", keys.rival, problem.List(keys.names, 5), d.Secret.Ref)
}

func (d *decider) syncedGoal(content ledger.Content) owned.Goal {
	recipe, record := d.Recipe, &d.sync.record
	goal := d.plainGoal(&owned.Content{
		Type: content.Type, Immutable: recipe.Immutable, Data: content.Data, Labels: content.Labels, Annotations: content.Annotations,
		Finalizers: recipe.Finalizers, FieldManager: recipe.Policy.FieldManager,
	})
	goal.Mark.Sources, goal.Mark.Values = record.Sources, record.Values
	goal.Mark.Revisions = d.revisionsForMark(record.Values)
	if recipe.Policy.Merge {
		goal.Slot = owned.Merged(recipe.Owner)
		goal.Mark.Invitation = mergeInvitation
	}
	if recipe.Policy.Metadata != nil {
		recipe.Policy.Metadata.Decorate(&d.Draft, &goal)
	}
	return goal
}

// mergeInvitation stands in a mark for the annotation by which a guest is otherwise invited.
const mergeInvitation = "merge"

// refuseReplacement keeps a Secret from being deleted against its user's wish, or with no way to create it again.
func (d *Draft) refuseReplacement(change owned.Plan) error {
	switch {
	case change.Action != owned.Replace:
		return nil
	case d.Secret.Immutable:
		return problem.Stall(problem.Immutable, "%s is immutable; delete it to have it made with the current content", d.Secret.Ref)
	case len(d.Secret.Finalizers) > 0:
		return problem.Stall(problem.TypeMismatch, "%s has type %s, not %s, and a finalizer keeps it from being replaced; remove the finalizer and delete the Secret", d.Secret.Ref, d.Secret.Type, change.Type)
	}
	return nil
}

// dropCopiedManifests removes the owner's own manifest from the annotations, where the other
// controller has copied it. After a purge it removes any manifest, which may have the former values.
func (d *Draft) dropCopiedManifests(change *owned.Plan) {
	if change.Action != owned.Patch {
		return
	}
	for _, name := range d.sync.claim.Wrote.Annotations {
		if kube.HoldsManifest(name) {
			change.Edit.Annotations[name] = nil
		}
	}
	if d.purged {
		change.Edit.Annotations[corev1.LastAppliedConfigAnnotation] = nil
	}
}

func (d *decider) explainSyncedWrite(write *SecretWrite) {
	change, ref := write.Plan, write.Goal.Ref
	keys := problem.List(slices.Sorted(maps.Keys(merged(change.Edit.Set, removals(change.Edit.Remove)))), 20)
	wasDeleted := change.Action == owned.Create && !d.sync.changed && d.Recipe.Past.HasPublished()
	switch {
	case wasDeleted && len(d.sync.record.Values) > 0:
		write.Notice = event.Warning("Restored", "%s was deleted, and has been restored with the same value. To get a new one, run: %s", ref, d.RotateCommand())
	case wasDeleted:
		write.Notice = event.Warning("Restored", "%s was deleted, and has been restored", ref)
	case change.Action == owned.Create:
		write.Notice = event.Normal("Created", "Created %s", ref)
	case change.Edit.ChangesData() && (d.sync.changed || d.Mark == nil || d.Mark.PulledChanges < d.Ledger.PulledChanges):
		write.Notice = event.Normal("Updated", "Updated %s in %s", keys, ref)
	case change.Edit.ChangesData():
		write.RepairNotice = event.Warning("Repaired", "%s had been edited; restored %s", ref, keys)
	case d.sync.tookOver && d.Mark == nil:
		write.Notice = event.Normal("Adopted", "Adopted %s, keeping its values", ref)
	}
}

func removals(keys []string) sensitive.Data {
	data := make(sensitive.Data, len(keys))
	for _, key := range keys {
		data[key] = sensitive.Value{}
	}
	return data
}
