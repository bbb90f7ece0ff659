package restore

import (
	"maps"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
)

// A ledger's counters cannot tell which of two states is the newer. A rebuilt cluster counts from one again,
// and a cluster that was set back reaches the same revision with another value. So each value is judged by its versions.

// state says how a value in the cluster relates to the same value in the file.
type state int

const (
	same state = iota
	// older means that the cluster lacks the value, or has a version that the file's has replaced.
	older
	// regenerated means that the cluster has made a version in place of the file's, which it never had.
	regenerated
	// newer means that the cluster has changed the value on purpose since.
	newer
	// purged is newer, by a purge.
	purged
)

// wholeContent names the values that could not be told apart, such as one that was set by hand or by a random function.
const wholeContent = "(content)"

// comparison is a saved ledger and the live one of its name.
type comparison struct {
	saved, live *ledger.Ledger
	// now is when a merge is made.
	now time.Time
	// formerNames has the names that the cluster still uses for values that the file has renamed.
	formerNames map[string]string
}

// states has the state of each generated value that the file has.
func (c comparison) states() map[string]state {
	states := map[string]state{}
	if c.saved.IsOpaque() || c.live.IsOpaque() {
		states[wholeContent] = c.stateOfVerbatim()
		return states
	}
	for name, entry := range c.saved.Entries {
		if entry.Retired.IsZero() && !isToken(entry) {
			states[name] = c.stateOf(name, entry)
		}
	}
	switch {
	case c.saved.Verbatim != nil && c.live.Verbatim != nil && c.isSameLedger() && !hasOtherThan(same, states):
		// Other keys than the value's can have been edited by hand.
		states[wholeContent] = c.stateOfVerbatim()
	case c.hasValuesOnlyInContent(), len(states) == 0 && c.saved.Synced != nil && len(c.saved.Salted) > 0:
		states[wholeContent] = c.stateOfSynced(states)
	}
	return states
}

func hasOtherThan(wanted state, states map[string]state) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(states)), func(s state) bool { return s != wanted })
}

func (c comparison) isSameLedger() bool { return c.saved.ID == c.live.ID }

// wasRebuilt reports whether the controller has made the live ledger anew from its Secret, which loses the history.
func (c comparison) wasRebuilt() bool { return c.isSameLedger() && !c.saved.Key.Equal(c.live.Key) }

// byCounters is for what has no versions, in two states of one ledger.
func (c comparison) byCounters() state {
	switch {
	case c.hasLaterPurge():
		return purged
	case c.live.Precedes(c.saved):
		return older
	}
	return newer
}

// hasLaterPurge reports whether the live ledger has had a purge that the saved one has not.
func (c comparison) hasLaterPurge() bool {
	if c.isSameLedger() {
		return c.live.PurgedEdition > c.saved.PurgedEdition
	}
	return c.live.PurgedEdition > 0
}

func (c comparison) stateOf(name string, saved *ledger.Entry) state {
	live := c.live.Entries[name]
	switch {
	case live == nil:
		return c.stateOfMissing(name, saved)
	case ledger.IsSameValue(live.Current, saved.Current):
		return same
	case isToken(live):
		return newer // The spec now asks for another kind of value.
	case wasReplacedIn(live, saved.Current):
		return newer
	case wasReplacedIn(saved, live.Current):
		return older
	case hasValue(live, saved.Current):
		return newer
	case c.saved.Precedes(c.live) && c.liveHasUnderAnyName(saved.Current):
		return newer // It has been renamed, and another value has its name now.
	}

	// These are the versions that the cluster has made since the file's, and of which the file does not know.
	unknown := slices.DeleteFunc(versionsOf(live), func(v ledger.Version) bool { return hasValue(saved, v) || v.Since.Before(saved.Current.Since) })
	switch {
	case c.hasFallenOutOfSavedHistory(saved, live):
		return older
	case slices.ContainsFunc(unknown, func(v ledger.Version) bool { return v.Purged }):
		return purged
	case c.wasRebuilt() && !c.live.Precedes(c.saved):
		return c.byCounters()
	case c.wasChangedOnPurpose(saved, live, len(unknown)):
		return newer
	}
	return regenerated
}

func (c comparison) stateOfMissing(name string, saved *ledger.Entry) state {
	switch {
	case c.liveHasUnderAnyName(saved.Current):
		return same // It has been renamed.
	case c.isSameLedger():
		return c.byCounters()
	case c.hasLaterPurge():
		return purged
	case c.live.Synced != nil && slices.Contains(c.live.Synced.Values, name):
		return regenerated // The live content has another, which could not be read back.
	}
	return older
}

