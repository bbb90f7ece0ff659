package plan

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

// Several clusters can share a generated value through one remote secret. The API's field for that is
// home, so the messages here use that word.

// followShared keeps a value the same as its remote secret. A value is published only
// after the store has given it back, so clusters that race never show different values.
func (d *Draft) followShared(v *Generated, entry *ledger.Entry, lastIsUnpublished bool) error {
	if entry != nil {
		d.updateOverlap(v, entry, lastIsUnpublished)
	}
	reading := d.resolved[v.Name()].reading
	switch {
	case reading.NotDue:
		return nil
	case reading.Pending:
		return d.awaitShared(entry)
	case reading.Absent:
		if err := d.offerShared(v, entry); err != nil {
			return err
		}
		return d.awaitShared(entry)
	case reading.Problem != nil:
		return d.keepLastShared(v, entry, reading.Problem)
	}
	parts := partsIn(v, reading.Version)
	if parts == nil {
		return d.keepLastShared(v, entry, problem.Stall(problem.InvalidSource, "%s does not hold a value of this kind", v.Shared.Remote))
	}
	if entry == nil || !entry.Current.Parts.Equal(parts) {
		d.putVersion(v, parts, v.Parameters())
		d.Announce(event.Normal("Followed", "Took %s from its home, version %s of %s", v.Name(), reading.Version.ID, v.Shared.Remote))
	}
	d.take(v.Shared, reading)
	return nil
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
	mayRegenerate := d.Secret == nil && d.Recipe.Policy.RegenerateLost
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
	payload := store.Payload{Bytes: parts[value.Whole]}
	if _, isWhole := parts[value.Whole]; !isWhole {
		payload = store.ObjectOf(parts)
	}
	in.offers = append(in.offers, Offer{remote, payload})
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
