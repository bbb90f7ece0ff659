package pods

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/moment"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// Record is what a workload's marker adds to the times of an object. Those move with
// writes that change nothing for its pods, such as a new label or the end of an overlap.
type Record struct {
	// FreshFrom is as in Content, for each use whose content is still as the marker has it. A marker of the first release has zero times.
	FreshFrom map[workload.Use]time.Time
	// Stamp is that of the workload's last restart.
	Stamp string
}

// Judge finds the pods that may have a former value of one object.
type Judge struct {
	Content Content
	Now     time.Time
	// RecordOf returns the zero Record for a workload that has not opted in.
	RecordOf func(kube.Ref) Record

	// freshFrom has the results of Content.FreshFrom, by key.
	freshFrom map[string]time.Time
}

// Groups returns a Group for each workload that has a pod which reads the object, in order.
func (j *Judge) Groups(pods []*Pod) []Group {
	groups := map[kube.Ref]Group{}
	for _, pod := range pods {
		cause, reads := j.causeOf(pod)
		if !reads {
			continue
		}
		group := groups[pod.Workload()]
		group.Workload = pod.Workload()
		group.Created = moment.Earlier(group.Created, pod.Created)
		if cause != "" {
			group.Holders = append(group.Holders, Holder{Pod: pod.Name, Cause: cause})
		}
		groups[group.Workload] = group
	}
	for _, group := range groups {
		slices.SortFunc(group.Holders, func(a, b Holder) int { return cmp.Compare(a.Pod, b.Pod) })
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b Group) int {
		return cmp.Or(cmp.Compare(a.Workload.Kind, b.Workload.Kind), cmp.Compare(a.Workload.Name, b.Workload.Name))
	})
}

// causeOf returns why a pod may have a former value, or nothing. reads is false if it has no value of the object at all.
func (j *Judge) causeOf(pod *Pod) (cause Cause, reads bool) {
	for _, c := range pod.containers {
		for _, handle := range c.reads {
			read := handle.Value()
			if read.Kind != j.Content.ref.Kind || read.Name != j.Content.ref.Name {
				continue
			}
			if j.Content.lacks(read.Key) && !j.mustHaveFound(c, read) {
				continue
			}
			reads = true
			cause = graver(cause, j.causeOfRead(pod, c, read))
		}
	}
	if cause != "" && pod.Draining {
		cause = Draining
	}
	return cause, reads
}

// mustHaveFound reports whether a container could not have started without what it reads.
// An optional read of something that is absent is most often of something that has never been there.
func (j *Judge) mustHaveFound(c container, read workload.Read) bool {
	// A container that reads all keys starts with an empty object too.
	acceptsEmpty := read.Key == "" && j.Content.digest != nil
	return c.hasStarted() && !read.Optional && !acceptsEmpty
}

func (j *Judge) causeOfRead(pod *Pod, c container, read workload.Read) Cause {
	if j.Content.lacks(read.Key) {
		return Removed
	}
	from := j.contentFreshFrom(read.Key)
	record := j.RecordOf(pod.Workload())
	if recorded, isCurrent := record.FreshFrom[workload.Use{Object: j.Content.ref, Key: read.Key}]; isCurrent {
		restartedSince := !workload.TimeOf(record.Stamp).Add(StartMargin).Before(recorded)
		if restartedSince && pod.IsFrom(record.Stamp) {
			return ""
		}
		from = moment.Earlier(from, recorded)
	}
	if c.phase == pending {
		return j.causeOfPending(pod, read.Way, from)
	}
	if from.IsZero() {
		return NoTelling
	}
	if j.Content.isAsCreated(from) && !pod.mounted.Before(from) && !c.started.Before(from) {
		// The pod may be older than the object, but it has waited for it, and so has found no former file.
		return ""
	}
	return causeByTime(pod, c, read.Way, from, j.Now)
}

// causeOfPending judges a container that has nothing in memory. It would still get a former value if it started before its files are refreshed.
func (j *Judge) causeOfPending(pod *Pod, way workload.Way, from time.Time) Cause {
	hadFormerFile := way != workload.Variable && pod.Created.Before(from) && !j.Content.isAsCreated(from)
	if hadFormerFile && j.Now.Before(from.Add(fileLag)) {
		return FileOnItsWay
	}
	return ""
}

// causeByTime judges one way of reading content that is fresh from some time.
func causeByTime(pod *Pod, c container, way workload.Way, from, now time.Time) Cause {
	startedBefore := c.started.Before(from)
	// A container that restarts in an older pod finds the files that the kubelet has put there by then.
	foundFormerFile := way != workload.Variable && pod.Created.Before(from) && c.started.Before(from.Add(fileLag))
	rereads := way == workload.File && pod.rereadsFiles && c.phase != initialized
	switch {
	case !startedBefore && !foundFormerFile:
		return ""
	case rereads && now.Before(from.Add(fileLag)):
		return FileOnItsWay
	case rereads:
		return ""
	case c.phase == starting:
		return Starting
	case !startedBefore:
		return StartedTooSoon
	case c.phase == initialized:
		return InitContainer
	case way == workload.SubPath:
		return SubPath
	case way == workload.File:
		return File
	}
	return Variable
}

func (j *Judge) contentFreshFrom(key string) time.Time {
	from, isKnown := j.freshFrom[key]
	if isKnown {
		return from
	}
	if j.freshFrom == nil {
		j.freshFrom = map[string]time.Time{}
	}
	j.freshFrom[key] = j.Content.FreshFrom(key)
	return j.freshFrom[key]
}
