package produce

import (
	"cmp"
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

// published reports whether a value has been in use, and so must not be made anew.
func (d *draft) published(name string) bool {
	return slices.Contains(d.recipe.Past.Published, name) || d.mark != nil && slices.Contains(d.mark.Values, name)
}

// ledgerIsBehind reports whether the ledger is an older one than the Secret came from.
func (d *draft) ledgerIsBehind() bool {
	return d.mark != nil && d.mark.Ledger == d.book.ID && d.mark.Edition > d.book.Edition
}

// recoverValues takes from the Secret each value that the ledger should have and does not.
func (d *draft) recoverValues() error {
	if d.output == nil {
		return nil
	}
	behind := d.ledgerIsBehind()
	sought := slices.DeleteFunc(d.recipe.generated(), func(v Value) bool {
		if d.book.Entries[v.Name] != nil {
			return !behind || !d.published(v.Name)
		}
		return d.tenure != adopted && !d.published(v.Name)
	})
	missing := d.takeValues(d.output.Data, sought)
	for _, v := range missing {
		if d.tenure != adopted {
			// An older version must not pass for the one in use.
			delete(d.book.Entries, v.Name)
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(d.output.Data)) {
			if text, ours := d.recipe.Template[key]; ours && text.Uses(v.Name) {
				return problem.Stall(problem.AdoptionFailed, "value %s cannot be read from key %s of %s, which is left as it is; make the template match that key, or remove the key",
					v.Name, key, d.output.Ref)
			}
		}
	}
	if behind {
		d.book.Edition = d.mark.Edition // the Secret is as it was, so its mark is too
	}
	if d.tenure == ours && len(missing) < len(sought) {
		d.news = append(d.news, event.Warning("LedgerRebuilt", "Rebuilt %s from the values in %s", ledger.Ref(d.recipe.Owner), d.output.Ref))
	}
	return nil
}

// takeValues puts in the ledger those of sought that can be worked out of data,
// and returns the others.
func (d *draft) takeValues(data sensitive.Data, sought []Value) (missing []Value) {
	if len(sought) == 0 || d.reshaped() {
		return sought
	}
	wanted := map[string][]string{}
	for _, v := range sought {
		if wanted[v.Name] = v.Generator.Parts(); v.isCertificate() {
			wanted[v.Name] = append(wanted[v.Name], value.PartBundle)
		}
	}
	// The Secret may or may not be in an overlap, and a template can differ by that.
	known, overlapping := d.values(), maps.Clone(wanted)
	for _, v := range sought {
		if delete(known, render.Previous(v.Name)); v.KeepPrevious > 0 {
			overlapping[render.Previous(v.Name)] = wanted[v.Name]
		}
	}
	found := d.recipe.Template.Recover(data, known, overlapping)
	if len(overlapping) > len(wanted) {
		for name, parts := range d.recipe.Template.Recover(data, known, wanted) {
			if found[name] == nil {
				found[name] = parts
			}
		}
	}

	revision := d.nextRevision()
	for _, v := range sought {
		parts := stored(v, found[v.Name])
		entry := d.book.Entries[v.Name]
		if entry != nil && parts != nil && entry.Current.Parts.Equal(parts) {
			continue
		}
		if d.missedPurge {
			delete(d.book.Entries, v.Name)
		}
		if parts == nil {
			missing = append(missing, v)
			continue
		}
		d.putRecovered(v, revision, parts, stored(v, found[render.Previous(v.Name)]))
	}
	return missing
}

// putRecovered puts a value that was read out of the Secret in the ledger. former
// is the version that the Secret has beside it, or nil.
func (d *draft) putRecovered(v Value, revision int64, parts, former sensitive.Data) {
	version := ledger.Version{Revision: revision, Since: d.now, Parameters: cmp.Or(d.output.Annotations[v.ParametersAnnotation], v.Generator.Parameters())}
	if d.book.Entries[v.Name] == nil {
		// The value has not changed, so it keeps the revision that its owner shows.
		version.Revision = cmp.Or(d.recipe.Past.Revisions[v.Name], revision)
		if former != nil && !former.Equal(parts) {
			version.Revision, version.Parts = max(version.Revision-1, 1), former
			d.book.Put(v.Name, version)
			version.Revision, version.OverlapFrom = version.Revision+1, d.now
		}
	}
	version.Parts = parts
	d.book.Put(v.Name, version)
}

// reshaped reports whether the Secret was made by another template than the
// recipe's. That might still fit it, and give a wrong value.
func (d *draft) reshaped() bool {
	return d.mark != nil && d.mark.Shape != "" && d.mark.Shape != d.shapeCheck()
}

// shapeCheck is too short to confirm a guess at what a template says.
func (d *draft) shapeCheck() string { return d.recipe.Template.Fingerprint()[:4] }

// stored returns the parts of v that a ledger keeps, or nil if found is not enough for them.
func stored(v Value, found sensitive.Data) sensitive.Data {
	if hasParts(found, v.Generator.Parts()) {
		delete(found, value.PartBundle)
		return found
	}
	if completer, ok := v.Generator.(value.Completer); ok {
		return completer.Complete(found)
	}
	return nil
}

func (d *draft) lost(name string) *problem.Problem {
	if d.reshaped() {
		return problem.Stall(problem.ValueLost, "value %s is not in the ledger, and %s was made by another template; put that template back, restore %s from a backup, or get a new value with: %s",
			name, d.output.Ref, ledger.Ref(d.recipe.Owner), d.howToRotate())
	}
	if d.output != nil {
		return problem.Stall(problem.ValueLost, "value %s is not in the ledger and cannot be read back from %s, which is left as it is; restore %s from a backup, or get a new value with: %s",
			name, d.output.Ref, ledger.Ref(d.recipe.Owner), d.howToRotate())
	}
	return problem.Stall(problem.ValueLost, "value %s cannot be recovered: %s and its ledger %s are both gone; restore either from a backup, or get a new value with: %s",
		name, d.recipe.Ref(), ledger.Ref(d.recipe.Owner).Name, d.howToRotate())
}
