package plan

import (
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/value"
)

// clockTolerance is how far the clocks of two healthy machines may differ.
const clockTolerance = 5 * time.Minute

// correctFutureTimes corrects the times that a wrong clock has left in the ledger.
// They would hold back every rotation, and keep a former value published.
func (d *decider) correctFutureTimes() error {
	limit := d.Now.Add(clockTolerance)
	if d.snapshot.ServerTime.After(limit) {
		d.clockBehindBy = d.snapshot.ServerTime.Sub(d.Now)
	}
	latest := d.latestPossibleChange()
	corrected := d.Ledger.Clone()
	names := problem.List(corrected.RedateAfter(limit, latest), 5)
	switch {
	case names == "":
	case d.clockBehindBy > 0:
		// Dating the values back would rotate them as soon as our clock is put right.
		d.Warn(problem.ClockAhead, "the times of %s lie in the future, because Keyward's clock is behind the API server's; correct the clock of its node", names)
		d.WakeAt(limit)
	default:
		d.Ledger = corrected
		d.Announce(event.Warning(string(problem.ClockAhead), "The ledger had times in the future for %s, from a wrong clock; they now count from %s",
			names, latest.UTC().Format(time.RFC3339)))
	}
	return nil
}

// latestPossibleChange is when the API server last stored the ledger. Nothing in the ledger can have happened after that.
func (d *decider) latestPossibleChange() time.Time {
	if d.snapshot.Ledger == nil {
		return d.Now
	}
	if written := d.snapshot.Ledger.LastWritten(); !written.IsZero() && written.Before(d.Now) {
		return written
	}
	return d.Now
}

// isLeafFromTheFuture reports whether a leaf certificate was issued by a clock that was ahead, so that no
// client accepts it yet. Such a CA is only reported, because replacing it would concern all who trust it.
func isLeafFromTheFuture(parts sensitive.Data, now time.Time) bool {
	chain, err := value.ParseCertificates(parts[value.PartCertificate].Reveal())
	return err == nil && !chain[0].IsCA && chain[0].NotBefore.After(now.Add(clockTolerance))
}
