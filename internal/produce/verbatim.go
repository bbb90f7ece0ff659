package produce

import (
	"maps"
	"slices"

	"keyward.dev/keyward/internal/event"
	"keyward.dev/keyward/internal/ledger"
	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/sensitive"
)

// composeVerbatim is compose where edits are accepted. What the Secret holds is
// recorded as it is, and the template is rendered only when it or a value changes.
func (d *draft) composeVerbatim() error {
	if found, edited := d.handMade(); edited {
		d.accept(found)
	}
	verbatim := d.book.Verbatim
	if verbatim == nil || verbatim.Shape != d.recipe.shape() && !verbatim.Opaque && d.tenure != foreign {
		if err := d.generateValues(); err != nil {
			return err
		}
		if err := d.renderData(); err != nil {
			return err
		}
		d.book.Verbatim = &ledger.Verbatim{Data: d.data, Type: d.secretType, Shape: d.recipe.shape()}
		d.book.Revision++
		return nil
	}

	d.secretType, d.data = verbatim.Type, verbatim.Data
	switch ref := d.recipe.Ref(); {
	case d.tenure == foreign:
	case d.hasEmptyValue():
		d.caveat = problem.Stall(problem.ChangePending, "%s holds an empty value, which is kept until its next rotation", ref)
	case verbatim.Shape != d.recipe.shape():
		d.caveat = problem.Stall(problem.ChangePending, "the value cannot be told apart in %s, so the template takes effect at its next rotation", ref)
	case verbatim.Type != d.recipe.Type || !slices.Equal(slices.Sorted(maps.Keys(verbatim.Data)), slices.Sorted(maps.Keys(d.recipe.Template))):
		d.caveat = problem.Stall(problem.ChangePending, "%s has another type or other keys than the template, which takes effect at its next edit or rotation", ref)
	}
	return nil
}

// handMade returns the Secret's data if someone other than us has set it.
func (d *draft) handMade() (data sensitive.Data, edited bool) {
	verbatim := d.book.Verbatim
	switch {
	case d.output == nil:
		return nil, false
	case d.mark == nil:
		return d.output.Data, verbatim == nil || !verbatim.Data.Equal(d.output.Data) || verbatim.Type != d.output.Type
	case verbatim == nil || d.ledgerIsBehind():
		data = maps.Clone(d.output.Data)
		maps.DeleteFunc(data, func(key string, _ sensitive.Value) bool { return !slices.Contains(d.mark.Keys, key) })
		return data, len(data) > 0
	case d.mark.Ledger != d.book.ID || d.mark.Revision < d.book.Revision:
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
	before, revision := d.book.Verbatim, d.book.Revision
	next := &ledger.Verbatim{Data: data, Type: d.output.Type, Shape: d.recipe.shape()}
	next.Opaque = len(d.takeValues(data, d.recipe.generated())) > 0
	d.book.Verbatim = next

	// The Secret has this already. A new revision would make a second edit, before
	// the mark has caught up, look like a write that we still owe.
	if d.book.Revision = revision; d.mark != nil && d.mark.Ledger == d.book.ID {
		d.book.Revision = d.mark.Revision
	}
	if before != nil {
		next.Shape = before.Shape
		d.news = append(d.news, event.Normal("ValueAccepted", "%s was changed by someone else; its new value is kept", d.output.Ref))
	}
}

func (d *draft) hasEmptyValue() bool {
	for key, text := range d.recipe.Template {
		content, present := d.data[key]
		if present && content.Len() == 0 && slices.ContainsFunc(d.recipe.generated(), func(v Value) bool { return text.Uses(v.Name) }) {
			return true
		}
	}
	return false
}
