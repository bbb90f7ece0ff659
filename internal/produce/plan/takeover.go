package plan

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
)

// A Secret can be the owner's while the ledger has no record of it: another controller has served it,
// or the ledger was lost. Its content is then kept as it is found, and generated values are read back from that.

// takeOver makes the Secret's content the record's, if the Secret is the better witness of the two.
func (d *decider) takeOver() {
	if d.Ownership != Ours || !d.secretIsNewerThanRecord() {
		return
	}
	claim, previous := d.sync.claim, d.previous
	values, wasServed := d.valuesInSecret(), d.wasServedMeanwhile()
	if wasServed {
		// A mark that the other controller has left in place does not list what that has added.
		previous.Keys = slices.Concat(previous.Keys, claim.Wrote.Keys)
		values = d.generatedNames()
	}
	record := ledger.Synced{
		Secret: d.Secret.Name, Unverified: !claim.Intact || len(previous.Keys) == 0,
		Values: values, Sources: d.allSources(), Refreshes: d.Recipe.Refreshes,
	}
	if data := only(d.Secret.Data, previous.Keys); len(data) > 0 {
		record.Content = &ledger.Content{
			Type: d.Secret.Type, Data: data,
			Labels:      only(d.Secret.Labels, previous.Labels),
			Annotations: only(d.Secret.Annotations, previous.Annotations),
		}
	}
	hasOnlyMissedContent := d.SecretIsOfLedger() && !d.LedgerIsBehind() && !claim.Intact && !wasServed
	if !hasOnlyMissedContent {
		d.setValuesAside(record.Values)
	}
	if d.SecretIsOfLedger() {
		d.Ledger.Edition = max(d.Ledger.Edition, d.Mark.Edition)
	}
	d.sync.record, d.sync.hasRecord, d.sync.tookOver = record, true, true
}

func (d *decider) secretIsNewerThanRecord() bool {
	switch {
	case !d.sync.hasRecord:
		return d.Mark != nil || d.sync.claim.Served || d.inherited != nil
	case d.isRenamed():
		return false
	case d.SecretIsOfLedger() && (d.LedgerIsBehind() || d.Mark.PulledChanges > d.storedChanges):
		return true
	}
	return d.wasServedMeanwhile()
}

// wasServedMeanwhile reports whether the other controller has changed the Secret while no process of ours ran.
// Repairing it would bring back values that have since been replaced.
func (d *decider) wasServedMeanwhile() bool {
	claim, content := d.sync.claim, d.sync.record.Content
	awaitsLastChange := d.SecretIsBehind() || d.SecretIsOfLedger() && d.Mark.PulledChanges < d.storedChanges
	if !claim.Unedited || content == nil || awaitsLastChange || d.isLeftImmutable() || d.snapshot.Memory.LastPublished != nil {
		return false
	}
	return d.hasRewrittenKey() || d.hasLostKey() || d.hasUnrecordedValue()
}

// hasRewrittenKey reports whether the other controller has written a key otherwise than the record has it.
func (d *decider) hasRewrittenKey() bool {
	return slices.ContainsFunc(d.sync.claim.Wrote.Keys, func(key string) bool {
		kept, isKept := d.sync.record.Content.Data[key]
		switch {
		case d.isRivalsKey(key):
			return false
		case isKept:
			return !kept.Equal(d.Secret.Data[key])
		}
		// While our mark is there, a key that it does not list may be a stranger's.
		return d.Mark == nil
	})
}

// hasLostKey is false for a shared Secret, which a rival may have made again with only its own keys.
func (d *decider) hasLostKey() bool {
	kept := d.sync.record.Content.Data
	isShared := len(d.snapshot.Rivals) > 0
	return !isShared && len(d.sync.claim.Wrote.Keys) > 0 && len(only(d.Secret.Data, slices.Collect(maps.Keys(kept)))) < len(kept)
}

// hasUnrecordedValue reports whether the present spec has been synced, and has a generated value that no sync of ours has made.
func (d *decider) hasUnrecordedValue() bool {
	isSynced := d.sync.claim.Intact && d.Recipe.Sync.Follows > FollowNothing
	return isSynced && slices.ContainsFunc(d.generatedNames(), func(name string) bool { return !slices.Contains(d.sync.record.Values, name) })
}

// valuesInSecret names the generated values that are in use, and so must not be made anew.
func (d *decider) valuesInSecret() []string {
	switch {
	case d.Mark != nil:
		return d.Mark.Values
	case d.inherited != nil && len(d.inherited.Values) == 0:
		return nil
	}
	return d.generatedNames()
}

// setValuesAside takes out the entries that may be older than the Secret's values. Those that are read back get their history again.
func (d *decider) setValuesAside(names []string) {
	d.setAside = map[string]*ledger.Entry{}
	for _, name := range names {
		if entry := d.Ledger.Entries[name]; entry != nil && !d.missedPurge {
			d.setAside[name] = entry
		}
		delete(d.Ledger.Entries, name)
	}
}

func only[M ~map[string]V, V any](entries M, names []string) M {
	chosen := M{}
	for _, name := range names {
		if entry, present := entries[name]; present {
			chosen[name] = entry
		}
	}
	return chosen
}

// carryValuesOver gives a value that is new in the spec the entry of one that it continues. One edit can
// leave several that could continue each other, so those that have the same place in the content are paired first.
func (d *Draft) carryValuesOver() {
	inSpec := d.generatedNames()
	carry := func(fits func(name, former string) bool) {
		for _, name := range d.newValues() {
			i := slices.IndexFunc(d.sync.record.Values, func(former string) bool {
				return !slices.Contains(inSpec, former) && d.Recipe.Sync.Syncer.Continues(name, former) && fits(name, former)
			})
			if i >= 0 {
				d.renameValue(i, name)
			}
		}
	}
	inPlace := sync.OnceValue(d.contentInPlaceOfNewValues)
	carry(func(name, former string) bool {
		entry := d.Ledger.Entries[former]
		return entry != nil && entry.Current.Parts.Equal(inPlace()[name])
	})
	carry(func(string, string) bool { return true })
}

