package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/store/pool"
)

// The ledger records how each value was read from its store. Status shows the versions
// from that record, and a new process goes by it to read no store before that is due.

// RemoteState describes a value that comes from a store.
type RemoteState struct {
	Name string
	// Version is empty for a search.
	Version string
	// Matches has the version of each secret that a search has found, by its name.
	Matches map[string]ledger.Match
}

// ShownMatches is what an owner's status says that a search has found.
type ShownMatches struct {
	Count int
	// Versions has the version of some or all of the matches, by name.
	Versions map[string]string
}

// contradicts is false if nothing is shown.
func (s ShownMatches) contradicts(read ledger.Read) bool {
	for name, version := range s.Versions {
		if match, found := read.Matches[name]; !found || match.Version != version {
			return true
		}
	}
	return s.Count > 0 && s.Count != len(read.Matches)
}

// take notes that a value has been taken from a reading.
func (d *Draft) take(pull *Pull, reading pool.Reading) {
	d.recordRemoteVersion(pull, reading.Version)
	read := ledger.Read{At: ledger.Stamp(reading.ReadAt), StoreSpec: pull.Remote.StoreSpec, StoreInputs: pull.Remote.StoreInputs, Version: reading.Version.ID}
	if pull.Find != nil {
		read.Matches = make(map[string]ledger.Match, len(reading.Matches))
	}
	for _, match := range reading.Matches {
		read.Matches[match.Name] = ledger.Match{Version: match.Version.ID, Number: match.Version.Number, Created: match.Version.Created.UTC()}
	}
	if d.taken == nil {
		d.taken = map[string]ledger.Read{}
	}
	d.taken[pull.id()] = read
}

// recordReads puts the reads that have found something new in the ledger.
func (d *Draft) recordReads() error {
	if d.inputs.snapshot.LedgerFailure != nil || d.isUntouchedSinceFirstRelease() {
		return nil
	}
	for id, read := range d.taken {
		if earlier, recorded := d.Ledger.Reads[id]; recorded && read.Repeats(earlier) {
			continue
		}
		if d.Ledger.Reads == nil {
			d.Ledger.Reads = map[string]ledger.Read{}
		}
		d.Ledger.Reads[id] = read
	}
	return nil
}

// isUntouchedSinceFirstRelease reports whether the ledger records no reads, and nothing
// has happened that calls for a write. It then stays as it is, so that an upgrade is silent.
func (d *Draft) isUntouchedSinceFirstRelease() bool {
	past := d.Recipe.Past
	hasRecords := len(d.Ledger.Reads) > 0 || len(past.RemoteVersions) > 0
	wasAsked := !past.Observed || len(d.Recipe.OpenRefreshes()) > 0
	return !hasRecords && !wasAsked && !d.remoteChanged && !d.ValuesChanged
}

func (d *Draft) remoteStates() (states []RemoteState) {
	for _, v := range d.Recipe.Values {
		pull := pullOf(v)
		if pull == nil {
			continue
		}
		if read, recorded := d.Ledger.Reads[pull.id()]; recorded {
			states = append(states, RemoteState{Name: v.Name(), Version: read.Version, Matches: maps.Clone(read.Matches)})
		}
	}
	slices.SortFunc(states, func(a, b RemoteState) int { return cmp.Compare(a.Name, b.Name) })
	return states
}

// heldPulls returns the pulls whose content in the ledger may be reported as current
// until their next read is due, each with the time at which it was read.
func (d *Draft) heldPulls() map[*Pull]time.Time {
	ledgerIsCurrent := d.SecretIsOfLedger() && !d.LedgerIsBehind() && d.Mark.PulledChanges <= d.Ledger.PulledChanges
	if !d.Recipe.Past.Ready || !ledgerIsCurrent {
		return nil
	}
	held := map[*Pull]time.Time{}
	for _, v := range d.Recipe.Values {
		pull := pullOf(v)
		if pull == nil {
			continue
		}
		read, recorded := d.Ledger.Reads[pull.id()]
		shown, isShown := d.Recipe.Past.RemoteVersions[v.Name()]
		switch {
		case !recorded || !d.hasCurrentContent(v):
		case read.StoreInputs != pull.Remote.StoreInputs:
		case isShown && shown != read.Version, d.Recipe.Past.RemoteMatches[v.Name()].contradicts(read):
			// The Secret and the ledger have been set back together.
		default:
			held[pull] = read.At
		}
	}
	return held
}

func (d *Draft) hasCurrentContent(v Value) bool {
	if isPulled(v) {
		_, kept := d.Ledger.Pulled[pullOf(v).id()]
		return kept
	}
	entry := d.Ledger.Entries[v.Name()]
	// A value that is back in the spec has not been followed meanwhile.
	return entry != nil && entry.Retired.IsZero() && !d.ownerKnowsLaterVersion(v.Name(), entry)
}
