package plan

import (
	"fmt"
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
)

// followRenames gives each renamed value what the ledger has under its former name.
func (d *Draft) followRenames() error {
	open := slices.DeleteFunc(d.Recipe.Generated(), func(v *Generated) bool { return !d.hasOpenRename(v) })
	// A draft that holds its changes back is checked too, or it would publish a template that was written for the new names.
	if err := d.checkRenames(open); err != nil || d.held.generated {
		return err
	}
	for _, v := range open {
		if err := d.checkMayRename(v); err != nil {
			return err
		}
		d.followRename(v)
	}
	for _, v := range d.Recipe.Generated() {
		d.followUndoneRename(v)
		if hint, _ := d.Ledger.Hint(v.Name(), v.RenamedFrom); hint.Unmatched {
			d.Warn(problem.Doubtful, "%s", unmatchedRename(v))
		}
	}
	return nil
}

// hasOpenRename reports whether a value has a hint that has yet to act.
func (d *Draft) hasOpenRename(v *Generated) bool {
	if v.RenamedFrom == "" {
		return false
	}
	if _, isRecorded := d.Ledger.Hint(v.Name(), v.RenamedFrom); !isRecorded {
		return true
	}
	// The record is of an earlier rename if the value has left the spec since, and the former name has been in use again.
	return !isInUse(d.Ledger.Entries[v.Name()]) && isInUse(d.Ledger.Entries[v.RenamedFrom]) && d.valueNamed(v.RenamedFrom) == nil
}

func (d *Draft) checkRenames(open []*Generated) error {
	takers := map[string]string{}
	for _, v := range open {
		name, from := v.Name(), v.RenamedFrom
		switch {
		case d.Ledger.Entries[from] == nil:
			if meant := d.unclaimedValues(); len(meant) > 0 && d.wouldBeGenerated(v) {
				return problem.Stall(problem.SourceMissing, "value %s has renamedFrom: %s, and the ledger has no such value, but has %s; correct the name, or remove renamedFrom to get a new value",
					name, from, problem.List(meant, mostNamed))
			}
		case d.valueNamed(from) != nil:
			return problem.Stall(problem.InvalidSpec, "value %s has renamedFrom: %s, which is still in the spec; remove one of the two. To swap names or to use one again, make one rename in each edit", name, from)
		case takers[from] != "":
			return problem.Stall(problem.InvalidSpec, "values %s and %s both have renamedFrom: %s; remove it from one", takers[from], name, from)
		}
		takers[from] = name
	}
	return nil
}

// checkMayRename waits for a backup store, which may have a later version under the former name.
// A recovery does not hold up a plain rename, because a ledger that has the former name has been restored.
func (d *Draft) checkMayRename(v *Generated) error {
	isPlain := d.Ledger.Entries[v.Name()] == nil
	if d.Ledger.Entries[v.RenamedFrom] == nil || isPlain && d.inputs.snapshot.Recovering {
		return nil
	}
	return d.checkMayChange(v)
}

// unclaimedValues names the values in the ledger that are neither in the spec nor named by a hint.
func (d *Draft) unclaimedValues() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.Ledger.Entries)), func(name string) bool {
		return isToken(d.Ledger.Entries[name].Current.Parameters) || d.Recipe.claims(name)
	})
}

// claims reports whether a generated value has that name, or says that it had.
func (r *Recipe) claims(name string) bool {
	return slices.ContainsFunc(r.Generated(), func(v *Generated) bool { return v.Name() == name || v.RenamedFrom == name })
}

// wouldBeGenerated is false for a token, because any new one serves as well as the last.
func (d *Draft) wouldBeGenerated(v *Generated) bool {
	return d.Ledger.Entries[v.Name()] == nil && !d.wasPublished(v.Name()) && !v.isToken()
}

func (d *Draft) followRename(v *Generated) {
	name, from := v.Name(), v.RenamedFrom
	hint := ledger.Hint{Value: name, From: from}
	own, former := d.Ledger.Entries[name], d.Ledger.Entries[from]
	switch {
	case former == nil && (v.isToken() || own == nil && d.wasPublished(name)):
		// A lost value is recovered from the Secret, or reported as lost.
	case former == nil:
		d.recordUnmatched(hint, unmatchedRename(v))
		return
	case own == nil:
		d.rename(from, name)
	case isInUse(own) && (v.isToken() || v.Shared != nil):
		// Its issuer or its home has given the current one.
	case !d.isPublishedHere(from) && d.hasChangedSince(name, former):
		d.Announce(event.Warning("HintTooLate", "Kept %s, which has been rotated since it took the place of %s. To go back to that value, give it a new name, with renamedFrom: %s", name, from, from))
	default:
		keptAs := d.replaceWith(name, former, d.nextRevision()-1)
		d.rename(from, name)
		d.Announce(event.Normal("SetAside", "The value that %s had until now stays in the ledger as %s", name, keptAs))
	}
	d.recordHint(hint)
}

// isPublishedHere is false for a value that has left the spec, and for one that a move has only just brought.
func (d *Draft) isPublishedHere(name string) bool {
	return isInUse(d.Ledger.Entries[name]) && d.wasPublishedAs(name)
}

func (d *Draft) rename(from, to string) {
	d.Ledger.Rename(from, to)
	d.Ledger.ForgetHints(func(hint ledger.Hint) bool { return hint.Value == from })
	d.Announce(event.Normal("Renamed", "Renamed %s to %s, keeping its value", from, to))
}

// followUndoneRename gives a value its name back when the edit that renamed it is reverted, which leaves no hint.
func (d *Draft) followUndoneRename(v *Generated) {
	if d.Ledger.Entries[v.Name()] != nil {
		return
	}
	for _, hint := range slices.Backward(d.Ledger.Hints) {
		isLeaving := isInUse(d.Ledger.Entries[hint.Value]) && !d.Recipe.claims(hint.Value)
		if hint.From == v.Name() && isLeaving {
			d.rename(hint.Value, v.Name())
			return
		}
	}
}

// formerNameOf returns the name that a value says it had. It is empty if there is none, or if another value has that name now.
func (d *Draft) formerNameOf(name string) string {
	v := d.valueNamed(name)
	if v == nil || d.valueNamed(v.RenamedFrom) != nil {
		return ""
	}
	return v.RenamedFrom
}

func unmatchedRename(v *Generated) string {
	return fmt.Sprintf("value %s: renamedFrom found no value %s in this cluster, so it has a value of its own; correct the name if it is mistyped, or else remove it", v.Name(), v.RenamedFrom)
}
