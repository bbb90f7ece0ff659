package plan

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	// maxUses keeps a marker to about half of what annotations can hold.
	maxUses = 1000
	// poll is how soon to decide again while waiting for something that wakes no job. That calls no server.
	poll = time.Second
)

// Decide says what to do about a workload.
func Decide(s Snapshot) Decision {
	d := s.decide()
	d.Warnings = slices.Concat(s.Request.Warnings, d.Warnings)
	return d
}

func (s Snapshot) decide() Decision {
	w := s.Workload
	if _, invalid := workload.OptsIn(w.GetAnnotations()); invalid != nil {
		return refuse(problem.Stall(problem.Doubtful, `%s is neither "true" nor "false", so %s is not restarted`, v1alpha1.AnnotationRestart, w.Ref))
	}
	if !s.IsCovered() {
		return Decision{Memory: s.Memory}
	}
	if err := cmp.Or(w.Unreadable, checkMarkerFormat(w)); err != nil {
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
	s.weigh(&c)
	if w.Ref.Kind == workload.CronJob {
		return s.decideForCronJob(c)
	}
	return s.decideFrom(c)
}

func refuse(err error) Decision {
	return Decision{Err: err, Status: Status{workload.Unknown, err.Error()}}
}

// decideFrom decides about a workload whose inputs have all been compared with its marker.
func (s Snapshot) decideFrom(c comparison) Decision {
	d := s.newDecision(c)
	if s.Workload.Idle() {
		// There are no pods, so the next ones will start with the present content.
		c.withoutRestart = c.afterRestart
		c.changed = nil
	}
	rollout, notices := s.correctFutureStart(s.marker().Rollout)
	rollout = s.followRollout(&d, rollout)
	d.addBehind(c)
	d.Progress.IsPending = len(c.changed) > 0 || !rollout.Began.IsZero()
	d.Progress.Record = s.recordOf(c)

	if len(c.changed) > 0 && s.mayRestart(&d, c) {
		d.Write = s.restart(c, rollout, d.FreesSlot, notices)
		return d
	}
	d.Write = s.record(c, rollout, notices)
	s.paceRepairs(&d)
	return d
}

func (s Snapshot) newDecision(c comparison) Decision {
	d := Decision{Status: s.status(c), Progress: Progress{Versions: c.versions}, Memory: Memory{repairs: s.Memory.repairs}}
	if marker := s.marker(); marker.ID == s.signer().id() {
		d.Memory.Marker = marker
	}
	if c.isProvisional {
		d.Progress.Versions = nil
		d.wakeAt(s.Now.Add(poll))
	}
	if pause := s.Request.Pause; pause != nil && !s.endsPause() {
		d.wakeAt(pause.Until)
	}
	return d
}

func (s Snapshot) signer() signer { return signer{s.Inputs.Key, string(s.Workload.GetUID())} }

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
	content := c.fingerprint()
	if content == before.content {
		return before
	}
	return pendingChange{content: content, first: cmp.Or(before.first, s.Now), last: s.Now}
}

// dueAt is when a pending change has waited long enough for others to follow it.
func (s Snapshot) dueAt(pending pendingChange) time.Time {
	if s.Request.Delay > 0 {
		return pending.first.Add(s.Request.Delay)
	}
	return slices.MinFunc([]time.Time{pending.last.Add(s.Quiet), pending.first.Add(s.MaxDelay)}, time.Time.Compare)
}

// mayRestart reports whether a rollout can begin now. If not, it notes in d what that waits for.
func (s Snapshot) mayRestart(d *Decision, c comparison) bool {
	d.Memory.pending = s.pendingAfter(c)
	due := s.dueAt(d.Memory.pending)
	hold := cmp.Or(s.hold(c), s.holdForOrder())
	if s.Order != nil {
		d.Warnings = append(d.Warnings, s.Order.Warnings...)
	}
	switch {
	case s.Now.Before(due):
		d.Progress.Lag = InQuietPeriod
		d.wakeAt(due)
	case hold != nil:
		s.report(d, hold)
	case s.Order == nil && HasOrder(s.Workload.GetAnnotations()):
		d.Need = NeedOrder
	case s.Order != nil && s.Order.IsUnknown:
		d.Progress.Lag = InQuietPeriod
		d.wakeAt(s.Now.Add(poll))
	case s.Workload.OnDelete, s.Workload.Ref.Kind == workload.CronJob:
		// These replace no pod, so they need no slot. With OnDelete, a new template shows which pods have been replaced.
		return true
	case s.Slot == nil:
		d.Need = NeedSlot
	case !s.Slot.Granted:
		s.report(d, s.holdForSlot())
	default:
		return true
	}
	return false
}

// restart returns the write that begins a rollout. It keeps the reasons of an earlier one that is not over. It keeps that one's
// start only if it still has its slot: one that was stuck would otherwise count as stuck at once, and free the new slot too.
func (s Snapshot) restart(c comparison, earlier Rollout, lostItsSlot bool, notices []event.Notice) *Write {
	reasons := sets.New(earlier.For...)
	for _, use := range c.changed {
		reasons.Insert(nameOf(use))
	}
	rollout := Rollout{Began: earlier.Began, Stamp: s.Now.UTC().Format(time.RFC3339Nano), For: sets.List(reasons)}
	if lostItsSlot {
		rollout.Began = s.thisSecond()
	}
	if !s.Workload.OnDelete {
		notices = append(notices, event.Normal("Restarted", "Began a rollout for a change to %s", describe(c.changed)))
	}
	return &Write{Marker: s.newMarker(c.afterRestart, rollout), Stamp: rollout.Stamp, BeginsRollout: true, EndsPause: s.endsPause(), Notices: notices}
}

// record returns the write that brings the marker up to date and begins no rollout, or nil if none is needed.
func (s Snapshot) record(c comparison, rollout Rollout, notices []event.Notice) *Write {
	write := &Write{Marker: s.newMarker(c.withoutRestart, rollout), EndsPause: s.endsPause(), Notices: notices}
	if s.isUndone(rollout) {
		write.Stamp = rollout.Stamp
	}
	if write.IsStoredOn(s.Workload) {
		return nil
	}
	if write.EndsPause {
		write.Notices = append(write.Notices, event.Normal("Resumed", "Resumed it, because the pause that %s records is over", s.Request.Pause.Annotation))
	}
	return write
}

func (s Snapshot) newMarker(reads map[string]reading, rollout Rollout) Marker {
	return Marker{Format: markerFormat, ID: s.signer().id(), Reads: reads, Rollout: rollout}
}

func (s Snapshot) thisSecond() time.Time { return s.Now.UTC().Truncate(time.Second) }
