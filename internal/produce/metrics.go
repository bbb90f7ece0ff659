package produce

import (
	"time"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
)

// CollectMetrics counts the Secrets, and the values that are overdue or about to expire.
func (e *Engine) CollectMetrics(scrape metrics.Scrape) {
	now := e.Clock.Now()
	scrape.Add(metrics.AccountsFailing, 0) // The alert has a series before there is an account.
	e.memories.each(func(owner owned.Owner, mem *memory) {
		if mem.last.versions == nil {
			return // No job has had an outcome yet.
		}
		failure := mem.last.outcome.Problem
		failed := failure != nil && failure.Reason != problem.Progressing
		scrape.Count(metrics.Secrets, !failed, owner.Dialect, "ready")
		scrape.Count(metrics.Secrets, failed, owner.Dialect, "failed")
		for _, v := range mem.values {
			scrape.Earliest(metrics.Oldest, v.Since, owner.Dialect)
			scrape.Count(metrics.Overdue, isOverdue(v, now), owner.Dialect)
			if v.Account != nil {
				countAccount(scrape, v.Account)
			}
			if v.IsCertificate && !v.NotAfter.IsZero() {
				scrape.Earliest(metrics.Expiry, v.NotAfter, owner.Dialect)
				scrape.Count(metrics.Expiring, isExpiring(v, now), owner.Dialect)
			}
		}
	})
}

func countAccount(scrape metrics.Scrape, state *plan.AccountState) {
	for _, phase := range plan.AccountPhases {
		scrape.Count(metrics.Accounts, phase == state.Phase, string(phase))
	}
	scrape.Count(metrics.AccountsFailing, state.IsFailing)
}

func isOverdue(v plan.ValueState, now time.Time) bool {
	return !v.NextRotation.IsZero() && now.Sub(v.NextRotation) > time.Minute
}

// isExpiring reports whether a certificate is in the last sixth of its life, with no renewal ahead.
func isExpiring(v plan.ValueState, now time.Time) bool {
	return !v.NextRotation.After(now) && v.NotAfter.Sub(now) < v.NotAfter.Sub(v.Since)/6
}
