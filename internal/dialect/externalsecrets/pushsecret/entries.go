package pushsecret

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/keys"
)

// This file turns data and dataTo into a list of entries. It does no I/O.

const reverseUnicode push.ConversionStrategy = "ReverseUnicode"

// wish is an entry, with the keys that it takes its value from.
type wish struct {
	push.Data
	keys sensitive.Data
	// storeRef is nil for an entry that goes to every store.
	storeRef *storeChoice
}

// storeChoice is a parsed reference to stores.
type storeChoice struct {
	kind, name string
	// labels is nil if the store is chosen by its name.
	labels labels.Selector
}

func parseStoreChoice(ref push.StoreRef, prefersName bool) (*storeChoice, error) {
	choice := &storeChoice{kind: cmp.Or(ref.Kind, api.SecretStoreKind), name: ref.Name}
	switch {
	case ref.Name == "" && ref.LabelSelector == nil:
		return nil, invalid("it needs a name or a labelSelector")
	case ref.LabelSelector == nil, prefersName && ref.Name != "":
		return choice, nil
	}
	var err error
	choice.labels, err = parseSelector(ref.LabelSelector)
	return choice, err
}

func parseSelector(spec *metav1.LabelSelector) (labels.Selector, error) {
	selector, err := metav1.LabelSelectorAsSelector(spec)
	if err := cmp.Or(pattern.CheckSelectorSize(spec), err); err != nil {
		return nil, invalid("the selector cannot be used: %v", err)
	}
	return selector, nil
}

func (c *storeChoice) matches(ref api.StoreRef, storeLabels map[string]string) bool {
	if c.labels == nil {
		return c.kind == ref.Kind && c.name == ref.Name
	}
	return c.kind == ref.Kind && c.labels.Matches(labels.Set(storeLabels))
}

// mapping is the parsed data and dataTo of a spec.
type mapping struct {
	data     []push.Data
	bulk     []bulkEntry
	steps    pattern.Steps
	warnings []string
}

// bulkEntry is one of dataTo.
type bulkEntry struct {
	push.DataTo
	storeRef *storeChoice
	// match is nil for all keys.
	match    *pattern.Search
	rewrites keys.Rewrites
}

func parseMapping(spec push.Spec, stores []*storeChoice) (*mapping, error) {
	if len(spec.Data)+len(spec.DataTo) > maxEntries {
		return nil, tooLarge("data and dataTo have more than %d entries", maxEntries)
	}
	m := &mapping{data: spec.Data, steps: maxPatternSteps}
	for i, data := range spec.Data {
		if data.Match.RemoteRef.RemoteKey == "" {
			return nil, invalid("data[%d] has no remoteKey; give it one", i)
		}
	}
	for i, dataTo := range spec.DataTo {
		parsed, err := parseBulkEntry(dataTo, stores)
		if err != nil {
			return nil, fmt.Errorf("dataTo[%d]: %w", i, err)
		}
		if dataTo.RemoteKey != "" && len(dataTo.Rewrite) > 0 {
			m.warnings = append(m.warnings, fmt.Sprintf("dataTo[%d] has a remoteKey, so its rewrite is ignored; remove one of them", i))
		}
		m.bulk = append(m.bulk, parsed)
	}
	return m, nil
}

func parseBulkEntry(spec push.DataTo, stores []*storeChoice) (parsed bulkEntry, err error) {
	parsed.DataTo = spec
	if spec.StoreRef != nil {
		if parsed.storeRef, err = parseStoreChoice(*spec.StoreRef, true); err != nil {
			return parsed, fmt.Errorf("storeRef: %w", err)
		}
		mayChooseIt := func(c *storeChoice) bool {
			return c.kind == parsed.storeRef.kind && (c.labels != nil || c.name == parsed.storeRef.name)
		}
		if parsed.storeRef.labels == nil && !slices.ContainsFunc(stores, mayChooseIt) {
			return parsed, invalid("the %s %q is not in secretStoreRefs; add it there", parsed.storeRef.kind, parsed.storeRef.name)
		}
	}
	if spec.Match != nil && spec.Match.RegExp != "" {
		if parsed.match, err = pattern.NewSearch(spec.Match.RegExp); err != nil {
			return parsed, invalid("match.regexp cannot be used: %v", err)
		}
	}
	if slices.ContainsFunc(spec.Rewrite, func(step api.Rewrite) bool { return step.Merge != nil }) {
		return parsed, invalid("a rewrite here can only be a regexp or a transform")
	}
	parsed.rewrites, err = keys.ParseRewrites(spec.Rewrite)
	return parsed, err
}

