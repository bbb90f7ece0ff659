package plan

import (
	"cmp"
	"crypto/x509"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
)

const (
	// expiryMargin is the most time that is kept for reissuing the certificates before a root expires.
	expiryMargin = 7 * 24 * time.Hour
	// startPatience is how long a new process may take to find out who is behind, before a stage times out without that.
	startPatience = 10 * time.Minute
)

// lastCall is when a rotation that began at some time stops waiting, because a root is about to expire.
func lastCall(root *x509.Certificate, began time.Time) time.Time {
	return root.NotAfter.Add(-min(max(root.NotAfter.Sub(began)/2, 0), expiryMargin))
}

// expiryLimit is when a stage ends whatever is behind, since waiting longer would break every handshake.
// newRootEndsFirst says that this is because of the new root, as after a rollback or with a shorter duration.
func expiryLimit(current ledger.Version) (limit time.Time, newRootEndsFirst bool) {
	root, former := rootOf(current), formerRootsOf(current.Staging)
	if len(former) == 0 {
		return current.Since, false
	}
	old := former[0]
	if current.Staging.Stage == ledger.Reissuing {
		old = slices.MaxFunc(former, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	}
	switch {
	case root.NotAfter.Before(old.NotAfter):
		return lastCall(root, current.Since), true
	case current.Staging.Stage == ledger.Publishing:
		return lastCall(old, current.Since), false
	}
	return old.NotAfter, false
}

// endStageIfDue has every reason for which a stage ends.
func (d *Draft) endStageIfDue(v *Generated, entry *ledger.Entry, lastIsUnpublished bool) {
	current, stages := &entry.Current, v.stages()
	if lastIsUnpublished || d.Secret == nil {
		// Nobody may have seen this stage yet, so it must not time out as soon as it is published.
		if d.hasPassed(current.Staging.Since.Add(stages.Max / 2)) {
			current.Staging.Since = ledger.Stamp(d.Now)
		}
		d.progress = Progress{}
		d.again = true
		return
	}

	behind := d.behindInStage(v, *current)
	hasCaughtUp := d.progress.Known && len(behind) == 0 && !current.RolledOut.IsZero()
	limit, newRootEndsFirst := expiryLimit(*current)
	isExpiring := d.hasPassed(limit)
	isOver := hasCaughtUp && d.hasPassed(current.RolledOut.Add(stages.Grace))
	if !isExpiring && !isOver && !d.timesOut(stages, *current, behind) {
		return
	}
	// While Keyward is recovering, those who would be waited for may not be back yet. A backup that missed two stages would restore a root that nobody trusts.
	if err := d.checkMayChange(v); err != nil && !isExpiring {
		d.fail(problem.From(err))
		return
	}

	left := cmp.Or(problem.Clauses(behind, mostNamed), "The status names what may be behind")
	switch {
	case hasCaughtUp:
	case isExpiring && newRootEndsFirst && current.Staging.Stage == ledger.Publishing:
		d.abandonStages(v, entry, left)
		return
	case isExpiring:
		d.Announce(event.Warning("RolloutTimedOut", "Ended the stage %s of %s before everything had caught up, as a root is at the end of its life. %s", current.Staging.Stage, v.Name(), left))
	default:
		d.Announce(event.Warning("RolloutTimedOut", "Ended the stage %s of %s at its maximum, before everything had caught up. %s", current.Staging.Stage, v.Name(), left))
	}
	if !hasCaughtUp {
		current.RolledOut = time.Time{}
	}
	d.beginNextStage(v, current)
}

// timesOut reports whether a stage has lasted its maximum, and may leave those behind.
func (d *Draft) timesOut(stages Stages, current ledger.Version, behind []string) bool {
	if !d.hasPassed(current.Staging.Since.Add(stages.Max)) {
		return false
	}
	if !d.progress.Known {
		patienceEnds := d.inputs.snapshot.Memory.FirstSeen.Add(startPatience)
		d.WakeAt(patienceEnds)
		return !stages.OutlastsMax && !d.Now.Before(patienceEnds)
	}
	if len(behind) == 0 {
		// It ends in the usual way, once recordStageProgress has confirmed that.
		return !current.RolledOut.IsZero()
	}
	return !stages.OutlastsMax || d.areAllRequesters(current, behind)
}

func (d *Draft) beginNextStage(v *Generated, current *ledger.Version) {
	staging := &current.Staging
	if staging.Stage == ledger.Publishing {
		staging.Stage = ledger.Reissuing
		current.RolledOut = time.Time{}
		d.Announce(event.Normal("Reissuing", "Revision %d of %s now signs, and its certificates are being reissued", current.Revision, v.Name()))
	} else {
		staging.Stage = ledger.Done
		staging.FormerRoots = nil
		d.Announce(event.Normal("RootDropped", "Dropped the old root from the bundle of %s, which ends the rotation to revision %d", v.Name(), current.Revision))
	}
	staging.Since = ledger.Stamp(d.Now)
	d.Ledger.Edition++
	d.progress = Progress{}
	d.again = true
}

// abandonStages keeps the root that signs, because the one that was to replace it would not last.
func (d *Draft) abandonStages(v *Generated, entry *ledger.Entry, left string) {
	signer, abandoned := versionInUse(v, entry), entry.Current
	d.putVersion(v, signer.Parts, signer.Parameters)
	d.noteOrigin(v, ledger.Origin{Cause: ledger.ByRollback, Detail: "the staged rotation was given up"})
	entry.Current.OverlapFrom = time.Time{}
	entry.Current.Staging = ledger.Staging{Stage: ledger.Done, Since: ledger.Stamp(d.Now), Queued: abandoned.Staging.Queued, QueuedBy: abandoned.Staging.QueuedBy}
	d.Announce(event.Warning("RolloutTimedOut", "Gave up the rotation of %s to revision %d, whose root is at the end of its life and is not trusted everywhere. The old root stays, as revision %d. %s",
		v.Name(), abandoned.Revision, d.revision, left))
	d.again = true
}

// recordStageProgress notes whether everything has caught up with each stage. It comes after the rendering, because
// the progress is about what the Secret has. That says nothing of the stage if someone has edited the Secret.
func (d *Draft) recordStageProgress() error {
	for _, v := range d.Recipe.Generated() {
		entry := d.Ledger.Entries[v.Name()]
		if !isBetweenRoots(v, entry) || !d.sawEveryValue || !d.progress.Known {
			continue
		}
		current := &entry.Current
		switch {
		case !d.secretHasData():
			current.RolledOut = time.Time{}
			d.progress = Progress{}
		case len(d.behindInStage(v, *current)) > 0:
			current.RolledOut = time.Time{}
		case current.RolledOut.IsZero():
			current.RolledOut = ledger.Stamp(d.Now)
			d.again = true
		}
	}
	return nil
}

func (d *Draft) secretHasData() bool {
	if d.Secret == nil {
		return false
	}
	for key, content := range d.Data {
		if !content.Equal(d.Secret.Data[key]) {
			return false
		}
	}
	return true
}
