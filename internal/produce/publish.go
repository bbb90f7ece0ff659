package produce

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

// publish writes the draft to the Secret. The ledger has been stored.
func (p *pass) publish(ctx context.Context) (Outcome, error) {
	outcome := p.outcome()
	if p.tenure == foreign {
		outcome.Secret = p.output.UID
		return outcome, nil
	}

	goal, current := p.goal(), p.output.Digest()
	plan, err := owned.Converge(goal, current, p.previous())
	if err != nil {
		return Outcome{}, err
	}
	if p.purged {
		// Restoring a backup with kubectl leaves the former values here.
		plan.Edit.Annotations[corev1.LastAppliedConfigAnnotation] = nil
	}
	written, err := p.write(ctx, goal, plan, p.onlySecretChanged())
	if err != nil {
		return Outcome{}, err
	}
	p.mem.lastPublished = &lastPublished{goal, p.recipe.Generation, p.seen}
	outcome.Secret, outcome.Problem = written.UID, cmp.Or(outcome.Problem, plan.Shortfall)
	return outcome, nil
}

// write carries out a plan for the Secret. repair says that only the Secret has changed.
func (p *pass) write(ctx context.Context, goal owned.Goal, plan owned.Plan, repair bool) (*kube.Digest, error) {
	written, err := p.mem.pace.Apply(ctx, p.Cluster, goal, plan, repair, p.now)
	p.wakeAt(p.mem.pace.Until())
	if written != nil {
		p.seen[goal.Ref], p.mem.published = written.Version, written.UID
	}
	if err == nil {
		p.notePublished(plan, repair)
	}
	return written, err
}

func (d *draft) goal() owned.Goal {
	recipe := d.recipe
	goal := owned.Goal{
		Ref: recipe.Ref(), Slot: owned.Produced,
		Content: &owned.Content{Type: d.secretType, Data: d.data, Whole: recipe.Composer != nil, Labels: recipe.Labels, Annotations: recipe.Annotations},
		Mark:    owned.Mark{Owner: recipe.Owner, Since: recipe.Created, Sources: d.sources, Retain: recipe.Policy.Retain},
	}
	if !d.book.Empty() {
		goal.Mark.Ledger, goal.Mark.Edition, goal.Mark.Shape = d.book.ID, d.book.Edition, d.shapeCheck()
		goal.Mark.PurgedEdition, goal.Mark.PulledChanges = d.book.PurgedEdition, d.book.PulledChanges
	}
	answers, _ := d.answers()
	for _, answer := range answers {
		goal.Mark.Answered = append(goal.Mark.Answered, answer.Token)
	}
	for _, v := range recipe.generated() {
		goal.Mark.Values = append(goal.Mark.Values, v.Name)
		if entry := d.book.Entries[v.Name]; entry != nil && v.ParametersAnnotation != "" {
			goal.Content.Annotations = map[string]string{v.ParametersAnnotation: entry.Current.Parameters}
			maps.Copy(goal.Content.Annotations, recipe.Annotations)
		}
	}
	// A Secret that someone has freed from its owner stays free, and so outlives it.
	free := d.book.Verbatim != nil && d.book.Verbatim.Foreign
	if recipe.Policy.Collected && !free && (d.output == nil || d.wiped && d.output.Controller() == nil || recipe.IsNamedBy(d.output.Controller())) {
		goal.Content.Controller = recipe.ControllerReference()
	}
	goal.Mark.Collected = recipe.Policy.Collected
	return goal
}

// previous lists what we may change in the Secret. With no mark to say, as on
// adoption, that is the keys that the recipe names.
func (d *draft) previous() owned.Mark {
	if d.mark != nil {
		return *d.mark
	}
	return owned.Mark{Keys: slices.Collect(maps.Keys(d.data))}
}

func (p *pass) notePublished(plan owned.Plan, repair bool) {
	ref, past, told := plan.Ref, p.recipe.Past, len(p.notices)
	existed := len(past.Published) > 0 || past.Secret != "" || p.mem.outcome.Secret != ""
	switch {
	case p.tenure == adopted:
		p.notices = append(p.notices, event.Normal("Adopted", "Adopted %s, keeping its values", ref))
	case p.fresh:
	case plan.Action == owned.Create && existed && len(p.recipe.generated()) > 0:
		p.notices = append(p.notices, event.Warning("Restored", "%s was deleted, and has been restored with the same value. To get a new one, run: %s", ref, p.howToRotate()))
	case plan.Action == owned.Create && existed:
		p.notices = append(p.notices, event.Warning("Restored", "%s was deleted, and has been restored", ref))
	case plan.Action != owned.Create && plan.Edit.ChangesData() && repair:
		keys := slices.Concat(slices.Collect(maps.Keys(plan.Edit.Set)), plan.Edit.Remove)
		p.notices = append(p.notices, event.Warning("Repaired", "%s had been edited; restored %s", ref, strings.Join(slices.Sorted(slices.Values(keys)), ", ")))
	}
	if len(p.notices) > told && p.tenure != adopted {
		metrics.Repairs.WithLabelValues("secret").Inc()
	}
}

// onlySecretChanged tells a repair from an update, as far as this process can.
func (p *pass) onlySecretChanged() bool {
	before, now := maps.Clone(p.mem.seen), maps.Clone(p.seen)
	delete(before, p.recipe.Ref())
	delete(now, p.recipe.Ref())
	pulled := slices.ContainsFunc(p.recipe.Values, func(v Value) bool { return v.Pull != nil }) && p.output != nil && p.output.Version == p.mem.seen[p.recipe.Ref()]
	return !pulled && p.mem.published != "" && (!p.mem.isDue(p.now) || !p.mem.pace.Until().IsZero()) && p.mem.generation == p.recipe.Generation && maps.Equal(before, now)
}
