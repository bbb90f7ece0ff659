package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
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
	write, w := decision.Write, snapshot.Workload
	if write == nil {
		return decision, nil
	}
	object, err := e.write(ctx, snapshot, write)
	isRestart := write.BeginsRollout || write.Job != ""
	if isRestart && snapshot.Request.Covers && !isStale(err) {
		e.Dialect.Report(ctx, referenceTo(w.Ref, w.GetUID()), err)
	}
	if err != nil {
		return decision, err
	}
	s.object = object
	s.memory.Marker = write.Marker

	written := workload.Of(object, e.Member)
	if !write.IsStoredOn(written) {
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
	written.Pod, written.InPlace = w.Pod, w.InPlace
	snapshot.Workload = written
	snapshot.Memory = s.memory
	snapshot.Request.Pause = nil
	warnings := decision.Warnings
	decision, err = e.decide(ctx, &snapshot)
	decision.Warnings = warnings
	s.memory = decision.Memory
	return decision, err
}

// write starts the Job before the marker says so. After a crash in between, the same Job is found to exist.
func (e *Engine) write(ctx context.Context, snapshot plan.Snapshot, write *plan.Write) (client.Object, error) {
	if write.Job != "" {
		err := e.client.Create(ctx, jobOf(snapshot.Workload.Object.(*batchv1.CronJob), write.Job))
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return nil, fmt.Errorf("starting a Job of %s: %w", snapshot.Workload.Ref, err)
		}
	}
	return e.patch(ctx, snapshot, write)
}

// jobOf is the Job that `kubectl create job --from` would make.
func jobOf(cronJob *batchv1.CronJob, name string) *batchv1.Job {
	template := cronJob.Spec.JobTemplate.DeepCopy()
	owner := metav1.NewControllerRef(cronJob, workload.GroupVersionKind(workload.CronJob))
	// To block the owner's deletion would take a right on its finalizers.
	owner.BlockOwnerDeletion = nil
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cronJob.Namespace, Name: name, Labels: template.Labels,
			Annotations:     labels.Merge(template.Annotations, labels.Set{"cronjob.kubernetes.io/instantiate": "manual"}),
			OwnerReferences: []metav1.OwnerReference{*owner},
		},
		Spec: template.Spec,
	}
}

// workloadPatch is a JSON merge patch.
type workloadPatch struct {
	Metadata metadataPatch `json:"metadata"`
	Spec     struct {
		Paused    *bool     `json:"paused,omitempty"`
		RestartAt time.Time `json:"restartAt,omitzero"`
		Template  struct {
			Metadata metadataPatch `json:"metadata"`
		} `json:"template,omitzero"`
	} `json:"spec,omitzero"`
}

type metadataPatch struct {
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Annotations     map[string]*string `json:"annotations"`
}

// patch changes exactly the version of the workload that the Decision was made for.
func (e *Engine) patch(ctx context.Context, snapshot plan.Snapshot, write *plan.Write) (client.Object, error) {
	w := snapshot.Workload
	patch := workloadPatch{Metadata: metadataPatch{w.GetResourceVersion(), map[string]*string{plan.MarkerAnnotation: new(write.Marker.String())}}}
	switch {
	case write.Stamp == "":
	case w.InPlace:
		// The field has whole seconds, and must not lie before the stamp.
		patch.Spec.RestartAt = workload.TimeOf(write.Stamp).Add(time.Second - 1).Truncate(time.Second)
	default:
		patch.Spec.Template.Metadata.Annotations = map[string]*string{workload.StampAnnotation: &write.Stamp}
	}
	if write.EndsPause {
		patch.Spec.Paused = new(false)
		patch.Metadata.Annotations[snapshot.Request.Pause.Annotation] = nil
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	object := workload.New(w.Ref.Kind)
	object.SetNamespace(w.Ref.Namespace)
	object.SetName(w.Ref.Name)
	if err := e.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, body)); err != nil {
		return nil, fmt.Errorf("updating %s: %w", w.Ref, err)
	}
	return object, nil
}
