package rollout

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/workload"
)

// apply carries out a Decision. It returns the Decision that describes the workload afterwards.
func (e *Engine) apply(ctx context.Context, s *state, snapshot plan.Snapshot, decision plan.Decision) (plan.Decision, error) {
	s.memory = decision.Memory
	write := decision.Write
	if write == nil {
		return decision, nil
	}
	object, err := e.patch(ctx, snapshot.Workload, write)
	if err != nil {
		return decision, err
	}
	s.object = object
	s.memory.Marker = write.Marker

	written := workload.Of(object)
	if !write.Marker.IsStoredOn(written) {
		// This problem is not retried, because another write would be altered in the same way.
		return decision, problem.Wait(problem.WriteAltered, "the API server did not store Keyward's annotations on %s; exempt it from the admission webhook or policy that changes them", written.Ref)
	}
	for _, notice := range write.Notices {
		e.Events.Record(ctx, referenceTo(written.Ref, written.GetUID()), notice)
	}
	if !write.BeginsRollout {
		return decision, nil
	}

	if !written.OnDelete {
		metrics.Restarts.Inc()
		e.slots.begin(written.Ref, snapshot.Now)
	}
	// The workload is rolling now. Deciding again gives its progress, and when its rollout times out.
	snapshot.Workload = written
	snapshot.Memory = s.memory
	decision, err = e.decide(ctx, &snapshot)
	s.memory = decision.Memory
	return decision, err
}

// patch changes exactly the version of the workload that the Decision was made for.
func (e *Engine) patch(ctx context.Context, w *workload.Workload, write *plan.Write) (client.Object, error) {
	type metadata struct {
		ResourceVersion string            `json:"resourceVersion,omitempty"`
		Annotations     map[string]string `json:"annotations"`
	}
	var patch struct {
		Metadata metadata `json:"metadata"`
		Spec     struct {
			Template struct {
				Metadata metadata `json:"metadata"`
			} `json:"template"`
		} `json:"spec,omitzero"`
	}
	patch.Metadata = metadata{w.GetResourceVersion(), map[string]string{plan.MarkerAnnotation: write.Marker.String()}}
	if write.Stamp != "" {
		patch.Spec.Template.Metadata.Annotations = map[string]string{plan.StampAnnotation: write.Stamp}
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	object := workload.New(w.Ref.Kind)
	object.SetNamespace(w.Ref.Namespace)
	object.SetName(w.Ref.Name)
	if err := e.Writer.Patch(ctx, object, client.RawPatch(types.MergePatchType, body)); err != nil {
		return nil, fmt.Errorf("updating %s: %w", w.Ref, err)
	}
	return object, nil
}
