package deliver

import (
	"time"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store/pool"
)

func destinationKind(ref kube.Ref) string {
	switch {
	case ref.Kind == pool.Kind:
		return metrics.Store
	case ref.Member != "":
		return metrics.Member
	}
	return metrics.Namespace
}

// CollectMetrics counts the targets by state.
func (e *Engine) CollectMetrics(c metrics.Scrape) {
	b := e.board
	b.mu.Lock()
	defer b.mu.Unlock()
	for owner, p := range b.routes {
		for ref := range p.claims {
			if result := p.outcomes[ref]; !p.route.implies(ref) && result.state != withdrawn {
				c.Add(metrics.Targets, 1, owner.Dialect, destinationKind(ref), stateName(result))
			}
		}
		if invalid := p.route.Invalid; invalid != nil && invalid.Reason != problem.Progressing {
			// It claims nothing, and its copies go stale.
			for ref := range b.copiesOf[owner] {
				c.Add(metrics.Targets, 1, owner.Dialect, destinationKind(ref), "failed")
			}
			if len(b.copiesOf[owner]) == 0 && invalid.Reason != problem.Orphaned {
				c.Add(metrics.Targets, 1, owner.Dialect, metrics.Namespace, "failed")
			}
		}
		legs := summary{Status: Status{Route: p.route}}
		if b.summarizeLegs(&legs); len(p.route.Legs) > 0 {
			c.Add(metrics.Targets, legs.Wanted, owner.Dialect, metrics.Member, "failed")
			c.Add(metrics.Targets, legs.Skipped, owner.Dialect, metrics.Member, "skipped")
		}
	}
}

// stateName goes by the last pass, so a change that is on its way does not show.
func stateName(result outcome) string {
	switch {
	case result.state == current:
		return "current"
	case result.state == skipped:
		return "skipped"
	case result.problem == nil || result.problem.Reason == problem.Progressing:
		return "pending"
	case result.problem.Reason == problem.Conflict || result.problem.Reason == problem.KeyConflict || result.problem.Reason == problem.Contended:
		return "conflict"
	}
	return "failed"
}

// forgetChanges keeps the time that a standby has waited from counting as that of a delivery.
func (b *board) forgetChanges() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, t := range b.targets {
		t.changedAt = time.Time{}
	}
}

// measure counts what a pass has written for a claim: a repair, or the delivery of a change.
func (p *pass) measure(repaired bool) {
	if repaired {
		metrics.Repairs.WithLabelValues("copy").Inc()
	} else if !p.changedAt.IsZero() {
		metrics.Delivery.WithLabelValues(destinationKind(p.ref)).Observe(time.Since(p.changedAt).Seconds())
	}
}
