// Package retry repeats a call a few times, with pauses.
package retry

import (
	"context"
	"iter"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Attempts yields up to backoff.Steps times: at once, and then after each pause until ctx ends.
// Unlike the loops of package wait, it always yields once, so the caller always has a result to report.
func Attempts(ctx context.Context, backoff wait.Backoff) iter.Seq[int] {
	return func(yield func(int) bool) {
		pause := backoff.DelayFunc()
		for attempt := 1; yield(attempt) && attempt < backoff.Steps; attempt++ {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause()):
			}
		}
	}
}
