package produce

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/event"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/ledger"
	"keyward.dev/keyward/internal/owned"
	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/render"
	"keyward.dev/keyward/internal/sensitive"
)

// tenure says whose the Secret is.
type tenure int

const (
	absent tenure = iota
	ours
	// adopted is someone else's until this pass has published.
	adopted
	// foreign is someone else's, and stays so.
	foreign
)

// draft works out the next ledger and Secret from what was read. It does no I/O.
type draft struct {
	recipe *Recipe
	now    time.Time
	// output is the Secret, or nil, and mark is this owner's on it, or nil.
	output  *kube.Object
	mark    *owned.Mark
	tenure  tenure
	inputs  render.Values
	sources []kube.Ref

	// book starts as the ledger that was read, or an empty one.
	book *ledger.Ledger

	secretType corev1.SecretType
	data       sensitive.Data
	caveat     *problem.Problem
	// fresh says that this draft has made a new value.
	fresh bool
	// news is true once book has been stored.
	news []event.Notice
}

func (d *draft) addSource(ref kube.Ref) {
	if !slices.Contains(d.sources, ref) {
		d.sources = append(d.sources, ref)
	}
}

// compose brings book up to date, and sets the Secret's type and data.
func (d *draft) compose() error {
	if d.recipe.Policy.AcceptEdits {
		return d.composeVerbatim()
	}
	if d.tenure == adopted && d.output.Type != d.recipe.Type {
		return problem.Stall(problem.AdoptionFailed, "%s has type %s, not %s; give the template that type", d.output.Ref, d.output.Type, d.recipe.Type)
	}
	if err := d.recoverValues(); err != nil {
		return err
	}
	if err := d.generateValues(); err != nil {
		return err
	}
	return d.renderData()
}

// published reports whether a value has been in use, and so must not be made anew.
func (d *draft) published(name string) bool {
	return slices.Contains(d.recipe.Past.Published, name) || d.mark != nil && slices.Contains(d.mark.Values, name)
}

// ledgerIsBehind reports whether the ledger is an older one than the Secret came from.
func (d *draft) ledgerIsBehind() bool {
	return d.mark != nil && d.mark.Ledger == d.book.ID && d.mark.Revision > d.book.Revision
}

// recoverValues takes from the Secret each value that the ledger should have and does not.
func (d *draft) recoverValues() error {
	if d.output == nil {
		return nil
	}
	behind := d.ledgerIsBehind()
	sought := slices.DeleteFunc(d.recipe.generated(), func(v Value) bool {
		return d.tenure != adopted && !(d.published(v.Name) && (behind || d.book.Entries[v.Name] == nil))
	})
	if len(sought) == 0 {
		return nil
	}
	missing := d.takeValues(d.output.Data, sought)
	for _, name := range missing {
		if d.tenure != adopted {
			return problem.Stall(problem.ValueLost, "value %s is not in the ledger and cannot be read back from %s, which is left as it is; restore %s from a backup%s",
				name, d.output.Ref, ledger.Ref(d.recipe.Owner), d.orRotate())
		}
		for _, key := range slices.Sorted(maps.Keys(d.output.Data)) {
			if text, ours := d.recipe.Template[key]; ours && text.Uses(name) {
				return problem.Stall(problem.AdoptionFailed, "value %s cannot be read from key %s of %s, which is left as it is; make the template match that key, or remove the key",
					name, key, d.output.Ref)
			}
		}
	}
	if d.tenure == ours {
		// The Secret is as it was, so its mark is too.
		if d.mark != nil && d.mark.Ledger == d.book.ID {
			d.book.Revision = d.mark.Revision
		}
		d.news = append(d.news, event.Warning("LedgerRebuilt", "Rebuilt %s from the values in %s", ledger.Ref(d.recipe.Owner), d.output.Ref))
	}
	return nil
}

