package plan

import (
	"context"
	"slices"
	"strconv"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/store"
)

// This file has what a cluster learns from the journal of a value's home: which versions
// another cluster has purged, and when by that cluster's clock the last rotation was.

// leastJournalInterval is the shortest time between two reads of a journal that has had nothing to say.
const leastJournalInterval = time.Minute

// journalRead is the Value of a call that has read a journal.
type journalRead struct {
	store.Journal
	// cannotRotate, unless nil, is why this home can have no journal.
	cannotRotate *problem.Problem
}

// readJournal returns the journal as it was after a version had been seen. A purge is in the journal before its version
// is written, so that read cannot miss it. It returns ErrStorePending until the store has answered.
// mayRepeat has a journal that does not explain the version read again later, in case it came from a replica that is behind.
func (d *Draft) readJournal(v *Generated, versionID string, mayRepeat bool) (journalRead, error) {
	remote, interval := v.Shared.Remote, max(v.Shared.Interval, leastJournalInterval)
	id := CallID{"read the journal of " + v.Name(), v.Shared.id() + " " + remote.Setup + " " + versionID}
	result, finished := d.inputs.callInBackground(BackgroundCall{CallID: id, Server: remote.Store.String(), Run: func(ctx context.Context, env CallEnv) CallResult {
		client, err := remote.Open(ctx)
		var read journalRead
		if err == nil {
			read.Journal, read.cannotRotate, err = store.ReadJournal(ctx, client, remote.Key)
		}
		if err != nil {
			return CallResult{Err: remote.Explain(err)}
		}
		isExplained := read.Last != nil && read.Last.To == versionID
		if isExplained || !mayRepeat || read.cannotRotate != nil {
			return CallResult{Value: read}
		}
		return CallResult{Value: read, Again: env.Now.Add(interval)}
	}})
	switch {
	case !finished:
		return journalRead{}, ErrStorePending
	case result.Err != nil:
		return journalRead{}, result.Err
	}
	return result.Value.(journalRead), nil
}

// mayPassSoon tells an outage from a journal that cannot be read until someone acts. An installation
// that may read only the home itself must go on following it, so only an outage is waited for.
func mayPassSoon(err error) bool {
	return problem.Is(err, problem.Progressing) || problem.Is(err, problem.StoreError)
}

// tendJournal keeps an eye on the journal for as long as it matters: in an overlap, and for a schedule.
func (d *Draft) tendJournal(v *Generated, entry *ledger.Entry) {
	isInOverlap := d.isInOverlap(v, entry)
	if v.Schedule == nil && !isInOverlap {
		return
	}
	journal, err := d.readJournal(v, d.heldVersion(v, entry).ID, isInOverlap)
	switch {
	case mayPassSoon(err):
	case err != nil:
		d.Warn(problem.Doubtful, "value %s: Keyward cannot rotate it, or tell whether another cluster has purged it: %v", v.Name(), err)
	case journal.cannotRotate != nil && v.Schedule != nil:
		d.Warn(problem.Doubtful, "value %s cannot be rotated on schedule: %v", v.Name(), journal.cannotRotate)
	default:
		d.heedJournal(v, entry, journal.Journal)
	}
}

func (d *Draft) heedJournal(v *Generated, entry *ledger.Entry, journal store.Journal) {
	d.forgetPurged(v, entry, journal)
	// A clock that is behind would otherwise come to the same time of a schedule later, and rotate again.
	current := &entry.Current
	if rotatedAt := journal.RotatedAt(current.Home.ID, d.Now); v.Schedule != nil && rotatedAt.After(scheduledFrom(entry)) {
		current.Home.RotatedAt = rotatedAt
	}
}

// scheduledFrom is the time from which a value's schedule counts.
func scheduledFrom(entry *ledger.Entry) time.Time {
	return later(entry.Current.Since, entry.Current.Home.RotatedAt)
}

// forgetPurged drops the former versions that any cluster has purged.
func (d *Draft) forgetPurged(v *Generated, entry *ledger.Entry, journal store.Journal) {
	first := slices.IndexFunc(entry.History, func(former ledger.Version) bool {
		isPurged, _ := journal.HasPurged(homeVersionOf(v, former))
		return isPurged
	})
	if first < 0 {
		return
	}
	d.forgetHistoryFrom(v, entry, first)
	d.Announce(event.Normal("Purged", "Forgot the former values of %s, which were purged at its home", v.Name()))
}

func (d *Draft) forgetHistoryFrom(v *Generated, entry *ledger.Entry, first int) {
	d.Ledger.CutHistory(v.Name(), first, ledger.WasPurged)
	if first == 0 {
		entry.Current.Purged = true
		entry.Current.OverlapFrom = time.Time{}
	}
	// By the edition, a ledger that is restored from before this is known to have missed a purge.
	d.Ledger.Edition++
	d.purged = true
}

// homeVersionOf is zero for a version that is not known to come from the value's present home.
func homeVersionOf(v *Generated, version ledger.Version) store.VersionRef {
	if version.Home.Of != v.Shared.id() {
		return store.VersionRef{}
	}
	return store.VersionRef{ID: version.Home.ID, Created: version.Home.Created}
}

// heldVersion is the version of its home that a value has in the ledger, or zero if that is not known.
func (d *Draft) heldVersion(v *Generated, entry *ledger.Entry) store.VersionRef {
	if held := homeVersionOf(v, entry.Current); held.ID != "" {
		return held
	}
	// An earlier release wrote the ledger, or it was rebuilt from the Secret.
	id := v.Shared.id()
	if read, isRecorded := d.Ledger.Reads[id]; isRecorded {
		return store.VersionRef{ID: read.Version, Created: d.Ledger.RemoteVersions[id].Created}
	}
	if taken, isRecorded := d.Ledger.RemoteVersions[id]; isRecorded {
		return store.VersionRef{ID: strconv.FormatInt(taken.Number, 10), Created: taken.Created}
	}
	if past := d.Recipe.Past; past.Observed {
		return store.VersionRef{ID: past.RemoteVersions[v.Name()]}
	}
	return store.VersionRef{}
}

// recordHomeVersion notes which version of its home a value's current version is.
func recordHomeVersion(v *Generated, entry *ledger.Entry, version store.VersionRef) {
	home := &entry.Current.Home
	isRecorded := home.Of == v.Shared.id() && home.ID == version.ID && !version.Created.After(home.Created)
	if version.ID != "" && !isRecorded {
		home.Of, home.ID, home.Created = v.Shared.id(), version.ID, version.Created
	}
}
