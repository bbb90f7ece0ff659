package workload

import (
	"strconv"
	"strings"

	"keyward.dev/keyward/api/v1alpha1"
)

// State says whether a workload's pods have the present content of what they read.
type State string

// The states, as `keyward trace` and the metrics name them.
const (
	Current State = "current"
	Rolling State = "rolling"
	Stuck   State = "stuck"
	Behind  State = "behind"
	Unknown State = "unknown"
)

// OptsIn reports whether a workload with these annotations asks to be restarted.
// It returns an error if the annotation is neither true nor false.
func OptsIn(annotations map[string]string) (bool, error) {
	text, set := annotations[v1alpha1.AnnotationRestart]
	if !set {
		return false, nil
	}
	return strconv.ParseBool(strings.TrimSpace(text))
}

// IsAddressed reports whether a workload opts in, or tries to with an annotation that cannot be read.
func IsAddressed(annotations map[string]string) bool {
	optedIn, invalid := OptsIn(annotations)
	return optedIn || invalid != nil
}

// OptsOut reports whether a workload says in so many words that it is not to be restarted.
func OptsOut(annotations map[string]string) bool {
	_, set := annotations[v1alpha1.AnnotationRestart]
	return set && !IsAddressed(annotations)
}

// RunsOnChange reports whether a CronJob with these annotations asks for a Job at each change.
func RunsOnChange(annotations map[string]string) bool {
	return IsTrue(annotations[v1alpha1.AnnotationRunOnChange])
}

// IsTrue reads the text of an annotation that is a switch. What is neither true nor false is off.
func IsTrue(text string) bool {
	isTrue, _ := strconv.ParseBool(strings.TrimSpace(text))
	return isTrue
}
