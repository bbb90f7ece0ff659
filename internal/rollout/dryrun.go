package rollout

import (
	"context"
	"maps"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/rollout/workload"
)

// DryRun makes Decisions for the command line, which has no engine and writes nothing.
type DryRun struct {
	Settings
	Objects *kube.Cluster
	// Dialect is as in Cluster.
	Dialect Dialect
	// Key is from ReadKey. If it is empty, a Decision shows rollouts but no changes.
	Key sensitive.Value
	Now time.Time
}

// Snapshot begins the Snapshot of any workload.
func (r DryRun) Snapshot(ctx context.Context, w *workload.Workload) (plan.Snapshot, error) {
	request, err := translate(ctx, r.Dialect, w, plan.Marker{})
	return plan.NewSnapshot(r.Settings, r.Now, w, request), err
}

// Decide decides about a workload that has opted in. Unless only is nil, it ignores all other inputs.
func (r DryRun) Decide(ctx context.Context, snapshot plan.Snapshot, own []*pods.Pod, only *kube.Ref) plan.Decision {
	snapshot.Pods = own
	snapshot.Slot = &plan.Slot{Granted: true}
	snapshot.Order = &plan.Order{}
	if only != nil {
		snapshot.Uses = maps.Clone(snapshot.Uses)
		maps.DeleteFunc(snapshot.Uses, func(use workload.Use, _ bool) bool { return use.Object != *only })
	}
	decision := plan.Decide(snapshot)
	if decision.Need != plan.NeedInputs {
		return decision
	}
	// Only the controller knows of overlaps. They affect what it records, but not the status.
	snapshot.Inputs = readInputs(ctx, r.Objects, r.Key, snapshot.Uses)
	return plan.Decide(snapshot)
}
