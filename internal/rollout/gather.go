package rollout

import (
	"context"
	"maps"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/workload"
)

// gather reads a workload. The Snapshot lacks what plan.Decide asks for only when it needs it.
func (e *Engine) gather(ctx context.Context, s *state, meta *kube.Meta) (plan.Snapshot, error) {
	if !s.hasCurrentObject(meta) {
		if err := e.readWorkload(ctx, s, meta.Ref); err != nil {
			return plan.Snapshot{}, err
		}
	}
	w := workload.Of(s.object)
	snapshot := plan.Snapshot{Settings: e.Settings, Now: e.Clock.Now(), Workload: w, Uses: w.Uses(), Memory: s.memory}

	// The inputs are tracked before they are read, so that no change is missed.
	// They include those of a rollout in progress, because old pods may read what the template no longer does.
	inputs := plan.ParseMarker(w.GetAnnotations()[plan.MarkerAnnotation]).Rollout.Objects(w.Ref)
	for use := range snapshot.Uses {
		inputs = append(inputs, use.Object)
	}
	e.inputs.Set(w.Ref, append(inputs, e.key.ref)...)
	return snapshot, nil
}

// hasCurrentObject reports whether the remembered workload is at least as new as the watch has seen it.
func (s *state) hasCurrentObject(meta *kube.Meta) bool {
	if s.object == nil || s.object.GetUID() != meta.UID {
		return false
	}
	return !kube.Newer(meta.Version, s.object.GetResourceVersion())
}

func (e *Engine) readWorkload(ctx context.Context, s *state, ref kube.Ref) error {
	object := workload.New(ref.Kind)
	if err := e.Live.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object); err != nil {
		return err
	}
	wasRecreated := s.object != nil && s.object.GetUID() != object.GetUID()
	if wasRecreated {
		s.memory = plan.Memory{}
		s.announced = event.Announced{}
	}
	s.object = object
	return nil
}

// readInputs stops at the first object that cannot be read.
func readInputs(ctx context.Context, cluster *kube.Cluster, key sensitive.Value, uses map[workload.Use]bool, afterOverlap func(kube.Ref) sensitive.Successors) *plan.Inputs {
	inputs := &plan.Inputs{Key: key, Objects: map[kube.Ref]plan.Object{}}
	for _, use := range plan.SortedUses(uses) {
		if _, wasRead := inputs.Objects[use.Object]; wasRead {
			continue
		}
		digest, err := cluster.Digest(ctx, use.Object)
		if err != nil {
			inputs.Err = err
			break
		}
		inputs.Objects[use.Object] = plan.Object{Digest: digest, AfterOverlap: afterOverlap(use.Object)}
	}
	return inputs
}

// DryRun makes Decisions for the command line, which has no engine and writes nothing.
type DryRun struct {
	Settings
	Cluster *kube.Cluster
	// Key is from ReadKey. If it is empty, a Decision shows rollouts but no changes.
	Key sensitive.Value
	Now time.Time
}

// Decide decides about a workload that has opted in. Unless only is nil, it ignores all other inputs.
func (r DryRun) Decide(ctx context.Context, w *workload.Workload, only *kube.Ref) plan.Decision {
	snapshot := plan.Snapshot{Settings: r.Settings, Now: r.Now, Workload: w, Uses: w.Uses(), Slot: &plan.Slot{Granted: true}}
	if only != nil {
		maps.DeleteFunc(snapshot.Uses, func(use workload.Use, _ bool) bool { return use.Object != *only })
	}
	decision := plan.Decide(snapshot)
	if decision.Need != plan.NeedInputs {
		return decision
	}
	// Only the controller knows which keys will fade. That affects what it records, but not the status.
	nothingFades := func(kube.Ref) sensitive.Successors { return nil }
	snapshot.Inputs = readInputs(ctx, r.Cluster, r.Key, snapshot.Uses, nothingFades)
	return plan.Decide(snapshot)
}
