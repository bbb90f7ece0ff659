package plan

import (
	"fmt"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// status describes the workload as it is before the Decision has been applied.
// What is known comes first: a rollout shows even if the inputs could not be compared.
func (s Snapshot) status(c comparison) Status {
	if s.Workload.Ref.Kind == workload.CronJob && !workload.RunsOnChange(s.Workload.GetAnnotations()) {
		return Status{workload.Current, "it needs no restart after a change, as " + nextRunReads}
	}
	if len(c.changed) > 0 {
		message := "its pods lack a change to " + describe(c.changed)
		if hold := s.hold(c); hold != nil {
			message += ", as " + hold.cause
		}
		return Status{workload.Behind, message}
	}
	marker := s.marker()
	switch {
	case len(c.missing) > 0:
		return Status{workload.Behind, "new pods could not start without " + describe(c.missing) + "; create that"}
	case s.stageOf(marker.Rollout) != over:
		return s.statusOfRollout(marker.Rollout)
	case c.err != nil:
		return Status{workload.Unknown, c.err.Error()}
	case marker.ID != s.signer().id():
		return Status{workload.Unknown, "there is no telling what its pods were started with"}
	}
	return Status{workload.Current, "nothing that it reads has changed"}
}

func (s Snapshot) statusOfRollout(rollout Rollout) Status {
	began := rollout.Began.Format(time.RFC3339)
	switch stage := s.stageOf(rollout); {
	case stage == awaitsDeletion:
		return Status{workload.Behind, "it has the strategy OnDelete, so its pods keep the former values; delete them"}
	case stage == atPartition:
		return Status{workload.Behind, fmt.Sprintf("it has the partition %d, so the pods below that keep the former values; lower it", s.Workload.Partition)}
	case stage == stuck:
		return Status{workload.Stuck, "it has not finished the rollout that began at " + began}
	case stage == draining:
		return Status{workload.Rolling, "it " + string(Draining)}
	case kube.InFuture(rollout.Began, s.Now):
		return Status{workload.Unknown, "its rollout is recorded as beginning at " + began + ", which lies in the future; check this machine's clock, and those of the nodes that run Keyward"}
	}
	return Status{workload.Rolling, "it is rolling"}
}

// describe names a few uses, for a message.
func describe(uses []workload.Use) string {
	const most = 5
	var names []string
	for _, use := range uses {
		names = append(names, use.String())
	}
	return problem.List(names, most)
}
