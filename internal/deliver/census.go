package deliver

import (
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/metrics"
	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/remote"
)

func destinationKind(ref kube.Ref) string {
	switch {
	case ref.Kind == remote.Kind:
		return metrics.Store
	case ref.Member != "":
		return metrics.Member
	}
	return metrics.Namespace
}

// Census counts the targets by state.
func (e *Engine) Census(c metrics.Census) {
	b := e.board
	b.mu.Lock()
	defer b.mu.Unlock()
	for owner, p := range b.routes {
		for ref := range p.claims {
			if result := p.outcomes[ref]; !p.route.implies(ref) && result.state != withdrawn {
				c.Add(metrics.Targets, 1, owner.Dialect, destinationKind(ref), stateName(result))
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

// measure counts what a pass has written for a claim: a repair, or the delivery of a change.
func (p *pass) measure(repaired bool) {
	if repaired {
		metrics.Repairs.WithLabelValues("copy").Inc()
	} else if !p.changedAt.IsZero() {
		metrics.Delivery.WithLabelValues(destinationKind(p.ref)).Observe(time.Since(p.changedAt).Seconds())
	}
}
