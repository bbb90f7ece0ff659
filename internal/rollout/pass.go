package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	lagRolling = "is rolling"
	lagStuck   = "is stuck rolling"
)

// memory is what one pass over a workload leaves for the next. Correctness never rests on it.
type memory struct {
	// object is the workload as last read or written, and marker the last that it had.
	object client.Object
	marker marker
	// A change has been waiting since firstChange. It last became pending at lastChange.
	firstChange, lastChange time.Time
	pending                 string
	announced               event.Announced
}

// pass is one look at one workload.
type pass struct {
	*Engine
	*memory
	w   *workload.Workload
	now time.Time
	// lag says why the pods lack the objects that are behind, and trouble what a person should hear of that.
	behind  []kube.Ref
	lag     string
	trouble *problem.Problem
	// undecided says that a quiet period is running, so it is too early to tell.
	undecided bool
	// futureStart, unless zero, is the wrong start of a rollout that the next write of the marker corrects.
	futureStart time.Time
}

func (p *pass) reference() corev1.ObjectReference { return referenceTo(p.w.Ref, p.w.GetUID()) }

// run returns the versions of the objects that it has judged.
func (p *pass) run(ctx context.Context, uses map[workload.Use]bool) (map[kube.Ref]string, error) {
	if in, invalid := OptsIn(p.w.GetAnnotations()); invalid != nil {
		return nil, problem.Stall(problem.Doubtful, `%s is neither "true" nor "false", so %s is not restarted`, v1alpha1.AnnotationRestart, p.w.Ref)
	} else if !in {
		return nil, nil // the watch is about to say so
	}
	if err := checkMarkerFormat(p.w); err != nil {
		return nil, err
	}
	key, err := p.key.get(ctx, p.Live, p.Writer)
	if err != nil {
		return nil, err
	}
	// A replace by kubectl or a GitOps tool takes the marker off.
	stored := p.w.GetAnnotations()[markerAnnotation]
	if stored != "" {
		p.marker = parseMarker(stored)
	}
	a, err := reader{p.Cluster.Digest, p.Fading}.assess(ctx, signerOf(key, p.w), p.marker, uses)
	if err != nil {
		return nil, err
	}
	if p.w.Idle() {
		a.kept, a.changed = a.next, nil
	}
	p.correctFutureStart(&a.kept)
	p.followRollout(&a.kept)
	for _, use := range a.changed {
		p.behind = append(p.behind, use.Object)
	}
	if p.behind = append(p.behind, a.lost...); len(a.lost) > 0 {
		p.lag = cmp.Or(p.lag, "lacks an input")
	}
	if len(a.changed) == 0 {
		p.firstChange, p.pending = time.Time{}, ""
		p.leaveLine(p.w.Ref)
	} else if p.mayRoll(a) {
		return a.versions, p.roll(ctx, a)
	}
	if a.kept.String() != stored || a.kept.isUndone(p.w) {
		err = p.write(ctx, a.kept)
	}
	return a.versions, err
}

// correctFutureStart has a rollout whose recorded start lies in the future count from now. It
// would otherwise never time out, and would hold up the workloads that wait for its slot.
// The stamp stays as it is, because a new one would restart the pods.
func (p *pass) correctFutureStart(m *marker) {
	if m.isOver(p.w) || !kube.InFuture(m.Rolling, p.now) {
		return
	}
	p.futureStart = m.Rolling
	m.Rolling = p.now.UTC().Truncate(time.Second)
}

// followRollout notes the end of a rollout of ours, or that it is late.
func (p *pass) followRollout(m *marker) {
	w := p.w
	switch p.behind = objectsIn(w.Ref, m.For); {
	case m.isOver(w):
		m.rollout, p.behind = rollout{}, nil
	case w.OnDelete:
		p.lag = "waits for its pods to be deleted"
		p.trouble = problem.Stall(problem.RestartHeld, "%s has the strategy OnDelete, so its pods keep the former values; delete them", w.Ref)
	case p.isOverdue(w, *m, p.now):
		p.lag = lagStuck
		p.trouble = problem.Wait(problem.RolloutStuck, "%s has not finished the rollout that began at %s, and no longer holds up others; see its pods", w.Ref, m.Rolling.Format(time.RFC3339))
	default:
		p.lag = lagRolling
		p.wakeAt(m.Rolling.Add(p.Timeout))
		return
	}
	p.release(w.Ref)
}

