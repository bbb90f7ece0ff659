package plan

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
)

// An older ledger can lack an overlap that is running, or have one that has ended. The Secret and its mark show which is so.

// recoverOverlaps is for recovered values whose former versions cannot be read out of data, which may have only a
// public key or a hash of them. An overlap starts again if the template reproduces more keys of data with it than without.
func (d *Draft) recoverOverlaps(data sensitive.Data, recovered []*Generated) error {
	candidates := slices.DeleteFunc(slices.Clone(recovered), func(v *Generated) bool {
		return v.KeepPrevious == 0 || v.isAccount() || len(d.Ledger.Entries[v.Name()].History) == 0
	})
	if len(candidates) == 0 {
		return nil
	}
	// One key can have several former values. So all overlaps are tried together, and each is then left out in turn.
	for _, v := range candidates {
		d.Ledger.Entries[v.Name()].Current.OverlapFrom = ledger.Stamp(d.Now)
	}
	most, err := d.countRenderedKeys(data)
	if err != nil {
		return err
	}
	for _, v := range candidates {
		current := &d.Ledger.Entries[v.Name()].Current
		current.OverlapFrom = time.Time{}
		without, err := d.countRenderedKeys(data)
		if err != nil {
			return err
		}
		if without < most {
			current.OverlapFrom = ledger.Stamp(d.Now)
		}
		most = max(most, without)
	}
	return nil
}

// countRenderedKeys counts the keys of data to which the draft would give the same content.
// A template that fails gives none, and its fault is reported when the Secret is rendered.
func (d *Draft) countRenderedKeys(data sensitive.Data) (count int, _ error) {
	salts := render.Salts{Key: d.Ledger.Key, Known: d.Ledger.Salted, Published: data}
	// The clone keeps an overlap that is only being tried from asking for a wake-up.
	result, err := d.inputs.render(d.template(), d.clone().templateValues(), salts)
	if errors.Is(err, ErrRendering) {
		return 0, err
	}
	for key, content := range result.data {
		if content.Equal(data[key]) {
			count++
		}
	}
	return count, nil
}

// recallEndedOverlaps ends each overlap that has ended since the ledger was saved, so that a retired value is not published again.
func (d *Draft) recallEndedOverlaps() error {
	if !d.secretIsCurrent() {
		return nil
	}
	for _, name := range d.Mark.EndedEarly {
		if entry := d.Ledger.Entries[name]; entry != nil {
			entry.Current.OverlapFrom = time.Time{}
			entry.Current.RolledOut = cmp.Or(entry.Current.RolledOut, ledger.Stamp(d.Now))
			entry.Current.EndedEarly = true
		}
	}
	return nil
}
