package plan

import (
	"bytes"
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/value"
)

// An edit of the spec can replace a value that is in use, although nobody asked for a rotation. This file notices
// that. It compares the draft with what the Secret was last given, so a restart before the write loses no warning.

// ValueReplaced is the reason of the Events that tell of such an edit.
const ValueReplaced = "ValueReplaced"

// shortestTelltale is the length from which a value is not found in a key's content by chance.
const shortestTelltale = 8

// replacementNotice has an empty reason if the draft replaces no published value.
func (d *Draft) replacementNotice() event.Notice {
	if d.Recipe.Policy.Edits != nil || d.Recipe.Composer != nil || d.Ownership == Adopting {
		return event.Notice{}
	}
	for _, check := range []func() *event.Notice{d.noticeRename, d.noticeChangedKind, d.noticeRedirectedKey} {
		if notice := check(); notice != nil {
			return *notice
		}
	}
	return event.Notice{}
}

// lastPublishedValues names the generated values that consumers have been given so far.
func (d *Draft) lastPublishedValues() []string {
	switch {
	case d.Mark != nil:
		return d.Mark.Values
	case len(d.Recipe.Past.Published) > 0:
		return d.Recipe.Past.Published
	}
	return d.hints.moved
}

// departedValues names the published values that are no longer generated. One that a hint has renamed has no entry, and is not among them.
func (d *Draft) departedValues() []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(d.lastPublishedValues()))), func(name string) bool {
		entry := d.Ledger.Entries[name]
		return entry == nil || isToken(entry.Current.Parameters) || d.valueNamed(name) != nil
	})
}

// arrivedValues names the generated values that have been published under neither their name nor a former one.
func (d *Draft) arrivedValues() (names []string) {
	published := d.lastPublishedValues()
	for _, v := range d.Recipe.Generated() {
		if !slices.Contains(published, v.Name()) && !slices.Contains(published, v.RenamedFrom) {
			names = append(names, v.Name())
		}
	}
	return names
}

// changedKeys names the keys of ours that the Secret has, and that are to get other content.
func (d *Draft) changedKeys() []string {
	if d.Mark == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.Data)), func(key string) bool {
		present, has := d.Secret.Data[key]
		return !has || !slices.Contains(d.Mark.Keys, key) || present.Equal(d.Data[key])
	})
}

func (d *Draft) keyUses(key, name string) bool {
	text := d.template()[key]
	return text != nil && text.Uses(name)
}

// noticeRename goes by the names alone, so it does not matter what the edit has done to the template.
func (d *Draft) noticeRename() *event.Notice {
	departed, arrived := d.departedValues(), d.arrivedValues()
	if len(departed) == 0 || len(arrived) == 0 {
		return nil
	}
	example := "OLD-NAME"
	if len(departed) == 1 {
		example = departed[0]
	}
	return new(event.Warning(ValueReplaced, "%s left the spec and %s took its place, with another value. The old one is still in the ledger: to get it back, add renamedFrom: %s to the new value, or undo the edit",
		problem.List(departed, mostNamed), problem.List(arrived, mostNamed), example))
}

// noticeChangedKind is for a value that keeps its name and gets another source. One generator in place of another changes nothing until a rotation.
func (d *Draft) noticeChangedKind() *event.Notice {
	changed, departed := d.changedKeys(), d.departedValues()
	for _, v := range d.Recipe.Values {
		name := v.Name()
		if !slices.ContainsFunc(changed, func(key string) bool { return d.keyUses(key, name) }) && !d.dropsKeys() {
			continue
		}
		if slices.Contains(departed, name) {
			return new(event.Warning(ValueReplaced, "Value %s is no longer generated, and its new source has replaced it. The old one is still in the ledger: to get it back, undo the edit", name))
		}
		if revision := d.revisionBeforeIssuer(name); revision != 0 {
			return new(event.Warning(ValueReplaced, "Value %s is now issued by another service, which has replaced it. To get the old one back, undo the edit, and run: keyward rollback %s --value %s --to-revision %d",
				name, d.commandTarget(), name, revision))
		}
	}
	for _, name := range d.arrivedValues() {
		for _, key := range changed {
			if d.replacesCopiedContent(key, name) {
				return new(event.Warning(ValueReplaced, "Key %s now has the generated value %s, in place of content from elsewhere. To get that back, undo the edit", key, name))
			}
		}
	}
	return nil
}

// dropsKeys reports whether a key that was published is to go, as when a value's parts change with its kind.
func (d *Draft) dropsKeys() bool {
	return d.Mark != nil && !hasParts(d.Data, d.Mark.Keys)
}

// revisionBeforeIssuer is the published revision of a generated value whose place an issued one is taking, or else zero.
func (d *Draft) revisionBeforeIssuer(name string) int64 {
	entry := d.Ledger.Entries[name]
	if entry == nil || !isIssued(entry.Current.Parameters) || len(entry.History) == 0 {
		return 0
	}
	former := entry.History[0]
	if isToken(former.Parameters) || former.Revision != d.Recipe.Past.Revisions[name] {
		return 0
	}
	return former.Revision
}

// replacesCopiedContent tells a key that a new value takes over from one to which it is only added.
func (d *Draft) replacesCopiedContent(key, name string) bool {
	entry := d.Ledger.Entries[name]
	if entry == nil || !d.keyUses(key, name) {
		return false
	}
	hadGeneratedValue := slices.ContainsFunc(d.lastPublishedValues(), func(published string) bool { return d.holds(d.Secret.Data[key], published) })
	// A Secret with no ledger records no template, and then no key had a generated value.
	hasSameTemplate := !d.templateHasChanged()
	isWholeKey := entry.Current.Parts[value.Whole].Equal(d.Data[key])
	return hasSameTemplate || isWholeKey && !hadGeneratedValue
}

// noticeRedirectedKey is for a key that the template has turned from one value to another.
func (d *Draft) noticeRedirectedKey() *event.Notice {
	if !d.templateHasChanged() {
		return nil
	}
	for _, key := range d.changedKeys() {
		before, after := d.Secret.Data[key], d.Data[key]
		gainsAValue := slices.ContainsFunc(d.Recipe.Values, func(v Value) bool { return d.holds(after, v.Name()) && !d.holds(before, v.Name()) })
		for _, name := range d.lastPublishedValues() {
			if gainsAValue && d.holds(before, name) && !d.holds(after, name) {
				return new(event.Warning(ValueReplaced, "The template has put another value in key %s, in place of %s. The old one is still in the ledger: to get it back, undo the edit", key, name))
			}
		}
	}
	return nil
}

// holds reports whether content has a part of a value, as it is now, in plain text.
func (d *Draft) holds(content sensitive.Value, name string) bool {
	parts := d.copied[name]
	if entry := d.Ledger.Entries[name]; parts == nil && entry != nil {
		parts = entry.Current.Parts
	}
	for _, part := range parts {
		if part.Len() >= shortestTelltale && bytes.Contains(content.Reveal(), part.Reveal()) {
			return true
		}
	}
	return false
}
