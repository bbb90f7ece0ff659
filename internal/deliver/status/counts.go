package status

import (
	"iter"
	"time"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
)

// Labels are those of the metric of targets, besides the dialect.
type Labels struct{ Destination, State string }

// Counts has the number of a route's targets by their labels.
type Counts map[Labels]int

func (c Counts) add(target kube.Ref, outcome plan.Outcome) {
	c[Labels{destinationLabel(target), stateLabel(outcome)}]++
}

// Count counts a route's targets, apart from those in Summary.Missing. It takes no State, which would copy
// every target at each scrape. copies is called only for a route that is invalid.
func Count(progress targets.Progress, links iter.Seq2[kube.Ref, targets.Link], copies func() []kube.Ref) Counts {
	counts := Counts{}
	for target, link := range links {
		if link.IsClaimed && !progress.Route.Implies(target) && link.Outcome.State != plan.Withdrawn {
			counts.add(target, link.Outcome)
		}
	}
	// An invalid route claims nothing, and its copies go stale.
	if invalid := progress.Route.Invalid; invalid != nil && invalid.Reason != problem.Progressing {
		stale := copies()
		for _, target := range stale {
			counts[Labels{destinationLabel(target), "failed"}]++
		}
		if len(stale) == 0 && invalid.Reason != problem.Orphaned {
			counts[Labels{metrics.Namespace, "failed"}]++
		}
	}
	if len(progress.Route.Members) > 0 {
		var members Summary
		for _, member := range progress.Members {
			members.countMember(member)
		}
		counts[Labels{metrics.Member, "failed"}] += members.Wanted
		counts[Labels{metrics.Member, "skipped"}] += members.Skipped
	}
	return counts
}

func destinationLabel(target kube.Ref) string {
	switch {
	case spec.IsRemote(target):
		return metrics.Store
	case target.Member != "":
		return metrics.Member
	}
	return metrics.Namespace
}

// stateLabel goes by the last job, so a change that is on its way does not show.
func stateLabel(outcome plan.Outcome) string {
	switch {
	case outcome.State == plan.Current:
		return "current"
	case outcome.State == plan.Skipped:
		return "skipped"
	case outcome.Problem == nil:
		return "pending"
	}
	switch outcome.Problem.Reason {
	case problem.Progressing:
		return "pending"
	case problem.Conflict, problem.KeyConflict, problem.Contended:
		return "conflict"
	}
	return "failed"
}

// MeasureWrite counts a write of a target's data: a repair, or the delivery of a change.
func MeasureWrite(job *targets.Job, isRepair bool) {
	if isRepair {
		metrics.Repairs.WithLabelValues("copy").Inc()
	} else if !job.SourceChangedAt.IsZero() {
		metrics.Delivery.WithLabelValues(destinationLabel(job.Snapshot.Target)).Observe(time.Since(job.SourceChangedAt).Seconds())
	}
}
