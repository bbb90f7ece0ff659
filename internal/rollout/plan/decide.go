package plan

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/rollout/workload"
)

// maxUses keeps a marker to about half of what annotations can hold.
const maxUses = 1000

// Decide says what to do about a workload.
func Decide(s Snapshot) Decision {
	w := s.Workload
	optedIn, invalid := workload.OptsIn(w.GetAnnotations())
	if invalid != nil {
		return refuse(problem.Stall(problem.Doubtful, `%s is neither "true" nor "false", so %s is not restarted`, v1alpha1.AnnotationRestart, w.Ref))
	}
	if !optedIn {
		return Decision{Memory: s.Memory}
	}
	if err := checkMarkerFormat(w); err != nil {
		return refuse(err)
	}
	if len(s.Uses) > maxUses {
		err := problem.Stall(problem.TooLarge, "it reads %d keys and objects, and at most %d can be followed; use envFrom, or whole volumes", len(s.Uses), maxUses)
		return Decision{Err: err, Status: s.status(comparison{err: err})}
	}
	if s.Inputs == nil {
		return Decision{Need: NeedInputs}
	}
	c := compare(s.marker(), s.signer(), s.Uses, s.Inputs)
	if c.err != nil {
		return Decision{Err: c.err, Status: s.status(c)}
	}
	return s.decideFrom(c)
}

func refuse(err error) Decision {
	return Decision{Err: err, Status: Status{workload.Unknown, err.Error()}}
}

// decideFrom decides about a workload whose inputs have all been compared with its marker.
func (s Snapshot) decideFrom(c comparison) Decision {
	d := Decision{Status: s.status(c), Memory: Memory{Marker: s.marker()}, Progress: Progress{Versions: c.versions}}
	if s.Workload.Idle() {
		// There are no pods, so the next ones will start with the present content.
		c.withoutRestart = c.afterRestart
		c.changed = nil
	}
	rollout, notices := s.correctFutureStart(s.marker().Rollout)
	rollout = s.followRollout(&d, rollout)
	d.addBehind(c)

	if len(c.changed) > 0 {
		d.Memory.pending = s.pendingAfter(c)
		if s.mayRestart(&d, c) {
			d.Write = s.restart(c, rollout, notices)
			return d
		}
	}
	d.Write = s.record(c, rollout, notices)
	return d
}

// marker returns the workload's marker. A replace by kubectl or a GitOps tool takes
// the annotation off, and then the remembered marker applies.
func (s Snapshot) marker() Marker {
	if stored := s.Workload.GetAnnotations()[MarkerAnnotation]; stored != "" {
		return ParseMarker(stored)
	}
	return s.Memory.Marker
}

func (s Snapshot) signer() signer { return signer{s.Inputs.Key, string(s.Workload.GetUID())} }

// correctFutureStart makes a rollout whose recorded start lies in the future count from now.
// It would otherwise never time out, and would hold up the workloads that wait for its slot.
// The stamp stays as it is, because a new one would restart the pods.
func (s Snapshot) correctFutureStart(rollout Rollout) (Rollout, []event.Notice) {
	if rollout.isOver(s.Workload) || !kube.InFuture(rollout.Began, s.Now) {
		return rollout, nil
	}
	notice := event.Warning(string(problem.ClockAhead),
		"The rollout of %s was recorded as beginning at %s, which lies in the future, so it counts from now; check the clocks of the nodes that run Keyward",
		s.Workload.Ref, rollout.Began.Format(time.RFC3339))
	rollout.Began = s.thisSecond()
	return rollout, []event.Notice{notice}
}

// followRollout notes in d how far an earlier rollout has come. It returns
// what to record of that rollout, which is nothing once it is over.
func (s Snapshot) followRollout(d *Decision, rollout Rollout) Rollout {
	w := s.Workload
	if rollout.isOver(w) {
		d.FreesSlot = true
		return Rollout{}
	}
	d.Progress.Behind = rollout.Objects(w.Ref)
	switch {
	case w.OnDelete:
		d.FreesSlot = true
		d.Progress.Lag = WaitsForDeletion
		d.Problem = problem.Stall(problem.RestartHeld, "%s has the strategy OnDelete, so its pods keep the former values; delete them", w.Ref)
	case s.isOverdue(rollout):
		d.FreesSlot = true
		d.Progress.Lag = Stuck
		d.Problem = problem.Wait(problem.RolloutStuck, "%s has not finished the rollout that began at %s, and no longer holds up others; see its pods", w.Ref, rollout.Began.Format(time.RFC3339))
	default:
		d.Progress.Lag = Rolling
		d.wakeAt(rollout.Began.Add(s.Timeout))
	}
	return rollout
}

