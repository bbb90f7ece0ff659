package produce

import (
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
)

// overlapEnd is when the former version stops being published at the latest, or zero if it is not.
func overlapEnd(v Value, entry *ledger.Entry) time.Time {
	if entry.Current.OverlapFrom.IsZero() || len(entry.History) == 0 {
		return time.Time{}
	}
	return entry.Current.OverlapFrom.Add(v.KeepPrevious)
}

// hasRolledOut reports whether a version's rollout was waited for, and its overlap has ended.
func hasRolledOut(version ledger.Version) bool {
	return version.OverlapFrom.IsZero() && (version.Awaited || !version.RolledOut.IsZero())
}

// keepOverlap ends a value's overlap when that is due.
func (d *draft) keepOverlap(v Value, entry *ledger.Entry, unpublished bool) {
	current, now := &entry.Current, d.now.UTC().Truncate(time.Second)
	if unpublished {
		d.stragglers = stragglers{} // they are those of what the Secret still holds
	}
	if d.awaitsRollout(v, entry) && d.stragglers.known {
		switch {
		case len(d.stragglers.names) > 0:
			current.RolledOut = time.Time{}
		case current.RolledOut.IsZero():
			current.RolledOut = now
			d.news = append(d.news, event.Normal("RolledOut", "Every copy and workload has revision %d of %s", current.Revision, v.Name))
		}
		if !current.RolledOut.IsZero() && !d.now.Before(current.RolledOut.Add(v.Grace)) {
			current.OverlapFrom = time.Time{}
		}
	}
	switch end := overlapEnd(v, entry); {
	case end.IsZero():
	case unpublished && current.Revision == d.revision-1 && end.Sub(d.now) < v.KeepPrevious/2:
		current.OverlapFrom = now
	case !d.now.Before(end):
		if current.OverlapFrom = (time.Time{}); v.UntilRolledOut && current.RolledOut.IsZero() {
			d.news = append(d.news, event.Warning("RolloutTimedOut", "Dropped the former %s at its maximum, before everything had the new one. %s", v.Name, d.stragglers))
		}
	}
}

// awaitsRollout reports whether what has the value yet matters: in its overlap, and
// for as long after a purge, which leaves none.
func (d *draft) awaitsRollout(v Value, entry *ledger.Entry) bool {
	current := entry.Current
	purged := current.Purged && current.Awaited && current.RolledOut.IsZero() && d.now.Before(current.Since.Add(v.KeepPrevious))
	return v.UntilRolledOut && (purged || d.now.Before(overlapEnd(v, entry)))
}

// rolloutOf is nil for a value that does not wait for one, or did not when it last changed.
func (d *draft) rolloutOf(v Value, entry *ledger.Entry) *Rollout {
	current := entry.Current
	if !v.UntilRolledOut || !current.Awaited && current.RolledOut.IsZero() && !d.awaitsRollout(v, entry) {
		return nil
	}
	rollout := &Rollout{Finished: current.RolledOut}
	if d.awaitsRollout(v, entry) {
		d.awaiting = true
		if d.wakeAt(current.Since.Add(v.KeepPrevious)); current.RolledOut.IsZero() {
			rollout.Waiting, rollout.Stragglers, rollout.Known = true, d.stragglers.names, d.stragglers.known
		}
	}
	return rollout
}

// stragglers is a Spread's answer.
type stragglers struct {
	names []string
	known bool
}

func (s stragglers) equal(other stragglers) bool {
	return s.known == other.known && slices.Equal(s.names, other.names)
}

func (s stragglers) String() string { return strings.Join(s.names[:min(len(s.names), 10)], "; ") }

// foretell works out what each key will become as the overlaps end, one by one or
// together, so that no workload is restarted for that.
func (d *draft) foretell() (fading sensitive.Successors) {
	var overlapping []string
	for _, v := range d.recipe.generated() {
		if entry := d.book.Entries[v.Name]; entry != nil && d.now.Before(overlapEnd(v, entry)) {
			overlapping = append(overlapping, v.Name)
		}
	}
	endings := slices.Collect(slices.Chunk(overlapping, 1))
	if len(overlapping) > 1 {
		endings = append(endings, overlapping)
	}
	if len(endings) == 0 {
		return nil
	}
	forecast := d.template().Forecaster(&render.Salts{Key: d.book.Key, Known: d.book.Salted})
	for _, ending := range endings {
		afterwards := *d
		afterwards.book = d.book.Clone()
		for _, name := range ending {
			current := &afterwards.book.Entries[name].Current
			current.OverlapFrom, current.RolledOut = time.Time{}, d.now
		}
		if data, err := forecast(afterwards.values()); err == nil {
			fading = fading.With(d.data, data)
		}
	}
	return fading
}
