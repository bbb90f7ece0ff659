package plan

import (
	"errors"
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/internal/store"
)

// Several clusters can share a generated value through one remote secret. The API's field for that is
// home, so the messages here use that word. sharedrotation.go has the rotations.

// followShared keeps a value the same as its remote secret. A value is published only
// after the store has given it back, so clusters that race never show different values.
func (d *Draft) followShared(v *Generated, entry *ledger.Entry, lastIsUnpublished bool) error {
	if entry != nil {
		d.updateOverlap(v, entry, lastIsUnpublished)
	}
	isCurrent, err := d.takeShared(v, entry)
	entry = d.Ledger.Entries[v.Name()]
	if err != nil || entry == nil {
		return err
	}
	if journal, isAnswered := d.homes.journals[v.Name()]; isAnswered {
		d.heedJournal(v, entry, journal)
	}
	if isCurrent {
		d.tendJournal(v, entry)
		d.rotateSharedIfDue(v, entry, lastIsUnpublished)
	}
	return nil
}

// takeShared acts on what has been read of a value's home. It reports whether the ledger then has the last version that was read.
func (d *Draft) takeShared(v *Generated, entry *ledger.Entry) (isCurrent bool, err error) {
	reading := d.resolved[v.Name()].reading
	switch {
	case reading.NotDue:
		return true, nil
	case reading.Pending:
		return false, d.awaitShared(entry)
	case reading.Absent:
		return false, d.refillShared(v, entry)
	case reading.Problem != nil:
		return false, d.keepLastShared(v, entry, reading.Problem)
	}
	parts := partsIn(v, reading.Version)
	switch {
	case parts == nil:
		return false, d.keepLastShared(v, entry, problem.Stall(problem.InvalidSource, "%s does not hold a value of this kind", v.Shared.Remote))
	case entry == nil:
		d.takeFirstShared(v, parts, reading.Version)
	case entry.Current.Parts.Equal(parts):
	case d.homes.isWaiting && d.homes.holdsValues && d.homes.concerned.Has(v.Name()):
		return false, nil
	default:
		if err := d.takeNextShared(v, entry, parts, reading.Version); errors.Is(err, ErrStorePending) {
			return false, d.awaitShared(entry)
		} else if err != nil {
			return false, d.keepLastShared(v, entry, problem.From(err))
		}
	}
	d.take(v.Shared, reading)
	if !d.isUntouchedSinceFirstRelease() {
		recordHomeVersion(v, d.Ledger.Entries[v.Name()], reading.Version.Ref())
	}
	return true, nil
}

func (d *Draft) takeFirstShared(v *Generated, parts sensitive.Data, version store.Version) {
	d.putVersion(v, parts, v.Parameters())
	d.Announce(followedNotice(v, version))
	// Otherwise a cluster that is rebuilt more often than its schedule says would never rotate.
	if created := version.Created; v.Schedule != nil && !created.IsZero() && created.Before(d.Now) {
		d.Ledger.Entries[v.Name()].Current.Since = ledger.Stamp(created)
	}
}

// takeNextShared first learns whether the version that we have was purged, because it must then get no overlap.
func (d *Draft) takeNextShared(v *Generated, entry *ledger.Entry, parts sensitive.Data, version store.Version) error {
	journal, isAnswered := d.homes.journals[v.Name()]
	if !isAnswered {
		read, err := d.readJournal(v, version.ID, true)
		if mayPassSoon(err) {
			return err
		}
		journal = read.Journal
	}
	// Where versions have numbers, one that is out of date has been refused already.
	if purge := journal.LastPurge; version.Number == 0 && purge != nil && purge.From.ID == version.ID {
		return problem.Wait(problem.Stale, "%s gives version %s as the current one, which was purged; let the store catch up, or write a new version there", v.Shared.Remote, version.ID)
	}
	held := d.heldVersion(v, entry)
	recordHomeVersion(v, entry, held)
	d.putVersion(v, parts, v.Parameters())
	recordHomeVersion(v, entry, version.Ref())
	d.Announce(d.noticeOfChange(v, version, journal))
	if !isAnswered && wasScheduled(version, journal) {
		d.noteOrigin(v, ledger.Origin{Cause: ledger.BySchedule, Detail: "at its home"})
	}

	switch _, isKnown := journal.HasPurged(held); {
	case isKnown:
	case isAnswered && d.homes.Purge:
		d.forgetHistoryFrom(v, entry, 0)
	default:
		// It may have been purged, or may never have been at this home. So it is neither published nor forgotten.
		entry.Current.OverlapFrom = time.Time{}
	}
	d.heedJournal(v, entry, journal)
	d.again = d.again || d.homes.isWaiting // A rollback may have been waiting for this version.
	return nil
}

