package produce

import (
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/problem"
)

// tally is what metrics need of an owner. The engine's lock guards it.
type tally struct {
	known, failed bool
	// values is as last published, and certificates names some of them.
	values       []ValueState
	certificates []string
}

func (t *tally) note(recipe *Recipe, outcome Outcome) {
	t.known, t.failed = true, outcome.Problem != nil && outcome.Problem.Reason != problem.Progressing
	if outcome.Secret == "" {
		return
	}
	t.values, t.certificates = outcome.Values, nil
	for _, v := range recipe.Values {
		if v.isCertificate() {
			t.certificates = append(t.certificates, v.Name)
		}
	}
}

// CollectMetrics counts the Secrets, and finds the values that time bears on.
func (e *Engine) CollectMetrics(c metrics.Scrape) {
	now := e.Clock.Now()
	e.mu.Lock()
	defer e.mu.Unlock()
	for owner, mem := range e.memories {
		if !mem.tally.known {
			continue
		}
		c.Count(metrics.Secrets, !mem.tally.failed, owner.Dialect, "ready")
		c.Count(metrics.Secrets, mem.tally.failed, owner.Dialect, "failed")
		for _, v := range mem.tally.values {
			c.Earliest(metrics.Oldest, v.Since, owner.Dialect)
			c.Count(metrics.Overdue, !v.NextRotation.IsZero() && now.Sub(v.NextRotation) > time.Minute, owner.Dialect)
			if slices.Contains(mem.tally.certificates, v.Name) && !v.NotAfter.IsZero() {
				c.Earliest(metrics.Expiry, v.NotAfter, owner.Dialect)
				c.Count(metrics.Expiring, !v.NextRotation.After(now) && v.NotAfter.Sub(now) < v.NotAfter.Sub(v.Since)/6, owner.Dialect)
			}
		}
	}
}
