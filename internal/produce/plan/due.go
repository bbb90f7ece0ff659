package plan

import (
	"errors"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

// minTokenAge keeps a clock that disagrees with the issuer's from renewing a token over and over.
const minTokenAge = time.Minute

// changeIfDue makes the change that the clock or the value's issuer calls for. Its failure holds up no other value.
func (d *Draft) changeIfDue(v *Generated, entry *ledger.Entry, lastIsUnpublished bool) error {
	d.updateOverlap(v, entry, lastIsUnpublished)
	due, err := d.dueChange(v, entry)
	switch {
	case due == nil:
	case lastIsUnpublished:
		// With another change now, the value that is in use would get no overlap, and would in the end leave the history.
		d.again = true
	default:
		err = d.generate(v, due.notice)
		d.noteOrigin(v, due.origin)
	}
	if err == nil || errors.Is(err, ErrKeyPending) {
		return err
	}
	d.fail(problem.From(err))
	return nil
}

// dueVersion is a new version as its Event and the history describe it.
type dueVersion struct {
	notice event.Notice
	origin ledger.Origin
}

// dueChange returns the change that is due, or nil if none is.
func (d *Draft) dueChange(v *Generated, entry *ledger.Entry) (*dueVersion, error) {
	if d.hasPassed(nextScheduled(v, entry)) {
		notice := event.Normal("Rotated", "Rotated %s on schedule, to revision %d", v.Name(), d.revision)
		return &dueVersion{notice, ledger.Origin{Cause: ledger.BySchedule}}, nil
	}
	if v.isRenewedOnRequest() {
		return nil, nil
	}
	life, err := d.lifeOf(v, entry.Current)
	reason := life.Unfit
	if reason == "" && d.hasPassed(life.RenewAt) {
		reason = "it was nearing its end"
	}
	if reason == "" {
		return nil, err
	}
	notice := event.Normal("Renewed", "Renewed %s, to revision %d, as %s", v.Name(), d.revision, reason)
	return &dueVersion{notice, ledger.Origin{Cause: ledger.ByRenewal, Detail: reason}}, nil
}

// nextScheduled counts from the last change, so any number of missed times give one
// rotation. It waits for the end of an overlap, which a rotation would cut short.
func nextScheduled(v *Generated, entry *ledger.Entry) time.Time {
	if v.Schedule == nil {
		return time.Time{}
	}
	next := v.Schedule.Next(scheduledFrom(entry))
	if end := overlapEnd(v, entry); !next.IsZero() && next.Before(end) {
		return end
	}
	return next
}

// lifeOf is zero for a value that does not expire, and for a version of a former kind, which is kept until it is rotated.
func (d *Draft) lifeOf(v *Generated, version ledger.Version) (value.Life, error) {
	if v.isIssued() {
		return d.issuedLife(version), nil
	}
	perishable, expires := d.generatorOf(v).(value.Perishable)
	if !expires || !isOfKind(version, v) {
		return value.Life{}, nil
	}
	env, err := d.envOf(v)
	env.MadeWith = version.Parameters
	life := perishable.Life(version.Parts, env)
	if err != nil {
		return value.Life{NotAfter: life.NotAfter}, err // All the rest depends on the issuer.
	}
	if life.Rejected != nil && isLeafFromTheFuture(version.Parts, env.Now) {
		life.Unfit = "a wrong clock has dated it in the future"
	}
	if earliest := version.Since.Add(minTokenAge); v.isToken() && life.RenewAt.Before(earliest) {
		life.RenewAt = earliest
	}
	return life, nil
}

func isOfKind(version ledger.Version, v *Generated) bool {
	return hasParts(version.Parts, v.Parts()) && isToken(version.Parameters) == v.isToken()
}
