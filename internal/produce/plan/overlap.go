package plan

import (
	"cmp"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
)

// An overlap is the time after a change in which a value's former version is published beside the new one.

// mostNamed is how many copies and workloads an Event names.
const mostNamed = 10

// overlapEnd is the latest time at which the overlap ends, or zero if there is none.
func overlapEnd(v *Generated, entry *ledger.Entry) time.Time {
	if entry.Current.OverlapFrom.IsZero() || len(entry.History) == 0 {
		return time.Time{}
	}
	return entry.Current.OverlapFrom.Add(v.KeepPrevious)
}

func (d *Draft) isInOverlap(v *Generated, entry *ledger.Entry) bool {
	if v.isAccount() {
		return !overlapEnd(v, entry).IsZero() // Time alone does not end it.
	}
	return d.Now.Before(overlapEnd(v, entry))
}

// waitedForRollout reports whether the value had UntilRolledOut while this version was new.
func waitedForRollout(version ledger.Version) bool {
	return version.Awaited || !version.RolledOut.IsZero()
}

// hasRolledOut reports whether a version's rollout was waited for, and its overlap has ended.
func hasRolledOut(version ledger.Version) bool {
	return version.OverlapFrom.IsZero() && waitedForRollout(version)
}

// updateOverlap ends a value's overlap when that is due.
func (d *Draft) updateOverlap(v *Generated, entry *ledger.Entry, lastIsUnpublished bool) {
	if lastIsUnpublished {
		d.progress = Progress{} // It is about the former content, which the Secret still has.
	}
	if d.followsRollout(v, entry) && d.progress.Known {
		hadOverlap := !entry.Current.OverlapFrom.IsZero()
		d.recordRollout(v, &entry.Current)
		if hadOverlap && entry.Current.OverlapFrom.IsZero() {
			entry.Current.EndedEarly = true
		}
	}
	end := overlapEnd(v, entry)
	if end.IsZero() {
		return
	}
	isUnpublished := lastIsUnpublished && entry.Current.Revision == d.revision-1
	isHalfOver := end.Sub(d.Now) < v.KeepPrevious/2
	switch {
	case isUnpublished && isHalfOver:
		// Nobody has seen the new version yet, so the overlap starts again.
		entry.Current.OverlapFrom = ledger.Stamp(d.Now)
	case d.hasPassed(end):
		entry.Current.OverlapFrom = time.Time{}
		if v.UntilRolledOut && entry.Current.RolledOut.IsZero() {
			d.Announce(event.Warning("RolloutTimedOut", "Dropped the former %s at its maximum, before everything had the new one. %s",
				v.Name(), cmp.Or(problem.Clauses(d.awaited(v), mostNamed), "The status names what may still have it")))
		}
	}
}

// recordRollout notes whether everything has the current version, and ends the overlap a grace period after that.
func (d *Draft) recordRollout(v *Generated, current *ledger.Version) {
	if len(d.awaited(v)) > 0 {
		current.RolledOut = time.Time{}
		return
	}
	if current.RolledOut.IsZero() {
		current.RolledOut = ledger.Stamp(d.Now)
		d.Announce(d.rolledOutNotice(v, current.Revision))
	}
	if d.hasPassed(current.RolledOut.Add(v.Grace)) {
		current.OverlapFrom = time.Time{}
	}
}

// awaited names all that a value's overlap waits for. What could not be checked may be using the former version.
func (d *Draft) awaited(v *Generated) []string {
	if v.UntilUnused {
		return slices.Concat(d.progress.WaitingFor, d.progress.Holders, d.progress.Unchecked)
	}
	return d.progress.WaitingFor
}

func (d *Draft) rolledOutNotice(v *Generated, revision int64) event.Notice {
	caveats := slices.Concat(d.progress.Unchecked, d.progress.Holders)
	if len(caveats) == 0 {
		return event.Normal("RolledOut", "Every copy and workload has revision %d of %s", revision, v.Name())
	}
	return event.Normal("RolledOut", "Revision %d of %s is in every copy, and in each workload that Keyward restarts. But %s", revision, v.Name(), problem.Clauses(caveats, mostNamed))
}

// hasOverlap reports whether any value is in an overlap or a staged rotation, or waits for the rollout of a purge.
func (d *Draft) hasOverlap() bool {
	return slices.ContainsFunc(d.Recipe.Generated(), func(v *Generated) bool {
		entry := d.Ledger.Entries[v.Name()]
		return entry != nil && (d.isInOverlap(v, entry) || d.followsRollout(v, entry) || isBetweenRoots(v, entry))
	})
}

// followsRollout reports whether a value is waiting for its rollout. It does so during its
// overlap. A purge leaves no overlap, and the value then waits for as long as one would have lasted.
func (d *Draft) followsRollout(v *Generated, entry *ledger.Entry) bool {
	if !v.UntilRolledOut {
		return false
	}
	current := entry.Current
	purgeIsRollingOut := current.Purged && current.Awaited && current.RolledOut.IsZero()
	if purgeIsRollingOut && d.Now.Before(current.Since.Add(v.KeepPrevious)) {
		return true
	}
	// An account can have a former login that its history lacks.
	return d.isInOverlap(v, entry) || v.isAccount() && !current.OverlapFrom.IsZero()
}

// forecast works out what each key will become as the overlaps end, one by one or
// together, so that no workload is restarted for that.
func (d *Draft) forecast() (afterOverlap sensitive.Successors) {
	var overlapping []string
	for _, v := range d.Recipe.Generated() {
		if entry := d.Ledger.Entries[v.Name()]; entry != nil && d.isInOverlap(v, entry) {
			overlapping = append(overlapping, v.Name())
		}
	}
	if len(overlapping) == 0 {
		return nil
	}
	endings := slices.Collect(slices.Chunk(overlapping, 1))
	if len(overlapping) > 1 {
		endings = append(endings, overlapping)
	}
	renderLater := d.template().Forecaster(&render.Salts{Key: d.Ledger.Key, Known: d.Ledger.Salted})
	for _, ending := range endings {
		later := d.clone()
		for _, name := range ending {
			current := &later.Ledger.Entries[name].Current
			current.OverlapFrom = time.Time{}
			current.RolledOut = d.Now
		}
		if data, err := renderLater(later.templateValues()); err == nil {
			afterOverlap = afterOverlap.With(d.Data, data)
		}
	}
	return afterOverlap
}
