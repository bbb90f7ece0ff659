package plan

import (
	"keyward.dev/keyward/internal/produce/render"
)

// resolveValues has each value take what it depends on from the snapshot.
func (d *decider) resolveValues() error {
	d.inputs.remoteVersions = d.Ledger.RemoteVersions
	d.inputs.reads = d.Ledger.Reads
	d.inputs.heldSince = d.heldPulls()
	d.resolved = make(map[string]Resolved, len(d.Recipe.Values))
	d.copied = render.Values{}
	for _, v := range d.Recipe.Values {
		resolved, err := v.Resolve(d.inputs)
		if err != nil {
			return err
		}
		d.resolved[v.Name()] = resolved
		if resolved.Content != nil {
			d.copied[v.Name()] = resolved.Content
		}
	}
	if d.inputs.isIncomplete() {
		return errIncomplete
	}
	return nil
}

// takeComposition fills the draft of a recipe that has a Composer.
func (d *decider) takeComposition() error {
	if d.Recipe.Composer == nil {
		return nil
	}
	answer := d.snapshot.Answers.Composed
	if answer == nil {
		return d.inputs.ask(Compose{})
	}
	for _, source := range answer.Value.Sources {
		d.inputs.addSource(source)
	}
	composition, err := answer.Value.Composition, answer.Err
	d.WakeAt(d.Now.Add(composition.Poll))
	if err == nil && composition.Slow != nil {
		composition, err = awaitRendering[Composition](d.inputs, *composition.Slow)
	}
	if err != nil {
		return err
	}

	recipe := *d.Recipe
	recipe.Type = composition.Type
	recipe.Labels, recipe.Annotations = composition.Labels, composition.Annotations
	d.Recipe = &recipe
	d.Type, d.Data = composition.Type, composition.Data
	d.caveat = composition.Caveat
	if err := recipe.validate(d.snapshot.Trusted); err != nil {
		return err
	}
	return checkKeys(d.Type, d.Data)
}

// checkForCycle refuses a Secret that would be made from itself.
func (d *decider) checkForCycle() error {
	if len(d.inputs.sources) == 0 {
		return nil
	}
	answer := d.snapshot.Answers.Cycle
	if answer == nil {
		return d.inputs.ask(CheckCycle{d.inputs.sources})
	}
	return answer.Err
}