// newValues names the generated values that neither the ledger nor the content has. A token is not among them.
func (d *Draft) newValues() (names []string) {
	for _, v := range d.Recipe.Generated() {
		if !v.isToken() && d.Ledger.Entries[v.Name()] == nil && !slices.Contains(d.sync.record.Values, v.Name()) {
			names = append(names, v.Name())
		}
	}
	return names
}

// contentInPlaceOfNewValues returns what the content has where the layout would put them, as far as that is quick to tell.
func (d *Draft) contentInPlaceOfNewValues() render.Values {
	layout, content := d.sync.layout, d.sync.record.Content
	if layout == nil || content == nil {
		return nil
	}
	found, err := layout.ReadBack(render.Quick(), content.Data, d.layoutValues(), d.newValues())
	if err != nil {
		return nil
	}
	return found
}

// renameValue gives the record's value at that index, and its entry, another name.
func (d *Draft) renameValue(index int, name string) {
	record := &d.sync.record
	if entry := d.Ledger.Entries[record.Values[index]]; entry != nil {
		d.Ledger.Entries[name] = entry
		delete(d.Ledger.Entries, record.Values[index])
	}
	record.Values = slices.Clone(record.Values)
	record.Values[index] = name
}

// unreadValues names the values that are in use, and that only the content has. A token is not among them, since a new one will do.
func (d *Draft) unreadValues() (names []string) {
	for _, v := range d.Recipe.Generated() {
		if d.isUnread(v) {
			names = append(names, v.Name())
		}
	}
	return names
}

func (d *Draft) isUnread(v *Generated) bool {
	return !v.isToken() && d.Ledger.Entries[v.Name()] == nil && slices.Contains(d.sync.record.Values, v.Name())
}

// readValuesBack tries first with what is at hand, and then once with the remote values. It does so at
// once and not when they are needed, because an edited layout no longer tells where they are.
func (d *decider) readValuesBack() error {
	record := &d.sync.record
	if d.sync.layout == nil || record.Content == nil || record.Searched || record.Shape != d.shape() {
		return nil
	}
	if err := d.searchContent(); err != nil || len(d.unreadValues()) == 0 {
		return err
	}
	if d.lacksFetchedValue() {
		if err := d.try((*Draft).fetch); err != nil {
			return d.awaitSearch(err)
		}
		if err := d.searchContent(); err != nil {
			return err
		}
	}
	d.sync.record.Searched = true
	return nil
}

// awaitSearch lets a store that is away hold up nothing but the search. The read is repeated until it succeeds.
func (d *Draft) awaitSearch(cause error) error {
	if problem.Is(cause, problem.Progressing) {
		return cause
	}
	d.sync.outcome.AwaitsStore = true
	return nil
}

func (d *decider) searchContent() error {
	wanted := d.unreadValues()
	if len(wanted) == 0 {
		return nil
	}
	layout, data, known := d.sync.layout, d.sync.record.Content.Data, d.layoutValues()
	work := func(effort render.Effort) (render.Values, error) { return layout.ReadBack(effort, data, known, wanted) }
	found, err := quicklyOrInBackground(d.inputs, work, func() queue.Computation {
		key := render.Template{}.RecoveryID(data, known, map[string][]string{d.shape(): wanted})
		return queue.Computation{Key: key, Size: data.Size() + known.Size()}
	})
	if err != nil {
		return err
	}
	seen := d.Ledger.Revision()
	for _, former := range d.setAside {
		seen = max(seen, former.Current.Revision)
	}
	revisions := recoveryRevisions{seen: seen, next: max(seen+1, d.nextRevision())}
	for _, v := range d.Recipe.Generated() {
		if parts := storableParts(v, maps.Clone(found[v.Name()])); parts != nil && d.isUnread(v) {
			d.putReadBack(v, revisions, parts)
		}
	}
	return nil
}

func (d *decider) putReadBack(v *Generated, revisions recoveryRevisions, parts sensitive.Data) {
	if former := d.setAside[v.Name()]; former != nil {
		d.Ledger.Entries[v.Name()] = former
		if d.hasVersions(v, former, parts, nil) {
			return
		}
	}
	d.putRecovered(v, revisions, parts, nil)
}

// keepsOpaqueContent reports whether a sync has found nothing that would change content whose values cannot be read back.
func (d *Draft) keepsOpaqueContent(before ledger.Synced) bool {
	if len(d.unreadValues()) == 0 || before.Unverified || before.Shape != d.shape() || d.isRenamed() || d.ValuesChanged {
		return false
	}
	return maps.EqualFunc(before.Read, d.sync.record.Read, sensitive.Data.Equal)
}

func (d *Draft) cannotReadBack(names []string) *problem.Problem {
	return problem.Stall(problem.ValueLost, "the generated value %s cannot be read back from %s, so its content is kept and cannot be rendered again; undo the change, or get a new value with: %s",
		strings.Join(names, ", "), d.Recipe.Ref().Beside(d.Recipe.Ref().Kind, d.sync.record.Secret), d.RotateCommand())
}

// inheritedMark returns the mark of an owner of the same kind that has gone, or nil.
func (d *decider) inheritedMark() *owned.Mark {
	mark := owned.Produced.Read(&d.Secret.Meta)
	if mark == nil || mark.Owner.API != d.Recipe.API || mark.Owner == d.Recipe.Owner || d.snapshot.OtherOwner != nil {
		return nil
	}
	return mark
}
