package plan

import (
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/rollout/workload"
)

// Need is something that Decide must know before it can finish.
type Need int

// The caller fills in the field of the Snapshot that has the same name, and calls Decide again.
const (
	NeedNothing Need = iota
	NeedInputs
	NeedOrder
	NeedSlot
)

// Decision is what to do about one workload, and what to say about it.
type Decision struct {
	Need Need
	// Err, unless nil, says why the workload cannot be restarted. Only Status is set beside it.
	Err error

	// Write is nil if the workload is to stay as it is.
	Write *Write
	// FreesSlot says that no earlier rollout of the workload counts towards Settings.Limit any more.
	FreesSlot bool
	// WakeAt, unless zero, is when time alone will change the Decision.
	WakeAt time.Time
	Memory Memory

	// Status is what `keyward status` and `keyward trace` show.
	Status Status
	// Progress is what a rotation waits for.
	Progress Progress
	// Problem, unless nil, is to be announced in an Event.
	Problem *problem.Problem
	// Warnings are announced too, and hold nothing up.
	Warnings []*problem.Problem
}

// Write is one patch of the workload. It carries the marker and the pod template
// together, so that no crash can leave one without the other.
type Write struct {
	Marker Marker
	// Stamp, unless empty, goes into the pod template, which makes Kubernetes replace the pods.
	Stamp string
	// BeginsRollout says that the stamp is new. Otherwise it is one that somebody has removed.
	BeginsRollout bool
	// EndsPause says to end Request.Pause.
	EndsPause bool
	// Job, unless empty, names the Job that a CronJob is to start first.
	Job string
	// Notices are to be recorded as Events once the patch has been stored.
	Notices []event.Notice
}

// IsStoredOn reports whether a workload has all that the write would give it.
func (w *Write) IsStoredOn(stored *workload.Workload) bool {
	hasStamp := w.Stamp == "" || stored.HasStamp(w.Stamp)
	staysPaused := w.EndsPause && stored.Paused
	return stored.GetAnnotations()[MarkerAnnotation] == w.Marker.String() && hasStamp && !staysPaused
}

// Status says whether the pods have the present content of what they read.
type Status struct {
	State   workload.State
	Message string
}

// Progress says which objects the pods do not have in their present version.
type Progress struct {
	// Versions has the resourceVersion of each object that was compared.
	Versions map[kube.Ref]string
	// Behind is the objects that some pods may lack, and Lag says why.
	Behind []kube.Ref
	Lag    Lag
	// IsPending says that a rollout is due or under way.
	IsPending bool
	// Record is for judging the workload's pods.
	Record pods.Record
}

// Lag is why a workload's pods lack a change. It follows the workload's name in a sentence.
type Lag string

// The lags. Users see them in the status of a ManagedSecret.
const (
	NoLag             Lag = ""
	InQuietPeriod     Lag = "is about to roll"
	Paused            Lag = "is paused"
	LacksInput        Lag = "lacks an input"
	HasInvalidWindow  Lag = "has an invalid window"
	WaitsForWindow    Lag = "waits for its window"
	WaitsForSlot      Lag = "waits for other rollouts"
	WaitsForDeletion  Lag = "waits for its pods to be deleted"
	WaitsForPartition Lag = "waits for its partition to be lowered"
	WaitsForOthers    Lag = "waits for the workloads that it names"
	WaitsForItsJob    Lag = "waits for its Job"
	Draining          Lag = "waits for its former pods to end"
	Rolling           Lag = "is rolling"
	Stuck             Lag = "is stuck rolling"
	Unreadable        Lag = "cannot be read"
	Failed            Lag = "cannot be restarted"
)

// State is how the metrics count a workload with this lag.
func (l Lag) State() workload.State {
	switch l {
	case NoLag:
		return workload.Current
	case Rolling, Draining:
		return workload.Rolling
	case Stuck:
		return workload.Stuck
	default:
		return workload.Behind
	}
}

// wakeAt keeps the earliest of the times that it is given. It ignores the zero time.
func (d *Decision) wakeAt(t time.Time) {
	if t.IsZero() {
		return
	}
	if d.WakeAt.IsZero() || t.Before(d.WakeAt) {
		d.WakeAt = t
	}
}
