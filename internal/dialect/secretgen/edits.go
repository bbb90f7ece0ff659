package secretgen

import (
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
)

// acceptEdits is the plan.EditPolicy of the generators. secretgen-controller never touches a Secret
// that exists, so people set values by hand and expect them to stay. The ledger therefore records
// the Secret's data verbatim, and the template is rendered only when it or a value changes.
type acceptEdits struct{}

func (acceptEdits) HadOwnSecret(record *ledger.Ledger) bool {
	return record.Verbatim != nil && !record.Verbatim.Foreign
}

func (acceptEdits) Compose(d *plan.Draft) error {
	if data, edited := editedData(d); edited {
		if err := accept(d, data); err != nil {
			return err
		}
	}
	if err := d.ChangeValues(); err != nil {
		return err
	}
	switch {
	case d.Ownership == plan.Foreign:
		if hasEmptyValue(d.Recipe, d.Secret.Data) {
			d.Warn(problem.ChangePending, "%s was made by someone else and holds an empty value; delete it to have it made again", d.Secret.Ref)
		}
	case needsRendering(d):
		return renderVerbatim(d)
	default:
		keepVerbatim(d)
	}
	return nil
}

// shapeOf identifies a recipe's type and template. Ledgers store it.
func shapeOf(recipe *plan.Recipe) string {
	return string(recipe.Type) + " " + recipe.Template.Fingerprint()
}

func needsRendering(d *plan.Draft) bool {
	verbatim := d.Ledger.Verbatim
	if verbatim == nil || d.ValuesChanged {
		return true
	}
	// A new template cannot be applied to a value that could not be worked out of the Secret.
	return verbatim.Shape != shapeOf(d.Recipe) && !verbatim.Opaque
}

// renderVerbatim renders the template, and keeps beside the result the recorded keys that no template gave.
func renderVerbatim(d *plan.Draft) error {
	if err := d.Render(); err != nil {
		return err
	}
	next := &ledger.Verbatim{Data: maps.Clone(d.Data), Type: d.Type, Shape: shapeOf(d.Recipe), Templated: slices.Sorted(maps.Keys(d.Data))}
	if former := d.Ledger.Verbatim; former != nil {
		next.Foreign = former.Foreign
		for key, content := range former.Data {
			if _, rendered := d.Data[key]; !rendered && !slices.Contains(former.Templated, key) {
				next.Data[key] = content
			}
		}
	}
	d.Data = next.Data
	d.Ledger.Verbatim = next
	d.Ledger.Edition++
	return nil
}

// keepVerbatim publishes what is recorded, and says where that differs from the spec.
func keepVerbatim(d *plan.Draft) {
	recipe, verbatim := d.Recipe, d.Ledger.Verbatim
	d.Type, d.Data = verbatim.Type, verbatim.Data
	switch {
	case hasEmptyValue(recipe, verbatim.Data):
		d.Warn(problem.ChangePending, "%s holds an empty value, which is kept until its next rotation", recipe.Ref())
	case verbatim.Shape != shapeOf(recipe):
		d.Warn(problem.ChangePending, "the value cannot be told apart in %s, so the template takes effect at its next rotation", recipe.Ref())
	case verbatim.Type != recipe.Type || lacksTemplatedKey(recipe, verbatim.Data):
		d.Warn(problem.ChangePending, "%s has another type or other keys than the template, which takes effect at its next edit or rotation", recipe.Ref())
	}
}

// editedData returns the data to record, if someone other than us has set it.
func editedData(d *plan.Draft) (data sensitive.Data, edited bool) {
	secret, verbatim := d.Secret, d.Ledger.Verbatim
	if secret == nil {
		return nil, false
	}
	if d.Mark == nil {
		isUsableForeign := d.Ownership == plan.Foreign && !hasEmptyValue(d.Recipe, secret.Data)
		switch {
		case verbatim == nil:
			return secret.Data, isUsableForeign || d.Ownership != plan.Foreign
		case isUsableForeign:
			return secret.Data, !verbatim.Data.Equal(secret.Data) || verbatim.Type != secret.Type
		}
		return withEdits(verbatim.Data, secret.Data)
	}
	switch {
	case verbatim == nil || d.LedgerIsBehind():
		data = maps.Clone(secret.Data)
		maps.DeleteFunc(data, func(key string, _ sensitive.Value) bool { return !slices.Contains(d.Mark.Keys, key) })
		return data, len(data) > 0
	case !d.SecretIsOfLedger() || d.SecretIsBehind():
		return nil, false // The difference is a write that we have yet to make.
	}
	return withEdits(verbatim.Data, secret.Data)
}

// withEdits returns the recorded keys with the content that was found. A key that was removed or emptied is damage, and no edit.
func withEdits(recorded, found sensitive.Data) (data sensitive.Data, edited bool) {
	data = maps.Clone(recorded)
	for key := range data {
		if found[key].Len() > 0 {
			data[key] = found[key]
		}
	}
	return data, !data.Equal(recorded)
}

// accept records data that someone else has set, and the value in it if that can be worked out.
func accept(d *plan.Draft, data sensitive.Data) error {
	former := d.Ledger.Verbatim
	// The Secret has this data already, so the edition stays. With a new one, a second
	// edit before the mark has caught up would look like a write that we have yet to make.
	edition := d.Ledger.Edition
	if d.SecretIsOfLedger() {
		edition = d.Mark.Edition
	}
	wasOrphaned := d.Secret.Controller() == nil && !d.MetadataWiped
	unrecovered, err := d.RecoverValues(data, d.Recipe.Generated())
	if err != nil {
		return err
	}
	next := &ledger.Verbatim{
		Data: data, Type: d.Secret.Type, Shape: shapeOf(d.Recipe), Templated: slices.Sorted(maps.Keys(d.Recipe.Template)),
		Foreign: d.Ownership == plan.Foreign || wasOrphaned,
		Opaque:  len(unrecovered) > 0,
	}
	if former != nil {
		next.Shape, next.Templated = former.Shape, former.Templated
		d.Announce(event.Normal("ValueAccepted", "%s was changed by someone else; its new value is kept", d.Secret.Ref))
	}
	d.Ledger.Verbatim = next
	d.Ledger.Edition = edition
	return nil
}

// hasEmptyValue reports whether a key that should hold the value is there and empty.
func hasEmptyValue(recipe *plan.Recipe, data sensitive.Data) bool {
	for key, text := range recipe.Template {
		content, present := data[key]
		holdsValue := slices.ContainsFunc(recipe.Values, func(v plan.Value) bool { return text.Uses(v.Name()) })
		if present && content.Len() == 0 && holdsValue {
			return true
		}
	}
	return false
}

func lacksTemplatedKey(recipe *plan.Recipe, data sensitive.Data) bool {
	for key := range recipe.Template {
		if _, present := data[key]; !present {
			return true
		}
	}
	return false
}
