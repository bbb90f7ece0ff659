package produce

import (
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
)

// composeVerbatim is compose where edits are accepted. What the Secret holds is
// recorded as it is, and the template is rendered only when it or a value changes.
func (d *draft) composeVerbatim() error {
	if found, edited := d.handMade(); edited {
		d.accept(found)
	}
	if err := d.advance(); err != nil {
		return err
	}
	verbatim := d.book.Verbatim
	if d.tenure == foreign {
		if d.lacksValue(d.output.Data) {
			d.note(problem.ChangePending, "%s was made by someone else and holds an empty value; delete it to have it made again", d.output.Ref)
		}
		return nil
	}
	if verbatim == nil || d.fresh || verbatim.Shape != d.recipe.shape() && !verbatim.Opaque {
		if err := d.renderData(); err != nil {
			return err
		}
		next := &ledger.Verbatim{Data: d.data, Type: d.secretType, Shape: d.recipe.shape(), Templated: slices.Sorted(maps.Keys(d.data))}
		if verbatim != nil {
			next.Foreign = verbatim.Foreign
			for key, content := range verbatim.Data {
				if _, rendered := d.data[key]; !rendered && !slices.Contains(verbatim.Templated, key) {
					d.data[key] = content
				}
			}
		}
		d.book.Verbatim = next
		d.book.Edition++
		return nil
	}

	d.secretType, d.data = verbatim.Type, verbatim.Data
	switch ref := d.recipe.Ref(); {
	case d.lacksValue(d.data):
		d.note(problem.ChangePending, "%s holds an empty value, which is kept until its next rotation", ref)
	case verbatim.Shape != d.recipe.shape():
		d.note(problem.ChangePending, "the value cannot be told apart in %s, so the template takes effect at its next rotation", ref)
	case verbatim.Type != d.recipe.Type || !hasParts(verbatim.Data, slices.Collect(maps.Keys(d.recipe.Template))):
		d.note(problem.ChangePending, "%s has another type or other keys than the template, which takes effect at its next edit or rotation", ref)
	}
	return nil
}

// handMade returns the Secret's data if someone other than us has set it.
func (d *draft) handMade() (data sensitive.Data, edited bool) {
	verbatim := d.book.Verbatim
	switch {
	case d.output == nil:
		return nil, false
	case d.mark == nil && verbatim == nil:
		return d.output.Data, d.tenure != foreign || !d.lacksValue(d.output.Data)
	case d.mark == nil && d.tenure == foreign && !d.lacksValue(d.output.Data):
		return d.output.Data, !verbatim.Data.Equal(d.output.Data) || verbatim.Type != d.output.Type
	case d.mark == nil:
	case verbatim == nil || d.ledgerIsBehind():
		data = maps.Clone(d.output.Data)
		maps.DeleteFunc(data, func(key string, _ sensitive.Value) bool { return !slices.Contains(d.mark.Keys, key) })
		return data, len(data) > 0
	case d.mark.Ledger != d.book.ID || d.mark.Edition < d.book.Edition:
		return nil, false // it is we who have yet to write
	}
	// A key that was removed or emptied is damage, not a value.
	data = maps.Clone(verbatim.Data)
	for key := range data {
		if found := d.output.Data[key]; found.Len() > 0 {
			data[key] = found
		}
	}
	return data, !data.Equal(verbatim.Data)
}

func (d *draft) accept(data sensitive.Data) {
	before, edition := d.book.Verbatim, d.book.Edition
	next := &ledger.Verbatim{
		Data: data, Type: d.output.Type, Shape: d.recipe.shape(), Templated: slices.Sorted(maps.Keys(d.recipe.Template)),
		Foreign: d.tenure == foreign || d.output.Controller() == nil && !d.wiped,
		Opaque:  len(d.takeValues(data, d.recipe.generated())) > 0,
	}
	d.book.Verbatim = next

	// The Secret has this already. A new edition would make a second edit, before
	// the mark has caught up, look like a write that we still owe.
	if d.book.Edition = edition; d.mark != nil && d.mark.Ledger == d.book.ID {
		d.book.Edition = d.mark.Edition
	}
	if before != nil {
		next.Shape, next.Templated = before.Shape, before.Templated
		d.news = append(d.news, event.Normal("ValueAccepted", "%s was changed by someone else; its new value is kept", d.output.Ref))
	}
}

// lacksValue reports whether a key that should hold the value is empty.
func (d *draft) lacksValue(data sensitive.Data) bool {
	for key, text := range d.recipe.Template {
		content, present := data[key]
		if present && content.Len() == 0 && slices.ContainsFunc(d.recipe.generated(), func(v Value) bool { return text.Uses(v.Name) }) {
			return true
		}
	}
	return false
}

// opaque reports whether the Secret holds something other than the ledger's values.
func (d *draft) opaque() bool { return d.book.Verbatim != nil && d.book.Verbatim.Opaque }
