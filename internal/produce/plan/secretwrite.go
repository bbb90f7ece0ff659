package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

// SecretWrite is the one change that takes the Secret to its goal. Its Plan may have nothing to do.
type SecretWrite struct {
	Goal owned.Goal
	Plan owned.Plan
	// Notice is the Event to record after the write. RepairNotice is recorded only if nothing but the
	// Secret has changed since the last job. Each has an empty reason if there is no Event.
	Notice, RepairNotice event.Notice
	// Replacement, unless its reason is empty, warns that an edit of the spec has replaced a published value.
	Replacement event.Notice
}

func (d *decider) secretWrite() (*SecretWrite, error) {
	// With no mark, as on adoption, we may change just the keys that the recipe names.
	previous := owned.Mark{Keys: slices.Collect(maps.Keys(d.Data))}
	if d.Mark != nil {
		previous = *d.Mark
	}
	write, err := d.writeTowards(d.goal(), previous)
	if err != nil {
		return nil, err
	}
	write.Replacement = d.replacementNotice()
	if d.purged {
		// Restoring a backup with kubectl leaves the former values in this annotation.
		write.Plan.Edit.Annotations[corev1.LastAppliedConfigAnnotation] = nil
	}
	return write, nil
}

// goal is the Secret as the draft wants it.
func (d *Draft) goal() owned.Goal {
	recipe := d.Recipe
	goal := d.plainGoal(&owned.Content{
		Type: d.Type, Immutable: recipe.Immutable, Data: d.Data, Whole: recipe.Composer != nil, Labels: recipe.Labels, Annotations: recipe.Annotations,
	})
	goal.Mark.Sources = d.inputs.sources
	if !d.Ledger.Empty() {
		goal.Mark.Shape = d.shortFingerprint()
	}
	for _, v := range recipe.Generated() {
		goal.Mark.Values = append(goal.Mark.Values, v.Name())
		if entry := d.Ledger.Entries[v.Name()]; entry != nil && entry.Current.EndedEarly {
			goal.Mark.EndedEarly = append(goal.Mark.EndedEarly, v.Name())
		}
	}
	goal.Mark.Revisions = d.revisionsForMark(goal.Mark.Values)
	if recipe.Policy.Metadata != nil {
		recipe.Policy.Metadata.Decorate(d, &goal)
	}
	return goal
}

// revisionsForMark gives none to a mark that lacks them and is of the present edition, so that an upgrade rewrites no Secret.
func (d *Draft) revisionsForMark(names []string) map[string]int64 {
	if d.SecretIsOfLedger() && d.Mark.Edition == d.Ledger.Edition && len(d.Mark.Revisions) == 0 {
		return nil
	}
	revisions := map[string]int64{}
	for _, name := range names {
		if entry := d.Ledger.Entries[name]; entry != nil {
			revisions[name] = entry.Current.Revision
		}
	}
	return revisions
}

// plainGoal has the parts of a goal that are the same for every kind of recipe.
func (d *Draft) plainGoal(content *owned.Content) owned.Goal {
	recipe := d.Recipe
	goal := owned.Goal{
		Ref: recipe.Ref(), Slot: owned.Produced, Content: content,
		Mark: owned.Mark{Owner: recipe.Owner, Since: recipe.Created, Retain: recipe.Policy.Retain},
	}
	if recipe.Policy.Collect {
		goal.Content.Owners = []metav1.OwnerReference{*recipe.ControllerReference()}
		goal.Mark.Collected = true
	}
	if !d.Ledger.Empty() {
		goal.Mark.Ledger = d.Ledger.ID
		goal.Mark.Edition = d.Ledger.Edition
		goal.Mark.PurgedEdition = d.Ledger.PurgedEdition
		goal.Mark.PulledChanges = d.Ledger.PulledChanges
	}
	for _, answer := range d.answers() {
		goal.Mark.Answered = append(goal.Mark.Answered, answer.Token)
	}
	return goal
}

// writeTowards plans a write that changes or removes only the keys and metadata that previous lists.
func (d *decider) writeTowards(goal owned.Goal, previous owned.Mark) (*SecretWrite, error) {
	change, err := owned.Converge(goal, d.Secret.Digest(), previous)
	if err != nil {
		return nil, err
	}
	write := &SecretWrite{Goal: goal, Plan: change}
	wasDeleted := change.Action == owned.Create && (d.Recipe.Past.HasPublished() || d.snapshot.Memory.ReportedSecret)
	switch {
	case d.Ownership == Adopting:
		write.Notice = event.Normal("Adopted", "Adopted %s, keeping its values", goal.Ref)
	case d.ValuesChanged:
		// The draft's own notices explain this write.
	case wasDeleted && len(d.Recipe.Generated()) > 0:
		write.Notice = event.Warning("Restored", "%s was deleted, and has been restored with the same value. To get a new one, run: %s", goal.Ref, d.RotateCommand())
	case wasDeleted:
		write.Notice = event.Warning("Restored", "%s was deleted, and has been restored", goal.Ref)
	case change.Action != owned.Create && change.Edit.ChangesData():
		keys := slices.AppendSeq(slices.Clone(change.Edit.Remove), maps.Keys(change.Edit.Set))
		slices.Sort(keys)
		write.RepairNotice = event.Warning("Repaired", "%s had been edited; restored %s", goal.Ref, strings.Join(keys, ", "))
	}
	return write, nil
}
