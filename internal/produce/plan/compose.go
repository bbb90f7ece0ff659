package plan

import (
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/render"
)

// compose brings the ledger up to date, and sets the Secret's type and data.
func (d *Draft) compose() error {
	if err := d.followHints(); err != nil {
		return err
	}
	d.detectOlderLedger()
	d.recallAnswers()
	if edits := d.Recipe.Policy.Edits; edits != nil {
		return edits.Compose(d)
	}
	return firstError(
		d.checkAdoptedType,
		d.takePulledValues,
		d.recoverMissingValues,
		d.recallEndedOverlaps,
		d.forgetSpentCredentials,
		d.tendLeases,
		d.tendAccounts,
		d.ChangeValues,
		d.rememberBundles,
		d.forgetAccounts,
		d.countTakenValues,
		d.recordReads,
		d.releaseLeases,
		d.addIssuedKeys,
		d.Render,
		d.checkAdoptedKeys,
		d.recordStageProgress,
	)
}

func (d *Draft) checkAdoptedType() error {
	if d.Ownership == Adopting && d.Secret.Type != d.Recipe.Type {
		return problem.Stall(problem.AdoptionFailed, "%s has type %s, not %s; give the template that type", d.Secret.Ref, d.Secret.Type, d.Recipe.Type)
	}
	return nil
}

// checkAdoptedKeys refuses an adoption that would change any content.
func (d *Draft) checkAdoptedKeys() error {
	if d.Ownership != Adopting {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(d.Data)) {
		if existing, present := d.Secret.Data[key]; present && !existing.Equal(d.Data[key]) {
			return problem.Stall(problem.AdoptionFailed, "adopting %s would change its key %s, so it is left as it is; make the template match that key, or remove the key", d.Secret.Ref, key)
		}
	}
	return nil
}

// Render sets Type and Data from the template and the values as they now are.
func (d *Draft) Render() error {
	salts := render.Salts{Key: d.Ledger.Key, Known: d.Ledger.Salted}
	if d.Secret != nil {
		salts.Published = d.Secret.Data
	}
	result, err := d.inputs.render(d.template(), d.templateValues(), salts)
	if err != nil {
		return d.explainRenderError(err)
	}
	if len(result.warnings) > 0 {
		d.Warn(problem.Doubtful, "%s", problem.List(result.warnings, 3))
	}
	d.Type, d.Data = d.Recipe.Type, result.data
	d.Ledger.Salted = result.salted
	return checkKeys(d.Type, d.Data)
}

// explainRenderError blames a value whose kind has changed in the spec, if there is one.
func (d *Draft) explainRenderError(err error) error {
	if d.awaitsIssuedParts() {
		return d.failure
	}
	for _, v := range d.Recipe.Generated() {
		if entry := d.Ledger.Entries[v.Name()]; entry != nil && !hasParts(entry.Current.Parts, v.Parts()) {
			return problem.Stall(problem.ChangePending, "value %s is still of its former kind, which the template cannot use; rotate it", v.Name())
		}
	}
	return err
}

func (d *Draft) template() render.Template {
	if d.expandedTemplate != nil {
		return d.expandedTemplate
	}
	return d.Recipe.Template
}

// templateValues returns the copied values, and the generated ones that the ledger has.
func (d *Draft) templateValues() render.Values {
	values := render.Values{}
	maps.Copy(values, d.copied)
	for _, v := range d.Recipe.Generated() {
		entry := d.Ledger.Entries[v.Name()]
		if entry == nil {
			continue
		}
		values[v.Name()] = d.partsForTemplate(v, versionInUse(v, entry).Parts)
		if d.isInOverlap(v, entry) {
			values[render.Previous(v.Name())] = d.partsForTemplate(v, entry.History[0].Parts)
			d.WakeAt(overlapEnd(v, entry))
		}
	}
	return values
}
