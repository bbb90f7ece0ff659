package externalsecret

import (
	"fmt"
	"maps"
	"slices"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/keys"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/dialect/externalsecrets/templates"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

// These bound the keys of all entries together, before a template chooses among them.
const (
	maxKeys      = 20_000
	maxKeysBytes = 8 << 20
)

// layout turns the values of an ExternalSecret's entries into keys, and renders its template over those.
type layout struct {
	entries  []parsedEntry
	template *templates.Template
	creation api.CreationPolicy
	deletion api.DeletionPolicy
}

type parsedEntry struct {
	entry
	rewrites keys.Rewrites
}

func (s *syncer) Layout(inputs *plan.Inputs) (plan.Layout, error) {
	if refusal := s.entries.unavailable; refusal != nil {
		return nil, refusal
	}
	spec, objects := s.object.Spec.Target.Template, map[kube.Ref]*kube.Object{}
	for _, ref := range templates.Sources(spec, s.object.Namespace) {
		object, err := inputs.OptionalSource(ref)
		if err != nil {
			return nil, err
		}
		objects[ref] = object
	}
	l, err := s.layoutOf(spec, objects)
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (s *syncer) layoutOf(spec *api.Template, objects map[kube.Ref]*kube.Object) (*layout, error) {
	template, err := templates.Parse(spec, s.object.Namespace, objects)
	if err != nil {
		return nil, err
	}
	l := &layout{template: template, creation: creationPolicyOf(s.object), deletion: deletionPolicyOf(s.object)}
	for _, e := range s.entries.all {
		rewrites, err := keys.ParseRewrites(e.rewrite)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.field, err)
		}
		l.entries = append(l.entries, parsedEntry{e, rewrites})
	}
	return l, nil
}

func (l *layout) Fingerprint() string {
	parts := []any{l.template.Fingerprint()}
	for _, e := range l.entries {
		parts = append(parts, e.value, e.key, e.rewrite, e.strategies)
	}
	return digestOf(parts...)
}

// keysOf returns the keys that an entry makes of its value's parts.
func (e parsedEntry) keysOf(parts sensitive.Data) (sensitive.Data, []string, error) {
	if !e.isData {
		return keys.Shape(parts, e.rewrites, e.strategies)
	}
	content, err := keys.Decode(parts[value.Whole], e.strategies)
	return sensitive.Data{e.key: content}, nil, err
}

// allKeys puts each entry's keys over those of the entries before it.
func (l *layout) allKeys(values render.Values) (all sensitive.Data, warnings []string, _ error) {
	all = sensitive.Data{}
	size := 0
	for _, e := range l.entries {
		parts, isThere := values[e.value]
		if !isThere {
			continue
		}
		data, doubts, err := e.keysOf(parts)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", e.field, err)
		}
		size += data.Size()
		if len(all)+len(data) > maxKeys || size > maxKeysBytes {
			return nil, nil, problem.Stall(problem.TooLarge, "with %s, the entries give more than %d keys or %d MiB; read fewer or smaller values", e.field, maxKeys, maxKeysBytes>>20)
		}
		if hidden := replacedKeys(all, data); len(hidden) > 0 {
			doubts = append(doubts, "it replaces what an earlier entry gave for "+problem.List(hidden, 5))
		}
		if e.quotesBytes && providers.HasLostBytes(parts) {
			doubts = append(doubts, "the secret has a key that is not UTF-8 text, which is damaged in JSON; read it with a property, or with extract")
		}
		for _, doubt := range doubts {
			warnings = append(warnings, e.field+": "+doubt)
		}
		maps.Copy(all, data)
	}
	return all, warnings, nil
}

func replacedKeys(earlier, later sensitive.Data) (replaced []string) {
	for _, key := range slices.Sorted(maps.Keys(later)) {
		if before, isThere := earlier[key]; isThere && !before.Equal(later[key]) {
			replaced = append(replaced, key)
		}
	}
	return replaced
}

func (l *layout) Render(effort render.Effort, values render.Values, salts *render.Salts) (plan.Rendered, error) {
	all, warnings, err := l.allKeys(values)
	switch {
	case err != nil:
		return plan.Rendered{}, err
	case l.creation == api.CreateNone:
		return plan.Rendered{}, nil
	case len(all) > 0 || l.deletion == api.DeletionMerge:
		output, err := l.template.Render(effort, all, salts)
		return plan.Rendered{Data: output.Data, Labels: output.Labels, Annotations: output.Annotations, Warnings: append(warnings, output.Warnings...)}, err
	case l.deletion == api.DeletionRetain:
		return plan.Rendered{Vacancy: ledger.LeftAsItWas, Warnings: warnings}, nil
	case l.creation != api.CreateOwner:
		return plan.Rendered{}, invalid("no key was found, and deletionPolicy Delete deletes a Secret only under creationPolicy Owner; choose another for one of them")
	}
	return plan.Rendered{Vacancy: ledger.Removed, Warnings: warnings}, nil
}

// keysOfParts returns the part of its generator that each of an entry's keys holds.
func (e parsedEntry) keysOfParts() map[string]string {
	named := sensitive.Data{}
	for _, part := range e.parts {
		named[part] = sensitive.FromString(part)
	}
	// A rewrite that looks at the values fails here, and those are then not read back.
	shaped, _, _ := e.keysOf(named)
	parts := map[string]string{}
	for key, part := range shaped {
		parts[key] = string(part.Reveal())
	}
	return parts
}

func (l *layout) ReadBack(effort render.Effort, data sensitive.Data, known render.Values, wanted []string) (render.Values, error) {
	knownKeys, _, err := l.allKeys(known)
	if err != nil {
		knownKeys = sensitive.Data{} // The refresh reports this. The template may not need those keys.
	}
	// The template can be matched only if each key that it uses is either known or sought.
	var sought []string
	for _, e := range l.entries {
		switch _, isKnown := known[e.value]; {
		case isKnown:
		case e.isData:
			sought = append(sought, e.key)
		default:
			sought = slices.AppendSeq(sought, maps.Keys(e.keysOfParts()))
		}
	}
	slices.Sort(sought)
	for _, key := range sought {
		delete(knownKeys, key)
	}
	found, err := l.template.ReadBack(effort, data, knownKeys, slices.Compact(sought))
	if err != nil {
		return nil, err
	}

	values := render.Values{}
	for _, e := range l.entries {
		if !slices.Contains(wanted, e.value) {
			continue
		}
		values[e.value] = sensitive.Data{}
		for key, part := range e.keysOfParts() {
			if content, isFound := found[key]; isFound {
				values[e.value][part] = content
			}
		}
	}
	return values, nil
}