// takeValues puts in the ledger those of sought that can be worked out of data,
// and returns the names of the others.
func (d *draft) takeValues(data sensitive.Data, sought []Value) (missing []string) {
	wanted := map[string][]string{}
	for _, v := range sought {
		wanted[v.Name] = v.Generator.Parts()
	}
	found := d.recipe.Template.Recover(data, d.values(), wanted)
	for _, v := range sought {
		parts, entry := found[v.Name], d.book.Entries[v.Name]
		switch {
		case len(parts) < len(wanted[v.Name]):
			missing = append(missing, v.Name)
		case entry == nil || !entry.Current.Parts.Equal(parts):
			d.book.Put(v.Name, parts, v.Generator.Parameters(), d.now)
		}
	}
	return missing
}

// generateValues makes the values that the ledger lacks.
func (d *draft) generateValues() error {
	var made, lost []string
	for _, v := range d.recipe.generated() {
		if d.book.Entries[v.Name] != nil {
			continue
		}
		if !d.published(v.Name) {
			made = append(made, v.Name)
		} else if lost = append(lost, v.Name); !d.recipe.Policy.RegenerateLost {
			return problem.Stall(problem.ValueLost, "value %s cannot be recovered: %s and its ledger %s are both gone; restore either from a backup%s",
				v.Name, d.recipe.Ref(), ledger.Ref(d.recipe.Owner).Name, d.orRotate())
		}
		parts, err := v.Generator.Generate()
		if err != nil {
			return fmt.Errorf("generating value %s: %w", v.Name, err)
		}
		d.book.Put(v.Name, parts, v.Generator.Parameters(), d.now)
		d.fresh = true
	}
	if len(made) > 0 {
		d.news = append(d.news, event.Normal("Generated", "Generated %s", strings.Join(made, ", ")))
	}
	if len(lost) > 0 {
		d.news = append(d.news, event.Warning("Regenerated", "Generated a new %s, as the Secret and its ledger were both gone", strings.Join(lost, ", ")))
	}

	inSpec := sets.New[string]()
	for _, v := range d.recipe.generated() {
		inSpec.Insert(v.Name)
	}
	d.book.Retire(inSpec, d.now)
	return nil
}

func (d *draft) orRotate() string {
	return ", or re-create " + d.recipe.Kind + " " + d.recipe.Name + " to get a new one"
}

// values returns the inputs, and the generated values that the ledger has.
func (d *draft) values() render.Values {
	values := render.Values{}
	maps.Copy(values, d.inputs)
	for _, v := range d.recipe.generated() {
		if entry := d.book.Entries[v.Name]; entry != nil {
			values[v.Name] = entry.Current.Parts
		}
	}
	return values
}

func (d *draft) renderData() error {
	salts := &render.Salts{Key: d.book.Key, Known: d.book.Salted}
	if d.output != nil {
		salts.Published = d.output.Data
	}
	data, err := d.recipe.Template.Render(d.values(), salts)
	if err != nil {
		return err
	}
	if missing := kube.MissingKeys(d.recipe.Type, func(key string) bool { _, ok := data[key]; return ok }); len(missing) > 0 {
		return problem.Stall(problem.InvalidSpec, "a Secret of type %s needs the key %s; add it to the template, or choose another type",
			d.recipe.Type, strings.Join(slices.Sorted(maps.Keys(missing)), " and "))
	}
	d.secretType, d.data, d.book.Salted = d.recipe.Type, data, salts.Used
	return nil
}

// states describes the generated values, and notes any whose parameters are not in effect.
func (d *draft) states() []ValueState {
	var states []ValueState
	var pending []string
	for _, v := range d.recipe.generated() {
		state := ValueState{Name: v.Name}
		if entry := d.book.Entries[v.Name]; entry != nil {
			state.Revision, state.Since = entry.Current.Revision, entry.Current.Since
			state.ChangePending = entry.Current.Parameters != v.Generator.Parameters()
		}
		if states = append(states, state); state.ChangePending {
			pending = append(pending, v.Name)
		}
	}
	if len(pending) > 0 && d.caveat == nil {
		d.caveat = problem.Stall(problem.ChangePending, "the parameters of %s have changed; the value is kept, and they take effect at its next rotation", strings.Join(pending, ", "))
	}
	return states
}
