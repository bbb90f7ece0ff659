package plan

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

// wasPublished reports whether a value has been in use, and so must not be made anew.
func (d *Draft) wasPublished(name string) bool {
	if d.Recipe.Sync != nil {
		// With no record, the ledger has been lost, and only the owner can tell.
		wasLost := !d.sync.hasRecord && d.Recipe.Past.HadSecret && !d.Recipe.Unpublished
		return wasLost || slices.Contains(d.sync.record.Values, name)
	}
	return d.wasPublishedAs(name) || d.wasPublishedAs(d.formerNameOf(name))
}

func (d *Draft) wasPublishedAs(name string) bool {
	isInMark := d.Mark != nil && slices.Contains(d.Mark.Values, name)
	return isInMark || slices.Contains(d.Recipe.Past.Published, name)
}

// recoverMissingValues takes from the Secret each value that the ledger should have and does not.
func (d *Draft) recoverMissingValues() error {
	if d.Secret == nil {
		return nil
	}
	ledgerWasBehind := d.LedgerIsBehind()
	sought := slices.DeleteFunc(d.Recipe.Generated(), func(v *Generated) bool { return !d.needsRecovery(v) })
	missing, err := d.RecoverValues(d.Secret.Data, sought)
	if err != nil {
		return err
	}
	for _, v := range missing {
		if d.Ownership != Adopting {
			// An older version must not be taken for the one in use.
			delete(d.Ledger.Entries, v.Name())
		} else if err := d.checkUnusedInAdopted(v); err != nil {
			return err
		}
	}
	if ledgerWasBehind {
		d.Ledger.Edition = d.Mark.Edition // The Secret's content stays as it is, so its mark does too.
	}
	if d.Ownership == Ours && len(missing) < len(sought) {
		d.Announce(event.Warning("LedgerRebuilt", "Rebuilt %s from the values in %s", ledger.Ref(d.Recipe.Owner), d.Secret.Ref))
	}
	return nil
}

func (d *Draft) needsRecovery(v *Generated) bool {
	if d.Ledger.Entries[v.Name()] != nil {
		return d.LedgerIsBehind() && d.wasPublished(v.Name())
	}
	return d.Ownership == Adopting || d.wasPublished(v.Name())
}

// checkUnusedInAdopted refuses to generate a value that the adopted Secret already has in a form that we cannot read.
func (d *Draft) checkUnusedInAdopted(v *Generated) error {
	for _, key := range slices.Sorted(maps.Keys(d.Secret.Data)) {
		if text, templated := d.Recipe.Template[key]; templated && text.Uses(v.Name()) {
			return problem.Stall(problem.AdoptionFailed, "value %s cannot be read from key %s of %s, which is left as it is; make the template match that key, or remove the key",
				v.Name(), key, d.Secret.Ref)
		}
	}
	return nil
}

// RecoverValues works the sought values out of a Secret's data, and puts them in the ledger. It returns those that it could not work out.
func (d *Draft) RecoverValues(data sensitive.Data, sought []*Generated) (missing []*Generated, err error) {
	if len(sought) == 0 || d.templateHasChanged() {
		return sought, nil
	}
	found, err := d.searchData(data, sought)
	if err != nil {
		return nil, err
	}
	bundles := bundlesIn(found)
	revisions := recoveryRevisions{seen: d.Ledger.Revision(), next: d.nextRevision()}
	ledgerWasBehind := d.LedgerIsBehind()
	var withoutFormer []*Generated
	for _, v := range sought {
		parts := storableParts(v, found[v.Name()])
		former := storableParts(v, found[render.Previous(v.Name())])
		if former.Equal(parts) {
			former = nil // Outside an overlap, a template gets the current version for the former one.
		}
		if d.hasVersions(v, d.Ledger.Entries[v.Name()], parts, former) {
			continue
		}
		if d.missedPurge {
			d.Ledger.Forget(v.Name(), ledger.WasPurged)
		}
		if parts == nil {
			missing = append(missing, v)
			continue
		}
		d.putRecovered(v, revisions, parts, former)
		if former == nil && ledgerWasBehind {
			withoutFormer = append(withoutFormer, v)
		}
	}
	d.recoverBundles(sought, bundles)
	return missing, d.recoverOverlaps(data, withoutFormer)
}

// hasVersions reports whether entry has the Secret's revision, and would publish what the Secret shows: parts, and during an overlap former too.
func (d *Draft) hasVersions(v *Generated, entry *ledger.Entry, parts, former sensitive.Data) bool {
	if entry == nil || parts == nil || !entry.Current.Parts.Equal(parts) || d.revisionInSecret(v.Name()) > entry.Current.Revision {
		return false
	}
	return former == nil || d.isInOverlap(v, entry) && entry.History[0].Parts.Equal(former)
}

