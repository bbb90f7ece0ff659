package plan

import (
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/rollout/pods"
)

// stage is how far a rollout that Keyward has begun has come.
type stage int

const (
	over stage = iota
	rolling
	// draining is after the workload's status says that it has rolled out. That does not count pods which are being deleted.
	draining
	stuck
	awaitsDeletion
	atPartition
)

func (s Snapshot) stageOf(rollout Rollout) stage {
	w := s.Workload
	hasRolled := w.RolledOut() && !s.isUndone(rollout)
	switch {
	case rollout.Began.IsZero(), hasRolled && len(s.formerPods(rollout)) == 0:
		return over
	case w.OnDelete && !hasRolled:
		return awaitsDeletion
	case w.HasReachedPartition() && !hasRolled && !s.isUndone(rollout):
		return atPartition
	case !rollout.AtPartition && (w.Overdue || !s.Now.Before(rollout.Began.Add(s.Timeout))):
		return stuck
	case hasRolled:
		return draining
	}
	return rolling
}

// formerPods returns the pods that a rollout is to replace, and that are still there.
func (s Snapshot) formerPods(rollout Rollout) []*pods.Pod {
	return slices.DeleteFunc(slices.Clone(s.Pods), func(pod *pods.Pod) bool { return pod.IsFrom(rollout.Stamp) })
}

// isUndone reports whether the pod template has lost the stamp, as it does in a replace or an undo, so that Kubernetes would keep former pods.
func (s Snapshot) isUndone(rollout Rollout) bool {
	if !rollout.lacksStampOn(s.Workload) {
		return false
	}
	return !s.seesAllPods() || slices.ContainsFunc(s.formerPods(rollout), isStaying)
}

// seesAllPods reports whether Snapshot.Pods has as many as the workload says that it has.
func (s Snapshot) seesAllPods() bool {
	staying := 0
	for _, pod := range s.Pods {
		if isStaying(pod) {
			staying++
		}
	}
	return staying >= max(1, int(s.Workload.Present))
}

func isStaying(pod *pods.Pod) bool { return !pod.Draining }

// correctFutureStart makes a rollout whose recorded start lies in the future count from now.
// It would otherwise never time out. The stamp stays as it is, because a new one would restart the pods.
func (s Snapshot) correctFutureStart(rollout Rollout) (Rollout, []event.Notice) {
	recorded := s.storedMarker().Began
	if s.stageOf(rollout) == over || !kube.InFuture(recorded, s.Now) {
		return rollout, nil
	}
	notice := event.Warning(string(problem.ClockAhead),
		"The rollout of %s was recorded as beginning at %s, which lies in the future, so it counts from now; check the clocks of the nodes that run Keyward",
		s.Workload.Ref, recorded.Format(time.RFC3339))
	if kube.InFuture(rollout.Began, s.Now) {
		rollout.Began = s.thisSecond()
	}
	return rollout, []event.Notice{notice}
}

// followRollout notes in d how far an earlier rollout has come. It returns
// what to record of that rollout, which is nothing once it is over.
func (s Snapshot) followRollout(d *Decision, rollout Rollout) Rollout {
	w, stage := s.Workload, s.stageOf(rollout)
	d.FreesSlot = stage != rolling && stage != draining
	if stage == over {
		return Rollout{}
	}
	if rollout.AtPartition && stage != atPartition {
		// Someone has lowered the partition. The time spent waiting for that is no sign of being stuck.
		rollout.Began = s.thisSecond()
	}
	rollout.AtPartition = stage == atPartition
	d.Progress.Behind = rollout.Objects(w.Ref)
	switch stage {
	case awaitsDeletion:
		d.Progress.Lag = WaitsForDeletion
		d.Problem = problem.Stall(problem.RestartHeld, "%s has the strategy OnDelete, so its pods keep the former values; delete them", w.Ref)
	case atPartition:
		d.Progress.Lag = WaitsForPartition
		d.Problem = problem.Stall(problem.RestartHeld, "%s has the partition %d, so the pods below that keep the former values; lower it", w.Ref, w.Partition)
	case stuck:
		d.Progress.Lag = Stuck
		d.Problem = problem.Wait(problem.RolloutStuck, "%s has not finished the rollout that began at %s, and no longer holds up others; see its pods", w.Ref, rollout.Began.Format(time.RFC3339))
	case draining:
		d.Progress.Lag = Draining
		d.wakeAt(rollout.Began.Add(s.Timeout))
	default:
		d.Progress.Lag = Rolling
		d.wakeAt(rollout.Began.Add(s.Timeout))
	}
	return rollout
}
