package plan

import (
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

// This file keeps every root in use trusted when a ledger has been lost or set back.

// bundlesIn returns the bundles among values that were read out of a Secret, by name.
func bundlesIn(found render.Values) map[string]sensitive.Value {
	bundles := map[string]sensitive.Value{}
	for name, parts := range found {
		if bundle, isShown := parts[value.PartBundle]; isShown {
			bundles[name] = bundle
		}
	}
	return bundles
}

// recoverBundles has the values that were just read out of the Secret go on publishing the bundles that it had.
func (d *Draft) recoverBundles(sought []*Generated, bundles map[string]sensitive.Value) {
	for _, v := range sought {
		entry := d.Ledger.Entries[v.Name()]
		if entry == nil || !v.isCertificate() || v.isRenewedOnRequest() {
			continue
		}
		bundle, isShown := d.shownBundleOf(v, bundles)
		switch {
		case v.IssuerSecret != nil && isShown && d.resolved[v.Name()].issuer == nil:
			// The CA cannot be read or has withdrawn its consent, so the Secret has the only copy.
			entry.Current.Parts = maps.Clone(entry.Current.Parts)
			entry.Current.Parts[value.PartBundle] = bundle
		case v.Stages != nil && isShown && rootOf(entry.Current) != nil:
			d.recoverStage(v, entry, bundle)
		case entry.Current.Staging.Stage == ledger.Publishing:
			entry.Current.Staging.Stage = ledger.Reissuing // The Secret has this version, so it signs.
		}
	}
}

// shownBundleOf also looks at the certificates under v, since they have the same bundle.
func (d *Draft) shownBundleOf(v *Generated, bundles map[string]sensitive.Value) (bundle sensitive.Value, isShown bool) {
	for _, other := range d.Recipe.Generated() {
		if bundle, isShown = bundles[other.Name()]; isShown && d.topOf(other) == v {
			return bundle, true
		}
	}
	return sensitive.Value{}, false
}

// recoverStage has the root whose key the Secret has go on signing. Any other root of the bundle stays until nothing depends on it.
func (d *Draft) recoverStage(v *Generated, entry *ledger.Entry, bundle sensitive.Value) {
	current := &entry.Current
	others := otherRoots(bundle, rootOf(*current))
	switch {
	case len(others) > 0 && current.Staging.Stage == ledger.Reissuing:
		// The ledger is at the same stage as the Secret.
	case len(others) > 0:
		current.Staging = ledger.Staging{Stage: ledger.Reissuing, Since: ledger.Stamp(d.Now), FormerRoots: others, Recovered: true}
		current.RolledOut = time.Time{}
		d.Announce(event.Warning("LedgerRebuilt", "The ledger had lost the stage of %s. The root that now signs is kept, and the others are dropped once they are unused. "+
			"If that is still the old root, ask again with: %s", v.Name(), d.RotateCommand()))
	case len(entry.History) > 0 && current.Staging.Stage != ledger.Done:
		current.Staging = ledger.Staging{Stage: ledger.Done, Since: ledger.Stamp(d.Now)}
		current.RolledOut = ledger.Stamp(d.Now)
	}
}

var stagesInOrder = []ledger.Stage{ledger.Publishing, ledger.Reissuing, ledger.Done}

// catchUpWithShownStage is for a ledger that has been set back to an earlier stage of the same revision. Clients may
// have dropped the old root since, so that must not sign again.
func (d *Draft) catchUpWithShownStage(v *Generated, entry *ledger.Entry) {
	current, past := &entry.Current, d.Recipe.Past
	if !isBetweenRoots(v, entry) || current.Staging.Recovered || past.Revisions[v.Name()] != current.Revision {
		return
	}
	for slices.Index(stagesInOrder, current.Staging.Stage) < slices.Index(stagesInOrder, past.Stages[v.Name()]) {
		d.beginNextStage(v, current)
	}
}