// searchData returns the parts of the sought values, and of their former versions, that data shows.
func (d *Draft) searchData(data sensitive.Data, sought []*Generated) (render.Values, error) {
	known := d.templateValues()
	current, withFormer := map[string][]string{}, map[string][]string{}
	for _, v := range sought {
		parts := v.Parts()
		if v.isCertificate() {
			parts = append(parts, value.PartBundle)
		}
		current[v.Name()] = parts
		withFormer[v.Name()] = parts
		if v.KeepPrevious > 0 {
			withFormer[render.Previous(v.Name())] = parts
		}
		delete(known, render.Previous(v.Name()))
	}
	found, err := d.inputs.recover(d.Recipe.Template, data, known, withFormer)
	if err != nil || len(withFormer) == len(current) {
		return found, err
	}
	// We cannot tell whether the Secret is in an overlap, and a template may differ by that.
	foundAlone, err := d.inputs.recover(d.Recipe.Template, data, known, current)
	for name, parts := range foundAlone {
		if found[name] == nil {
			found[name] = parts
		}
	}
	return found, err
}

// recoveryRevisions has the last revision that the ledger had seen before a recovery, and the first that nobody has used.
type recoveryRevisions struct{ seen, next int64 }

// putRecovered puts a value that was read out of the Secret in the ledger. former
// is the version that the Secret has beside it, or nil.
func (d *Draft) putRecovered(v *Generated, revisions recoveryRevisions, parts, former sensitive.Data) {
	version := ledger.Version{Revision: revisions.next, Since: d.Now, Parameters: d.recoveredParameters(v), Parts: parts, Origin: d.originInSecret(v)}
	entry := d.Ledger.Entries[v.Name()]
	firstFreeRevision := int64(1)
	if entry != nil {
		firstFreeRevision = entry.Current.Revision + 1
	}
	if published := d.revisionInSecret(v.Name()); published >= firstFreeRevision {
		// The value has not changed, so it keeps the revision under which it was published.
		version.Revision = published
	}

	isFormerInLedger := entry != nil && entry.Current.Parts.Equal(former) && version.Revision <= revisions.seen+1
	if former != nil && !isFormerInLedger {
		previous := version
		previous.Revision = max(version.Revision-1, firstFreeRevision)
		previous.Parts = former
		d.putAfterSeen(v, previous, revisions.seen)
		version.Revision = previous.Revision + 1
		revisions.seen = previous.Revision
	}
	if former != nil {
		// Nothing shows when the overlap began, and to end it early would lock out clients. So it starts again.
		version.OverlapFrom = d.Now
	}
	d.putAfterSeen(v, version, revisions.seen)
}

// putAfterSeen makes version current. If there are revisions between seen and it, the ledger notes that it has missed them.
func (d *Draft) putAfterSeen(v *Generated, version ledger.Version, seen int64) {
	if entry := d.Ledger.Entries[v.Name()]; entry != nil && version.Revision > seen+1 {
		entry.Current.KnownUntil = seen
	}
	d.Ledger.Put(v.Name(), version)
}

// recoveredParameters takes a recovered value to fit the spec, unless the Secret says otherwise.
func (d *Draft) recoveredParameters(v *Generated) string {
	if annotated, ok := v.Generator.(AnnotatedParameters); ok {
		return cmp.Or(annotated.ParametersIn(d.Secret.Annotations), v.Parameters())
	}
	return v.Parameters()
}

// templateHasChanged reports whether another template made the Secret. The recipe's might still match it, and give a wrong value.
func (d *Draft) templateHasChanged() bool {
	return d.Mark != nil && d.Mark.Shape != "" && d.Mark.Shape != d.shortFingerprint()
}

// shortFingerprint is public, in the mark. It is too short to confirm a guess at what a template says.
func (d *Draft) shortFingerprint() string { return d.Recipe.Template.Fingerprint()[:4] }

// storableParts returns the parts of v that a ledger keeps, or nil if found is not enough to have them all.
func storableParts(v *Generated, found sensitive.Data) sensitive.Data {
	if hasParts(found, v.Parts()) {
		delete(found, value.PartBundle)
		return found
	}
	if completer, ok := v.Generator.(value.Completer); ok {
		return completer.Complete(found)
	}
	return nil
}

func (d *Draft) lostValue(name string) *problem.Problem {
	ledgerRef := ledger.Ref(d.Recipe.Owner)
	switch {
	case d.templateHasChanged():
		return problem.Stall(problem.ValueLost, "value %s is not in the ledger, and %s was made by another template; put that template back, restore %s from a backup, or get a new value with: %s",
			name, d.Secret.Ref, ledgerRef, d.rotateCommandFor(name))
	case d.Secret != nil:
		return problem.Stall(problem.ValueLost, "value %s is not in the ledger and cannot be read back from %s, which is left as it is; restore %s from a backup, or get a new value with: %s",
			name, d.Secret.Ref, ledgerRef, d.rotateCommandFor(name))
	}
	return problem.Stall(problem.ValueLost, "value %s cannot be recovered: %s and its ledger %s are both gone; restore either from a backup, or get a new value with: %s",
		name, d.Recipe.Ref(), ledgerRef.Name, d.rotateCommandFor(name))
}
