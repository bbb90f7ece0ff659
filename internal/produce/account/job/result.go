package job

import (
	"regexp"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// exitCodeText is in the message that the Job controller writes when a podFailurePolicy ends a Job.
var exitCodeText = regexp.MustCompile(` failed with exit code (\d{1,10}) matching FailJob rule`)

// result is how a Job has ended. It has none of the Job's own text.
type result struct {
	isFinished, succeeded, timedOut bool
	// exitCode is zero unless the first container is known to have failed.
	exitCode int
}

func resultOf(job *batchv1.Job) result {
	for _, condition := range job.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete:
			return result{isFinished: true, succeeded: true}
		case condition.Type == batchv1.JobFailed:
			failed := result{isFinished: true, timedOut: condition.Reason == batchv1.JobReasonDeadlineExceeded}
			if match := exitCodeText.FindStringSubmatch(condition.Message); match != nil && condition.Reason == batchv1.JobReasonPodFailurePolicy {
				failed.exitCode, _ = strconv.Atoi(match[1]) // It has only digits.
			}
			return failed
		}
	}
	return result{}
}
