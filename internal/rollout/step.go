package rollout

import (
	"context"
	"fmt"
	"sync"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/plan"
)

// Forecast is the Decision about one workload that has opted in.
type Forecast struct {
	Workload kube.Ref
	// Reads has the objects that it follows.
	Reads []kube.Ref
	plan.Decision
}

// Forecasts decides about every workload, in place of Run, and applies nothing. It decides as
// if the quiet period were over and the workload's turn had come. The hub must have been followed.
func (c *Clusters) Forecasts(ctx context.Context) (all []Forecast, err error) {
	var mu sync.Mutex
	for _, e := range c.engines() {
		if e != c.Hub {
			if err := e.Follow(ctx); err != nil {
				return nil, fmt.Errorf("reading the workloads of member %s: %w", e.Member, err)
			}
		}
		e.pods.WaitForFirstList(ctx)
		e.queue.Step(ctx, func(ctx context.Context, ref kube.Ref) error {
			if forecast := e.forecast(ctx, ref); forecast != nil {
				mu.Lock()
				defer mu.Unlock()
				all = append(all, *forecast)
			}
			return nil
		})
	}
	return all, ctx.Err()
}

// forecast returns nil for a workload that asks for nothing.
func (e *Engine) forecast(ctx context.Context, ref kube.Ref) *Forecast {
	s, meta := e.stateOf(ref), e.metadata.Meta(ref)
	if s == nil || !e.needsJob(meta) {
		return nil
	}
	snapshot, err := e.gather(ctx, s, meta)
	if err == nil && !snapshot.IsCovered() {
		return nil
	}
	forecast := &Forecast{Workload: ref, Reads: e.inputs.Dependencies(ref)}
	if err == nil {
		snapshot.Quiet, snapshot.MaxDelay, snapshot.Request.Delay = 0, 0, 0
		snapshot.Slot = &plan.Slot{Granted: true}
		snapshot.Order = &plan.Order{}
		forecast.Decision, err = e.decide(ctx, &snapshot)
	}
	forecast.Err = err
	return forecast
}
