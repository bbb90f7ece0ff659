package plan

import (
	"slices"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/rollout/workload"
)

// A marker is only a record of what the pods have. There is none before a workload opts in, and others can put an old one back.

// weigh corrects a comparison by what else is known of the pods.
func (s Snapshot) weigh(c *comparison) {
	c.gone = slices.DeleteFunc(c.gone, s.Request.Ignored.Has)
	for _, use := range slices.Clone(c.changed) {
		switch {
		case s.Request.Ignored.Has(use.Object), s.wereAllMadeSince(c, use):
			c.accept(use)
		case s.mayBePutBack(c, use):
			c.accept(use)
			c.assume(use)
		case s.wasAnyMadeSince(c, use):
			c.mix(use)
		}
	}
	isFirstSight := s.marker().ID != s.signer().id()
	for _, use := range SortedUses(s.Uses) {
		if isFirstSight && s.mayHaveStartedBefore(c, use) {
			c.assume(use)
		}
		if c.withoutRestart[nameOf(use)].Assumed && !slices.Contains(c.changed, use) {
			s.checkAssumption(c, use)
		}
	}
}

// wereAllMadeSince reports whether every pod was created after a change, as after `kubectl rollout undo`.
// It goes by creation, because the start of a container is by a node's clock, which may be ahead.
func (s Snapshot) wereAllMadeSince(c *comparison, use workload.Use) bool {
	from := c.freshFrom(use)
	if from.IsZero() || !s.seesAllPods() {
		return false
	}
	isOlder := func(pod *pods.Pod) bool { return isStaying(pod) && !pod.Created.After(from) }
	return !slices.ContainsFunc(s.Pods, isOlder) && !s.hasStayingHolder(c, use)
}

// wasAnyMadeSince reports whether a pod has been created since a change, while its rollout was held.
func (s Snapshot) wasAnyMadeSince(c *comparison, use workload.Use) bool {
	from := c.freshFrom(use)
	isNewer := func(pod *pods.Pod) bool { return isStaying(pod) && pod.Created.After(from.Add(-pods.StartMargin)) }
	return !from.IsZero() && slices.ContainsFunc(s.Pods, isNewer)
}

// mayBePutBack reports whether a difference may come from an old marker that someone has
// put back since the change, while no process was there to remember the true one. Pods that can be seen settle that.
func (s Snapshot) mayBePutBack(c *comparison, use workload.Use) bool {
	writer := kube.AnnotationWriter(s.Workload, MarkerAnnotation)
	goesByStored := s.marker().String() == s.storedMarker().String() && s.Memory.pending.content == ""
	if writer == nil || writer.Time == nil || !goesByStored || s.seesAllPods() {
		return false
	}
	from := c.freshFrom(use)
	return !from.IsZero() && !from.After(writer.Time.Add(pods.StartMargin))
}

// mayHaveStartedBefore reports whether the workload could have had pods before the content that is first recorded for it.
func (s Snapshot) mayHaveStartedBefore(c *comparison, use workload.Use) bool {
	from := c.withoutRestart[nameOf(use)].freshFrom()
	return s.Workload.Present > 0 && from.After(s.Workload.GetCreationTimestamp().Time)
}

// checkAssumption restarts a workload that has opted in after a change, while that change's overlap lasts.
// At any other time, opting in restarts nothing.
func (s Snapshot) checkAssumption(c *comparison, use workload.Use) {
	overlap := s.Inputs.Objects[use.Object].Overlap
	if overlap == NoOverlap || s.Request.Ignored.Has(use.Object) || s.seesAllPods() && !s.hasStayingHolder(c, use) {
		return
	}
	if overlap == OverlapUnknown {
		c.isProvisional = true
		return
	}
	c.changed = append(c.changed, use)
}

// hasStayingHolder reports whether a pod that is not draining may have a former value of the use's object.
func (s Snapshot) hasStayingHolder(c *comparison, use workload.Use) bool {
	record := pods.Record{FreshFrom: map[workload.Use]time.Time{use: c.afterRestart[nameOf(use)].freshFrom()}}
	judge := pods.Judge{Content: c.contents[use.Object], Now: s.Now, RecordOf: func(kube.Ref) pods.Record { return record }}
	return slices.ContainsFunc(judge.Groups(s.Pods), func(group pods.Group) bool {
		_, staying := group.Split()
		return len(staying.Holders) > 0
	})
}

// recordOf returns what the marker says of the uses that have not changed.
func (s Snapshot) recordOf(c comparison) pods.Record {
	record := pods.Record{Stamp: s.Workload.Stamp(), FreshFrom: map[workload.Use]time.Time{}}
	for use := range s.Uses {
		reading, isRecorded := c.withoutRestart[nameOf(use)]
		if isRecorded && !slices.Contains(c.changed, use) && !slices.Contains(c.gone, use.Object) {
			record.FreshFrom[use] = reading.freshFrom()
		}
	}
	return record
}