// mayRoll reports whether the rollout that a change calls for can begin now.
func (p *pass) mayRoll(a assessment) bool {
	if state := a.next.contentKey(); state != p.pending {
		p.pending, p.lastChange, p.firstChange = state, p.now, cmp.Or(p.firstChange, p.now)
	}
	due := slices.MinFunc([]time.Time{p.lastChange.Add(p.Quiet), p.firstChange.Add(p.MaxDelay)}, time.Time.Compare)
	switch held := p.holdOn(p.w, a, p.now); {
	case p.now.Before(due):
		p.lag, p.undecided = "is about to roll", true
		p.wakeAt(due)
		return false
	case held.lag != "":
		p.lag, p.trouble = held.lag, problem.Wait(problem.RestartHeld, "%s is not restarted yet, as %s", p.w.Ref, held.cause)
		if !held.until.IsZero() {
			p.wakeAt(held.until)
		}
		return false
	case p.w.OnDelete:
		return true // a new template replaces no pod, and shows which have been
	}
	if retry := p.admit(p.w.Ref, p.now); !retry.IsZero() {
		p.lag = "waits for other rollouts"
		p.wakeAt(retry)
		return false
	}
	return true
}

func (m marker) contentKey() string { return marker{Reads: m.Reads}.String() }

func (p *pass) roll(ctx context.Context, a assessment) error {
	reasons := sets.New(a.kept.For...)
	for _, use := range a.changed {
		reasons.Insert(nameOf(use))
	}
	a.next.rollout = rollout{cmp.Or(a.kept.Rolling, p.now.UTC().Truncate(time.Second)), p.now.UTC().Format(time.RFC3339Nano), sets.List(reasons)}
	if err := p.write(ctx, a.next); err != nil {
		if a.kept.Rolling.IsZero() {
			p.release(p.w.Ref)
		}
		return err
	}
	p.firstChange, p.pending, p.trouble = time.Time{}, "", nil
	p.followRollout(&a.next)
	if !p.w.OnDelete {
		metrics.Restarts.Inc()
		p.Events.Record(ctx, p.reference(), event.Normal("Restarted", "Began a rollout for a change to %s", listed(a.changed)))
	}
	return nil
}

// write stores the marker on exactly the version that was judged, and with it the template of its rollout.
func (p *pass) write(ctx context.Context, m marker) error {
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
	patch.Metadata = metadata{p.w.GetResourceVersion(), map[string]string{markerAnnotation: m.String()}}
	if m.isUndone(p.w) {
		patch.Spec.Template.Metadata.Annotations = map[string]string{templateAnnotation: m.Stamp}
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	object := workload.New(p.w.Ref.Kind)
	object.SetNamespace(p.w.Ref.Namespace)
	object.SetName(p.w.Ref.Name)
	if err := p.Writer.Patch(ctx, object, client.RawPatch(types.MergePatchType, body)); err != nil {
		return fmt.Errorf("updating %s: %w", p.w.Ref, err)
	}
	p.object, p.marker, p.w = object, m, workload.Of(object)
	if object.GetAnnotations()[markerAnnotation] != m.String() || m.isUndone(p.w) {
		// Writing again would never end.
		return problem.Wait(problem.WriteAltered, "the API server did not store Keyward's annotations on %s; exempt it from the admission webhook or policy that changes them", p.w.Ref)
	}
	if !p.futureStart.IsZero() {
		p.Events.Record(ctx, p.reference(), event.Warning(string(problem.ClockAhead),
			"The rollout of %s was recorded as beginning at %s, which lies in the future, so it counts from now; check the clocks of the nodes that run Keyward",
			p.w.Ref, p.futureStart.Format(time.RFC3339)))
	}
	return nil
}

// wakeAt goes in steps, since timers do not count the time that a machine sleeps.
func (p *pass) wakeAt(t time.Time) { p.queue.AddAfter(min(t.Sub(p.now), time.Hour), p.w.Ref) }
