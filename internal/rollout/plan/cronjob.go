package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	nextRunReads = "its next run reads the new value anyway"
	// maxJobPrefix leaves room for a suffix in a Job's name, which must fit in a label.
	maxJobPrefix   = 52
	jobSuffixBytes = 5
)

// decideForCronJob holds up no rotation, because a CronJob has no pods of its own. Those of its Jobs are judged like any other.
func (s Snapshot) decideForCronJob(c comparison) Decision {
	d := s.newDecision(c)
	var notices []event.Notice
	switch runs := workload.RunsOnChange(s.Workload.GetAnnotations()); {
	case runs && len(c.changed) > 0 && s.mayRestart(&d, c):
		job := s.jobName(c)
		notice := event.Normal("JobStarted", "Started Job %s for a change to %s", job, describe(c.changed))
		d.Write = &Write{Marker: s.newMarker(c.afterRestart, Rollout{}), Job: job, Notices: []event.Notice{notice}}
		return d
	case runs:
		d.Progress.IsPending = len(c.changed) > 0
	case len(c.changed) > 0:
		c.withoutRestart = c.afterRestart
		notices = append(notices, event.Normal("NotRestarted", "There is a change to %s. A CronJob needs no restart, as %s", describe(c.changed), nextRunReads))
	case s.marker().ID != s.signer().id():
		notices = append(notices, event.Normal("NotRestarted", `A CronJob needs no restart after a change, as %s. To have a Job started at once, set %s to "true"`, nextRunReads, v1alpha1.AnnotationRunOnChange))
	}
	d.Write = s.record(c, Rollout{}, notices)
	s.paceRepairs(&d)
	return d
}

// jobName is the same until the marker has been written, so that a crash before that starts no second Job.
func (s Snapshot) jobName(c comparison) string {
	suffix := sha256.Sum256([]byte(s.marker().String() + c.fingerprint()))
	return fmt.Sprintf("%s%x", jobPrefix(s.Workload.Ref), suffix[:jobSuffixBytes])
}

func jobPrefix(cronJob kube.Ref) string {
	return strings.TrimRight(cronJob.Name[:min(len(cronJob.Name), maxJobPrefix)], ".-") + "-"
}

// RunsOurJob reports whether one of a namespace's pods belongs to a Job that Keyward has started for a CronJob.
// The CronJob's status lists only the Jobs that were started by its schedule.
func RunsOurJob(cronJob kube.Ref, all []*pods.Pod) bool {
	prefix := jobPrefix(cronJob)
	return cronJob.Kind == workload.CronJob && slices.ContainsFunc(all, func(pod *pods.Pod) bool {
		suffix, hasPrefix := strings.CutPrefix(pod.Workload().Name, prefix)
		digest, err := hex.DecodeString(suffix)
		return pod.Workload().Kind == workload.Job && hasPrefix && err == nil && len(digest) == jobSuffixBytes
	})
}