// wishesOf returns the entries for one source's keys: those of dataTo, and then those of data.
func (m *mapping) wishesOf(data sensitive.Data) (wishes []wish, _ error) {
	converted := map[bool]sensitive.Data{false: data}
	keysFor := func(strategy push.ConversionStrategy) (_ sensitive.Data, err error) {
		reverses := strategy == reverseUnicode
		if converted[reverses] == nil && reverses {
			converted[reverses], err = keys.ReverseUnicode(data)
		}
		return converted[reverses], err
	}
	for i, bulk := range m.bulk {
		available, err := keysFor(bulk.ConversionStrategy)
		var expanded []wish
		if err == nil {
			expanded, err = m.expand(i, available)
		}
		if err != nil {
			return nil, fmt.Errorf("dataTo[%d]: %w", i, err)
		}
		wishes = append(wishes, expanded...)
		if len(wishes) > maxEntries {
			return nil, errTooManyEntries
		}
	}
	for i, entry := range m.data {
		available, err := keysFor(entry.ConversionStrategy)
		if err != nil {
			return nil, fmt.Errorf("data[%d]: %w", i, err)
		}
		wishes = append(wishes, wish{Data: entry, keys: available})
	}
	return wishes, nil
}

var errTooManyEntries = tooLarge("it would push more than %d entries, counting each store and source", maxEntries)

func (m *mapping) expand(index int, available sensitive.Data) (wishes []wish, _ error) {
	bulk := m.bulk[index]
	wishFor := func(secretKey, remoteKey string, from sensitive.Data) wish {
		match := push.Match{SecretKey: secretKey, RemoteRef: push.RemoteRef{RemoteKey: remoteKey}}
		return wish{push.Data{Match: match, Metadata: bulk.Metadata, ConversionStrategy: bulk.ConversionStrategy}, from, bulk.storeRef}
	}
	matched := maps.Clone(available)
	maps.DeleteFunc(matched, func(key string, _ sensitive.Value) bool { return bulk.match != nil && !bulk.match.Match(key, &m.steps) })
	switch {
	case m.steps.RanOut():
		return nil, tooLarge("matching the keys takes too much work")
	case len(matched) == 0:
		m.warnings = append(m.warnings, fmt.Sprintf("dataTo[%d] matches no key of the source; correct it, unless that key is still to come", index))
		return nil, nil
	case bulk.RemoteKey != "":
		return []wish{wishFor("", bulk.RemoteKey, matched)}, nil
	case len(matched) > maxEntries:
		return nil, errTooManyEntries
	}

	// Each key stands in for its own value, so that it can be found again under its new name.
	names := sensitive.Data{}
	for key := range matched {
		if !slices.ContainsFunc(m.data, func(entry push.Data) bool { return entry.Match.SecretKey == key }) {
			names[key] = sensitive.FromString(key)
		}
	}
	renamed, warnings, err := bulk.rewrites.Apply(names)
	switch _, isEmptied := renamed[""]; {
	case err != nil:
		return nil, err
	case len(renamed) < len(names):
		return nil, invalid("%s; give each key a remote key of its own", warnings[len(warnings)-1])
	case isEmptied:
		return nil, invalid("the rewrite leaves nothing of the key %q; correct it", renamed[""].Reveal())
	}
	m.warnings = append(m.warnings, warnings...)
	for _, remoteKey := range slices.Sorted(maps.Keys(renamed)) {
		wishes = append(wishes, wishFor(string(renamed[remoteKey].Reveal()), remoteKey, available))
	}
	return wishes, nil
}
