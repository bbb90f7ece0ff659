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
