package rollout

import (
	"context"
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/rollout/workload"
)

// gather reads a workload. The Snapshot lacks what plan.Decide asks for only when it needs it.
func (e *Engine) gather(ctx context.Context, s *state, meta *kube.Meta) (plan.Snapshot, error) {
	if !isCurrent(s.object, meta) {
		if err := e.readWorkload(ctx, s, meta.Ref); err != nil {
			return plan.Snapshot{}, err
		}
	}
	w := workload.Of(s.object, e.Member)
	if err := e.followTemplate(ctx, s, w); err != nil {
		return plan.Snapshot{}, err
	}
	snapshot, err := e.translate(ctx, s, w)
	if err != nil {
		return snapshot, err
	}
	// The dialect has looked at objects that were not tracked then. A second look misses no change.
	if e.trackInputs(snapshot) && e.Dialect != nil {
		snapshot, err = e.translate(ctx, s, w)
		e.trackInputs(snapshot)
	}
	all, _ := e.pods.InNamespace(w.Ref.Namespace)
	snapshot.Pods = pods.OfWorkload(all, w.Ref)
	snapshot.RunsOurJob = plan.RunsOurJob(w.Ref, all)
	return snapshot, err
}

func (e *Engine) translate(ctx context.Context, s *state, w *workload.Workload) (plan.Snapshot, error) {
	request, err := translate(ctx, e.Dialect, w, s.memory.Marker)
	snapshot := plan.NewSnapshot(e.Settings, e.Clock.Now(), w, request)
	snapshot.Memory = s.memory
	return snapshot, err
}

func translate(ctx context.Context, dialect Dialect, w *workload.Workload, remembered plan.Marker) (plan.Request, error) {
	if dialect == nil || workload.OptsOut(w.GetAnnotations()) {
		return plan.Request{}, nil
	}
	return dialect.Translate(ctx, w, append(plan.MarkerOn(w.GetAnnotations()).Objects(w.Ref), remembered.Objects(w.Ref)...))
}

// trackInputs comes before the inputs are read, so that no change is missed. It reports whether any is new.
// They include those of a rollout in progress, because old pods may read what the template no longer does.
func (e *Engine) trackInputs(snapshot plan.Snapshot) (hasNew bool) {
	w := snapshot.Workload
	inputs := append(plan.MarkerOn(w.GetAnnotations()).Rollout.Objects(w.Ref), snapshot.Memory.Marker.Rollout.Objects(w.Ref)...)
	for use := range snapshot.Uses {
		inputs = append(inputs, use.Object)
	}
	if snapshot.Request.ChoosesByName {
		inputs = append(inputs, w.Ref.Beside("", ""))
	}
	if w.TemplateFrom.Name != "" {
		inputs = append(inputs, w.TemplateFrom)
	}
	for _, input := range inputs {
		hasNew = hasNew || !e.inputs.Has(w.Ref, input)
	}
	e.inputs.Set(w.Ref, append(inputs, e.key.ref)...)
	return hasNew
}

// isCurrent reports whether a remembered object, which may be nil, is at least as new as the watch has seen it.
func isCurrent(object client.Object, meta *kube.Meta) bool {
	if object == nil || object.GetUID() != meta.UID {
		return false
	}
	return !kube.Newer(meta.Version, object.GetResourceVersion())
}

// isStillPassedOver reports whether a workload asked for nothing when it was last read, and only its status has changed since. It need not be read again then.
func (e *Engine) isStillPassedOver(s *state, meta *kube.Meta) bool {
	usesAnothersTemplate := len(e.inputs.Dependencies(meta.Ref)) > 0
	if s.namespaceChanged.Swap(false) || usesAnothersTemplate {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	last := s.passedOver
	return last != nil && last.UID == meta.UID && last.Generation == meta.Generation && maps.Equal(last.Annotations, meta.Annotations)
}

func (e *Engine) readWorkload(ctx context.Context, s *state, ref kube.Ref) error {
	object, err := e.read(ctx, ref)
	if err != nil {
		return err
	}
	if s.uid != object.GetUID() {
		s.uid = object.GetUID()
		s.memory, _ = s.memory.ForSuccessor()
		s.announced = event.Announced{}
	}
	s.object = object
	return nil
}

func (e *Engine) read(ctx context.Context, ref kube.Ref) (client.Object, error) {
	object := workload.New(ref.Kind)
	if err := e.client.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object); err != nil {
		return nil, err
	}
	return object, nil
}

// followTemplate is Workload.ReadTemplate for a job. It reads the Deployment only when that has changed, and has a change wake the workload.
func (e *Engine) followTemplate(ctx context.Context, s *state, w *workload.Workload) (err error) {
	if w.TemplateFrom.Name == "" {
		return nil
	}
	e.inputs.Add(w.Ref, w.TemplateFrom)
	meta := e.metadata.Meta(w.TemplateFrom)
	if meta == nil {
		w.UseTemplate(nil)
		return nil
	}
	if !isCurrent(s.template, meta) {
		s.template, err = e.read(ctx, meta.Ref)
	}
	if err != nil {
		return err
	}
	w.UseTemplate(workload.Of(s.template, e.Member))
	return nil
}

// gatherInputs reads what the pods read, and asks where that comes from.
func (e *Engine) gatherInputs(ctx context.Context, uses map[workload.Use]bool) (*plan.Inputs, error) {
	key, err := e.key.get(ctx)
	if err != nil {
		return nil, err
	}
	isKnown := e.Upstream.KnowsAllLinks()
	inputs := readInputs(ctx, e.Objects, key, uses)
	for ref, object := range inputs.Objects {
		object.AfterOverlap = e.Upstream.AfterOverlap(ref)
		switch {
		case e.Upstream.InOverlap(ref):
			object.Overlap = plan.InOverlap
		case !isKnown:
			object.Overlap = plan.OverlapUnknown
		}
		inputs.Objects[ref] = object
	}
	return inputs, nil
}

// readInputs stops at the first object that cannot be read.
func readInputs(ctx context.Context, cluster *kube.Cluster, key sensitive.Value, uses map[workload.Use]bool) *plan.Inputs {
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
		inputs.Objects[use.Object] = plan.Object{Digest: digest}
	}
	return inputs
}
