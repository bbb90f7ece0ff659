package find

import (
	"fmt"
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/ledger"
)

// entry is one way in which a ledger has the value.
type entry struct {
	kind entryKind
	// value is empty if the ledger does not say which value it is.
	value    string
	revision int64
	state    State
	// isInUse is set for a former version that is still published or accepted beside the current one.
	isInUse bool
}

type entryKind int

const (
	generated entryKind = iota
	// retired is a generated value that has left the spec.
	retired
	// pulled comes from a store.
	pulled
	// rendered is content of the Secret, or a hash, which the ledger keeps so that it can repair that.
	rendered
)

// searchLedger searches the values one by one, so that it can say which revision has it.
func (f *finder) searchLedger(o *object, data sensitive.Data) {
	content, err := ledger.Decode(data)
	if err != nil {
		o.isDamaged = true
		f.searchData(o, "data", data)
		return
	}
	search := func(path string, e entry, parts sensitive.Data) {
		field := Field{Path: path, Value: e.value, Revision: e.revision, State: e.state}
		for _, part := range slices.Sorted(maps.Keys(parts)) {
			if f.searchField(o, field, parts[part].Reveal()) {
				o.entries = append(o.entries, e)
				return
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(content.Entries)) {
		versions := content.Entries[name].Versions()
		for i, version := range versions {
			e := entry{kind: generated, value: name, revision: version.Revision, state: Former}
			switch {
			case !content.Entries[name].Retired.IsZero():
				e.kind = retired
			case i == 0 && !content.IsOpaque():
				e.state = Current
			case i == 1:
				e.isInUse = !versions[0].OverlapFrom.IsZero() || versions[0].Staging.IsUnderWay()
			}
			search(fmt.Sprintf("%s, revision %d", name, version.Revision), e, version.Parts)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(content.Accounts)) {
		account := content.Accounts[name]
		search(name+", next login", entry{kind: generated, value: name, state: Current}, single(account.Next.Password))
		for _, login := range append([]ledger.Login{account.Former}, account.Retiring...) {
			search(name+", login that may still work", entry{kind: generated, value: name, state: Former, isInUse: true}, single(login.Password))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(content.Leases)) {
		lease := content.Leases[id]
		search(lease.Value+", lease", entry{kind: rendered, value: lease.Value}, single(lease.Handle))
	}
	search("a value from a store", entry{kind: pulled, state: Current}, content.Pulled)
	if synced := content.Synced; synced != nil {
		for _, name := range slices.Sorted(maps.Keys(synced.Read)) {
			search("a value from a store", entry{kind: pulled, state: Current}, synced.Read[name])
		}
		if synced.Content != nil {
			search("the Secret's content", entry{kind: rendered}, synced.Content.Data)
		}
	}
	if content.Verbatim != nil {
		search("the Secret's content", entry{kind: rendered}, content.Verbatim.Data)
	}
	search("a template's result", entry{kind: rendered}, content.Salted)
	// The index has the reasons of requests, into which someone may have pasted the value.
	f.searchField(o, Field{Path: "data[index.json]"}, data["index.json"].Reveal())
}

func single(value sensitive.Value) sensitive.Data { return sensitive.Data{"": value} }
