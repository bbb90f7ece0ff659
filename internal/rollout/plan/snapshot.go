// Package plan decides what to do about one workload: whether its pods lack a change,
// whether it may be restarted now, and what to record on it. It does no I/O.
package plan

import (
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/rollout/workload"
)

// Settings pace the rollouts.
type Settings struct {
	// A rollout begins once nothing has changed for Quiet, or MaxDelay after the first change.
	Quiet, MaxDelay time.Duration
	Window          Window
	// Limit, unless zero, is how many rollouts may be in progress at once.
	Limit int
	// Timeout is how long a rollout may take before it is stuck, and no longer counts towards Limit.
	Timeout time.Duration
}

// Snapshot is all that Decide looks at.
type Snapshot struct {
	Settings
	Now      time.Time
	Workload *workload.Workload
	Request  Request
	// Pods is those of the workload's pods that can be seen.
	Pods []*pods.Pod
	// RunsOurJob is as the function of that name returns it.
	RunsOurJob bool
	// Uses is what to follow, as Workload.Uses returns it. A caller that asks about one object leaves out the rest.
	Uses   map[workload.Use]bool
	Memory Memory

	// Inputs is nil until Decide has asked for it with NeedInputs.
	Inputs *Inputs
	// Order is nil until Decide has asked for it with NeedOrder.
	Order *Order
	// Slot is nil until Decide has asked for it with NeedSlot.
	Slot *Slot
}

// IsCovered is false for a workload that asks for nothing, in Keyward's words or another tool's.
func (s Snapshot) IsCovered() bool {
	return workload.IsAddressed(s.Workload.GetAnnotations()) || s.Request.Covers
}

// Inputs is the Secrets and ConfigMaps that the pods read.
type Inputs struct {
	// Key is the key of the digests in markers.
	Key sensitive.Value
	// Objects has an entry for each object that was looked up.
	Objects map[kube.Ref]Object
	// Err says why Objects lacks some. A failed read never counts as an absent object.
	Err error
}

// Object is one Secret or ConfigMap.
type Object struct {
	// Digest is nil if the object does not exist.
	Digest *kube.Digest
	// AfterOverlap says what its keys will hold when the overlap of a rotation ends.
	AfterOverlap sensitive.Successors
	Overlap      Overlap
}

// Overlap says whether an object, or one that it comes from, has a value in an overlap.
type Overlap int

// The answers. It is unknown only while the controller starts.
const (
	NoOverlap Overlap = iota
	InOverlap
	OverlapUnknown
)

// Slot says whether Settings.Limit lets the workload begin a rollout.
type Slot struct {
	Granted bool
	// RetryAt is when to ask again, if it was not granted.
	RetryAt time.Time
}

// Memory is what one Decision leaves for the next. If it is lost, a quiet period starts again.
type Memory struct {
	// Marker is the last that the workload had. It stands in for one that someone has taken off or changed.
	Marker Marker
	// pending is the change that waits for its rollout, if any.
	pending pendingChange
	repairs repairs
}

// pendingChange is a change to the inputs that the pods do not have yet.
type pendingChange struct {
	// content differs whenever the inputs do.
	content string
	// first is when the inputs began to differ from the marker, and last is when they last changed.
	first, last time.Time
}
