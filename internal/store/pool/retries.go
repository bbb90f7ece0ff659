package pool

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/retry"
	"keyward.dev/keyward/internal/store"
)

const (
	// A read that is being repeated holds one of its store's workers, so it ends well before
	// the others are overdue. The usual back-off then takes over.
	maxRetries  = 10
	maxRetrying = store.Timeout / 2
)

// Retries hides short failures of a store from its users. The zero value repeats nothing.
type Retries struct {
	Count    int
	Interval time.Duration
}

// sendWithRetries repeats a read at which the service has failed. A refusal is an answer.
func (c readCall) sendWithRetries(ctx context.Context) (version store.Version, err error) {
	retries := c.Remote.Retries
	deadline := time.Now().Add(maxRetrying)
	for range retry.Attempts(ctx, wait.Backoff{Duration: retries.Interval, Steps: 1 + min(retries.Count, maxRetries)}) {
		version, err = c.send(ctx)
		if !problem.Is(err, problem.StoreError) || time.Until(deadline) < retries.Interval {
			break
		}
	}
	return version, err
}
