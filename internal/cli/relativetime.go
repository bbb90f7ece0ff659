package cli

import (
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// relativeTime describes a time for a table, such as "in 29d" or "3h ago". A zero time is a dash.
func relativeTime(t, now time.Time) string {
	switch {
	case t.IsZero():
		return "-"
	case t.After(now):
		return "in " + duration.HumanDuration(t.Sub(now))
	}
	return duration.HumanDuration(now.Sub(t)) + " ago"
}