func (d *Draft) noticeOfChange(v *Generated, version store.Version, journal store.Journal) event.Notice {
	_, isAnswered := d.homes.journals[v.Name()]
	switch {
	case isAnswered && d.homes.Rollback:
		return event.Normal("RolledBack", "Rolled %s back at its home, as revision %d and version %s of %s", v.Name(), d.revision, version.ID, v.Shared.Remote)
	case isAnswered:
		return event.Normal("Rotated", "Rotated %s on request at its home, to revision %d and version %s of %s", v.Name(), d.revision, version.ID, v.Shared.Remote)
	case wasScheduled(version, journal):
		return event.Normal("Rotated", "Rotated %s on schedule at its home, to revision %d and version %s of %s", v.Name(), d.revision, version.ID, v.Shared.Remote)
	}
	return followedNotice(v, version)
}

// wasScheduled reports whether some cluster made a version of a home because its schedule said so.
func wasScheduled(version store.Version, journal store.Journal) bool {
	change := journal.LatestBefore(version.ID)
	return change != nil && change.Request == "" && (change.To == "" || change.To == version.ID)
}

func followedNotice(v *Generated, version store.Version) event.Notice {
	return event.Normal("Followed", "Took %s from its home, version %s of %s", v.Name(), version.ID, v.Shared.Remote)
}

// refillShared is for a home that is empty. A cluster that has missed a purge must not put the purged value back.
func (d *Draft) refillShared(v *Generated, entry *ledger.Entry) error {
	if entry != nil {
		journal, err := d.readJournal(v, "", true)
		isPurged, _ := journal.HasPurged(d.heldVersion(v, entry))
		switch {
		case errors.Is(err, ErrStorePending):
			return d.awaitShared(entry)
		case mayPassSoon(err):
			return d.keepLastShared(v, entry, problem.From(err))
		case isPurged:
			return d.keepLastShared(v, entry, problem.Wait(problem.InputMissing,
				"%s is empty, and this cluster's version was purged; let another cluster put the current value back, or put a new one there", v.Shared.Remote))
		}
	}
	if err := d.offerShared(v, entry); err != nil {
		return err
	}
	return d.awaitShared(entry)
}

// awaitShared publishes the ledger's version while the store has yet to answer, if there is one.
func (d *Draft) awaitShared(entry *ledger.Entry) error {
	if entry == nil {
		return ErrStorePending
	}
	d.awaitsStore = true
	return nil
}

// keepLastShared publishes the ledger's version while the store fails, if there is one.
func (d *Draft) keepLastShared(v *Generated, entry *ledger.Entry, cause *problem.Problem) error {
	if entry == nil {
		return problem.Wait(cause.Reason, "value %s: %v", v.Name(), cause)
	}
	d.reportStale(v, cause)
	return nil
}

// offerShared offers the ledger's version to a remote secret that is empty, or else a new value.
func (d *Draft) offerShared(v *Generated, entry *ledger.Entry) error {
	mayRegenerate := d.mayRegenerate(v)
	switch {
	case entry != nil:
		d.inputs.offer(v, entry.Current.Parts)
		return nil
	case d.wasPublished(v.Name()) && !mayRegenerate:
		return problem.Stall(problem.ValueLost, "value %s is neither in its ledger nor at its home, %s; restore either, or put a new value at its home", v.Name(), v.Shared.Remote)
	}
	if err := d.checkNotRecovering(v); err != nil {
		return err
	}
	env, err := d.envOf(v)
	if err != nil {
		return err
	}
	wantedBefore := d.inputs.computations
	parts, err := d.generatorOf(v).Generate(env)
	if err != nil {
		return err
	}
	// The offer uses up any key that was made in the background.
	d.inputs.computations = wantedBefore
	d.inputs.offer(v, parts)
	return nil
}

func (in *Inputs) offer(v *Generated, parts sensitive.Data) {
	remote := v.Shared.Remote
	if slices.ContainsFunc(in.offers, func(offer Offer) bool { return offer.Remote.Question("") == remote.Question("") }) {
		return
	}
	in.offers = append(in.offers, Offer{remote, payloadOf(parts)})
}

// payloadOf is the inverse of partsIn.
func payloadOf(parts sensitive.Data) store.Payload {
	if whole, isWhole := parts[value.Whole]; isWhole {
		return store.Payload{Bytes: whole}
	}
	return store.ObjectOf(parts)
}

// partsIn reads a value out of a version of its remote secret, or returns nil.
func partsIn(v *Generated, version store.Version) sensitive.Data {
	if slices.Equal(v.Parts(), []string{value.Whole}) {
		if version.Payload.Bytes.Len() == 0 || isOnlyAnObject(version) {
			return nil
		}
		return value.Of(version.Payload.Bytes)
	}
	properties, _ := version.Properties() // Content that is no JSON object has none of the parts.
	maps.DeleteFunc(properties, func(name string, _ sensitive.Value) bool { return !slices.Contains(v.Parts(), name) })
	return storableParts(v, properties)
}

// isOnlyAnObject reports whether a version is a set of properties, and does not stand for a single text.
func isOnlyAnObject(version store.Version) bool {
	if !version.Payload.Object || version.Fields.Len() > 0 {
		return false
	}
	_, err := version.Properties()
	return err == nil
}
