package produce

import (
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/internal/store"
)

// followHome keeps a value the same as its home. Nothing is published that the
// home has not agreed to, so clusters that race never show different values.
func (d *draft) followHome(v Value, entry *ledger.Entry) error {
	reading := d.needs[v.Name].reading
	trouble := reading.Problem
	switch {
	case reading.Pending:
		return d.awaitHome(entry)
	case reading.Absent:
		if err := d.offerToHome(v, entry); err != nil {
			return err
		}
		return d.awaitHome(entry)
	case trouble == nil:
		parts := partsIn(v, reading.Version)
		if parts != nil && (entry == nil || !entry.Current.Parts.Equal(parts)) {
			d.put(v, parts, v.Generator.Parameters())
			d.news = append(d.news, event.Normal("Followed", "Took %s from its home, version %s of %s", v.Name, reading.Version.ID, v.Pull.Remote))
		}
		if parts != nil {
			d.noteRemoteVersion(v)
			return nil
		}
		trouble = problem.Stall(problem.InvalidSource, "%s does not hold a value of this kind", v.Pull.Remote)
	}
	if entry == nil {
		return problem.Wait(trouble.Reason, "value %s: %v", v.Name, trouble)
	}
	d.stale(v, trouble)
	return nil
}

func (d *draft) awaitHome(entry *ledger.Entry) error {
	if entry == nil {
		return errUnanswered
	}
	d.undecided = true
	return nil
}

func (d *draft) offerToHome(v Value, entry *ledger.Entry) error {
	var parts sensitive.Data
	switch {
	case entry != nil:
		parts = entry.Current.Parts
	case d.published(v.Name) && (d.output != nil || !d.recipe.Policy.RegenerateLost):
		return problem.Stall(problem.ValueLost, "value %s is neither in its ledger nor at its home, %s; restore either, or put a new value at its home", v.Name, v.Pull.Remote)
	default:
		env, err := d.envOf(v)
		if err == nil {
			parts, err = v.Generator.Generate(env)
		}
		if err != nil {
			return err
		}
	}
	candidate := store.Payload{Bytes: parts[value.Whole]}
	if _, whole := parts[value.Whole]; !whole {
		candidate = store.ObjectOf(parts)
	}
	d.offer(v.Pull.Remote, candidate)
	return nil
}

// partsIn reads a value out of what its home holds, or returns nil.
func partsIn(v Value, version store.Version) sensitive.Data {
	if slices.Equal(v.Generator.Parts(), []string{value.Whole}) {
		if version.Payload.Bytes.Len() == 0 || version.Payload.Object && version.Fields.Len() == 0 && isObject(version) {
			return nil
		}
		return value.Of(version.Payload.Bytes)
	}
	properties, _ := version.Properties() // none is not enough either
	maps.DeleteFunc(properties, func(name string, _ sensitive.Value) bool { return !slices.Contains(v.Generator.Parts(), name) })
	return stored(v, properties)
}

func isObject(version store.Version) bool {
	_, err := version.Properties()
	return err == nil
}
