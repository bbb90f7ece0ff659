package rollout

import (
	"context"
	"fmt"
	"maps"
	"time"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// Standing is whether a workload's pods have what they read.
type Standing string

// The standings.
const (
	Current Standing = "current"
	Rolling Standing = "rolling"
	Stuck   Standing = "stuck"
	Behind  Standing = "behind"
	Unknown Standing = "unknown"
)

// Judge tells from outside how a workload that has opted in stands, as to one object or, if
// that is nil, all. Without the key, which may be empty, it sees only rollouts.
func (s Settings) Judge(ctx context.Context, cluster *kube.Cluster, key sensitive.Value, w *workload.Workload, object *kube.Ref, now time.Time) (Standing, string) {
	if err := checkMarkerFormat(w); err != nil {
		return Unknown, err.Error()
	}
	last, signer, uses := parseMarker(w.GetAnnotations()[markerAnnotation]), signerOf(key, w), w.Uses()
	maps.DeleteFunc(uses, func(use workload.Use, _ bool) bool { return object != nil && use.Object != *object })
	a, err := reader{cluster.Digest, func(kube.Ref) sensitive.Successors { return nil }}.assess(ctx, signer, last, uses)
	switch rolling, held := !last.isOver(w), s.holdOn(w, a, now); {
	case len(a.changed) > 0 && held.lag != "":
		return Behind, "its pods lack a change to " + listed(a.changed) + ", as " + held.cause
	case len(a.missing) > 0:
		return Behind, "new pods could not start without " + listed(a.missing) + "; create that"
	case len(a.changed) > 0:
		return Behind, "its pods lack a change to " + listed(a.changed)
	case rolling && w.OnDelete:
		return Behind, "it has the strategy OnDelete, so its pods keep the former values; delete them"
	case rolling && s.isOverdue(w, last, now):
		return Stuck, "it has not finished the rollout that began at " + last.Rolling.Format(time.RFC3339)
	case rolling && kube.InFuture(last.Rolling, now):
		return Unknown, "its rollout is recorded as beginning at " + last.Rolling.Format(time.RFC3339) + ", which lies in the future; check this machine's clock, and those of the nodes that run Keyward"
	case rolling:
		return Rolling, "it is rolling"
	case err != nil:
		return Unknown, err.Error()
	case last.ID != signer.id():
		return Unknown, "there is no telling what its pods were started with"
	}
	return Current, "nothing that it reads has changed"
}

// hold is why a rollout may not begin. It is zero if it may.
type hold struct {
	lag, cause string
	// until is when time alone ends it, if ever.
	until time.Time
}

func (s Settings) holdOn(w *workload.Workload, a assessment, now time.Time) hold {
	var invalid error
	if text, set := w.GetAnnotations()[v1alpha1.AnnotationRestartWindow]; set {
		invalid = s.Window.Set(text)
	}
	switch {
	case w.Paused:
		return hold{lag: "is paused", cause: "it is paused; resume it"}
	case len(a.missing) > 0:
		return hold{lag: "lacks an input", cause: fmt.Sprintf("new pods could not start without %s; create that", a.missing[0])}
	case invalid != nil:
		return hold{lag: "has an invalid window", cause: fmt.Sprintf("%s is invalid: %v", v1alpha1.AnnotationRestartWindow, invalid)}
	}
	if opens := s.Window.Opens(now); opens.After(now) && !w.OnDelete {
		return hold{"waits for its window", "its window opens at " + opens.UTC().Format(time.RFC3339), opens}
	}
	return hold{}
}

func (s Settings) isOverdue(w *workload.Workload, m marker, now time.Time) bool {
	return w.Overdue || !now.Before(m.Rolling.Add(s.Timeout))
}
