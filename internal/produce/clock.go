package produce

import (
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/value"
)

// clockTolerance is how far the clocks of two healthy machines may differ.
const clockTolerance = 5 * time.Minute

// distrustFutureTimes corrects the times that a wrong clock has left in the ledger.
// They would hold back every rotation, and keep a former value published.
func (p *pass) distrustFutureTimes() {
	limit := p.now.Add(clockTolerance)
	if serverTime := p.Cluster.ServerTime(); serverTime.After(limit) {
		p.clockBehindBy = serverTime.Sub(p.now)
	}

	// Nothing in the ledger happened after it was written.
	latest := p.now
	if p.stored != nil && !p.stored.LastWritten().IsZero() && p.stored.LastWritten().Before(latest) {
		latest = p.stored.LastWritten()
	}
	corrected := p.book.Clone()
	names := problem.List(corrected.RedateAfter(limit, latest), 5)
	switch {
	case names == "":
	case p.clockBehindBy > 0:
		// Dating the values back would rotate them as soon as our clock is put right.
		p.note(problem.ClockAhead, "the times of %s lie in the future, because Keyward's clock is behind the API server's; correct the clock of its node", names)
		p.wakeAt(limit)
	default:
		p.book = corrected
		p.news = append(p.news, event.Warning(string(problem.ClockAhead), "The ledger had times in the future for %s, from a wrong clock; they now count from %s",
			names, latest.UTC().Format(time.RFC3339)))
	}
}

// isMisdated reports whether a leaf certificate was issued by a clock that was ahead, so that
// no client accepts it yet. Such a CA is only reported, as replacing it would concern all who trust it.
func isMisdated(parts sensitive.Data, now time.Time) bool {
	chain, err := value.ParseCertificates(parts[value.PartCertificate].Reveal())
	return err == nil && !chain[0].IsCA && chain[0].NotBefore.After(now.Add(clockTolerance))
}