// hasFallenOutOfSavedHistory reports whether the live version is so old that the saved ledger has purged or dropped it.
func (c comparison) hasFallenOutOfSavedHistory(saved, live *ledger.Entry) bool {
	oldest := oldestOf(saved)
	return c.live.Precedes(c.saved) && live.Current.Revision < oldest.Revision && !live.Current.Since.After(oldest.Since)
}

// wasChangedOnPurpose tells a rotation, or an edit by hand, from the one version that stands in for a lost one.
func (c comparison) wasChangedOnPurpose(saved, live *ledger.Entry, unknownVersions int) bool {
	switch {
	case c.live.Verbatim != nil && c.live.Verbatim.Foreign:
		return true
	case unknownVersions == 0:
		// A clock can be wrong, so within one ledger the counters count too.
		return c.saved.Precedes(c.live)
	case c.isSameLedger() && oldestOf(live).Revision > saved.Current.Revision, len(live.History) >= ledger.MaxHistory:
		return true // The saved version may have left the live history.
	case len(live.History) > 0 && c.hasLaterRequest():
		return true
	}
	// A certificate is issued again whenever its CA changes, also while that is being restored.
	return unknownVersions > 1 && !hasIssuer(live.Current)
}

// hasLaterRequest reports whether the live ledger has honoured a request that the saved one has not.
func (c comparison) hasLaterRequest() bool {
	return slices.ContainsFunc(c.live.Answers, func(answer ledger.Answer) bool {
		_, isKnown := c.saved.Answered(answer.Token)
		return answer.Refusal == "" && !isKnown
	})
}

// stateOfVerbatim compares the data of a Secret that may be edited by hand.
func (c comparison) stateOfVerbatim() state {
	saved, live := c.saved.Verbatim, c.live.Verbatim
	switch {
	case saved == nil || live != nil && live.Data.Equal(saved.Data):
		return same
	case c.isSameLedger():
		return c.byCounters()
	case c.hasLaterPurge():
		return purged
	case live == nil:
		return older
	case live.Opaque || live.Foreign || c.liveHasHistory():
		return newer
	}
	return regenerated
}

// hasValuesOnlyInContent reports whether the saved content has generated values that could not be read back from it.
func (c comparison) hasValuesOnlyInContent() bool { return len(c.unreadValues()) > 0 }

func (c comparison) unreadValues() (names []string) {
	if c.saved.Synced == nil || c.saved.Synced.Content == nil {
		return nil
	}
	for _, name := range c.saved.Synced.Values {
		if live := c.live.Entries[name]; c.saved.Entries[name] == nil && (live == nil || !isToken(live)) {
			names = append(names, name)
		}
	}
	return names
}

// stateOfSynced is for the content of a sync, which also has the other values.
func (c comparison) stateOfSynced(others map[string]state) state {
	switch {
	case c.isSameLedger() || c.live.Key.Equal(c.saved.Key):
		// The live ledger carries on from the saved one, and its content may have newer values from stores.
		return same
	case c.hasLaterPurge():
		return purged
	case c.liveHasHistory() || slices.Contains(slices.Collect(maps.Values(others)), newer):
		return newer
	case c.live.Synced == nil || c.live.Synced.Content == nil:
		return older
	case c.saved.Synced.Content != nil && c.live.Synced.Content.Data.Equal(c.saved.Synced.Content.Data):
		return same
	}
	return regenerated
}

func (c comparison) liveHasHistory() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.live.Entries)), func(e *ledger.Entry) bool { return len(e.History) > 0 })
}

// isToken is true of a credential that expires, and of which its issuer gives a new one.
func isToken(entry *ledger.Entry) bool {
	return strings.HasPrefix(entry.Current.Parameters, plan.TokenPrefix)
}

// versionsOf returns a new list of an entry's versions, the most recent first. entry may be nil.
func versionsOf(entry *ledger.Entry) []ledger.Version {
	if entry == nil {
		return nil
	}
	return append([]ledger.Version{entry.Current}, entry.History...)
}

func oldestOf(entry *ledger.Entry) ledger.Version { return versionsOf(entry)[len(entry.History)] }

// wasReplacedIn goes by the time too, because a rollback makes a new version of an earlier value.
func wasReplacedIn(entry *ledger.Entry, version ledger.Version) bool {
	return slices.ContainsFunc(entry.History, func(v ledger.Version) bool {
		return ledger.IsSameValue(v, version) && v.Since.Equal(version.Since)
	})
}

func hasValue(entry *ledger.Entry, version ledger.Version) bool {
	return slices.ContainsFunc(versionsOf(entry), func(v ledger.Version) bool { return ledger.IsSameValue(v, version) })
}