func (s Snapshot) isOverdue(rollout Rollout) bool {
	return s.Workload.Overdue || !s.Now.Before(rollout.Began.Add(s.Timeout))
}

// addBehind notes the objects that have changed, or have gone, since the pods started.
func (d *Decision) addBehind(c comparison) {
	for _, use := range c.changed {
		d.Progress.Behind = append(d.Progress.Behind, use.Object)
	}
	if len(c.gone) > 0 {
		d.Progress.Behind = append(d.Progress.Behind, c.gone...)
		d.Progress.Lag = cmp.Or(d.Progress.Lag, LacksInput)
	}
}

// pendingAfter starts the quiet period again if the inputs have changed since the last Decision.
func (s Snapshot) pendingAfter(c comparison) pendingChange {
	before := s.Memory.pending
	content := Marker{Reads: c.afterRestart}.String()
	if content == before.content {
		return before
	}
	return pendingChange{content: content, first: cmp.Or(before.first, s.Now), last: s.Now}
}

// mayRestart reports whether a rollout can begin now. If not, it notes in d what that waits for.
func (s Snapshot) mayRestart(d *Decision, c comparison) bool {
	pending := d.Memory.pending
	due := slices.MinFunc([]time.Time{pending.last.Add(s.Quiet), pending.first.Add(s.MaxDelay)}, time.Time.Compare)
	hold := s.hold(c)
	switch {
	case s.Now.Before(due):
		d.Progress.Lag = InQuietPeriod
		d.wakeAt(due)
	case hold != nil:
		d.Progress.Lag = hold.lag
		d.Problem = problem.Wait(problem.RestartHeld, "%s is not restarted yet, as %s", s.Workload.Ref, hold.cause)
		d.wakeAt(hold.until)
	case s.Workload.OnDelete:
		// A new template replaces no pod, so it needs no slot. It shows which pods have been replaced.
		return true
	case s.Slot == nil:
		d.Need = NeedSlot
	case !s.Slot.Granted:
		d.Progress.Lag = WaitsForSlot
		d.wakeAt(s.Slot.RetryAt)
	default:
		return true
	}
	return false
}

// restart returns the write that begins a rollout. One that is in progress keeps its start and its reasons.
func (s Snapshot) restart(c comparison, earlier Rollout, notices []event.Notice) *Write {
	reasons := sets.New(earlier.For...)
	for _, use := range c.changed {
		reasons.Insert(nameOf(use))
	}
	rollout := Rollout{
		Began: cmp.Or(earlier.Began, s.thisSecond()),
		Stamp: s.Now.UTC().Format(time.RFC3339Nano),
		For:   sets.List(reasons),
	}
	if !s.Workload.OnDelete {
		notices = append(notices, event.Normal("Restarted", "Began a rollout for a change to %s", describe(c.changed)))
	}
	return &Write{Marker: s.newMarker(c.afterRestart, rollout), Stamp: rollout.Stamp, BeginsRollout: true, Notices: notices}
}

// record returns the write that brings the marker up to date and begins no rollout, or nil if none is needed.
func (s Snapshot) record(c comparison, rollout Rollout, notices []event.Notice) *Write {
	write := &Write{Marker: s.newMarker(c.withoutRestart, rollout), Notices: notices}
	if write.Marker.IsStoredOn(s.Workload) {
		return nil
	}
	if rollout.isUndone(s.Workload) {
		write.Stamp = rollout.Stamp
	}
	return write
}

func (s Snapshot) newMarker(reads map[string]reading, rollout Rollout) Marker {
	return Marker{Format: markerFormat, ID: s.signer().id(), Reads: reads, Rollout: rollout}
}

func (s Snapshot) thisSecond() time.Time { return s.Now.UTC().Truncate(time.Second) }
