package plan

import (
	"math/rand/v2"
	"time"

	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/ledger"
)

// These are the least intervals between two calls for one credential, whatever its issuer says.
const (
	// leastLeaseTerm is short because a lease's lifetime is a duration, which no wrong clock can shorten.
	leastLeaseTerm = 2 * time.Second
	leastTerm      = 10 * time.Second
	// expiredTerm is for a credential that had expired when it came. Either a clock or the issuer is wrong.
	expiredTerm = 5 * time.Minute
)

// firstTerm is that of a credential which was asked for at now.
func firstTerm(issued credential.Credential, now time.Time) ledger.Term {
	notAfter := issued.NotAfter
	if issued.Lifetime > 0 {
		notAfter = now.Add(issued.Lifetime)
	}
	switch {
	case notAfter.IsZero():
		return ledger.Term{From: ledger.Stamp(now)}
	case issued.Lease != nil:
		return termUntil(notAfter, now, issued.Lifetime, leastLeaseTerm)
	case !ledger.Stamp(notAfter).After(now):
		return termUntil(notAfter, now, 0, expiredTerm+jitter(expiredTerm))
	}
	return termUntil(notAfter, now, notAfter.Sub(now), leastTerm)
}

// termUntil is due for renewal when a third of lifetime is left, or up to a tenth of it sooner.
// The jitter keeps credentials that were issued together from staying together.
func termUntil(notAfter, now time.Time, lifetime, least time.Duration) ledger.Term {
	renewAt := notAfter.Add(-lifetime/3 - jitter(lifetime))
	return ledger.Term{From: ledger.Stamp(now), NotAfter: ledger.Stamp(notAfter), RenewAt: ledger.Stamp(later(renewAt, now.Add(least)))}
}

func jitter(of time.Duration) time.Duration { return rand.N(of/10 + 1) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// cameExpired reports whether the issuer dated a credential's end before the time at which we asked for it.
func cameExpired(term ledger.Term) bool {
	return !term.NotAfter.IsZero() && !term.NotAfter.After(term.From)
}

// isDue is also true for a term that a clock far ahead has dated, which would otherwise outlast its credential.
func (d *Draft) isDue(term ledger.Term) bool {
	return d.hasPassed(term.RenewAt) || term.From.After(d.Now.Add(clockTolerance))
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }
