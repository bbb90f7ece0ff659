package restart

import (
	"context"
	"maps"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/sensitive"
	"keyward.dev/keyward/internal/workload"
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
	last, signer, uses := parseMarker(w.GetAnnotations()[markerAnnotation]), signerOf(key, w), w.Uses()
	maps.DeleteFunc(uses, func(use workload.Use, _ bool) bool { return object != nil && use.Object != *object })
	a, err := reader{cluster.Outline, func(kube.Ref) sensitive.Successors { return nil }}.assess(ctx, signer, last, uses)
	switch rolling := !last.Rolling.IsZero() && !w.RolledOut(); {
	case len(a.changed) > 0 && w.Paused:
		return Behind, "it is paused, so its pods lack a change to " + listed(a.changed)
	case len(a.changed) > 0:
		return Behind, "its pods lack a change to " + listed(a.changed)
	case rolling && w.OnDelete:
		return Behind, "it has the strategy OnDelete, so its pods keep the former values; delete them"
	case rolling && s.isOverdue(w, last, now):
		return Stuck, "it has not finished the rollout that began at " + last.Rolling.Format(time.RFC3339)
	case rolling:
		return Rolling, "it is rolling"
	case err != nil:
		return Unknown, err.Error()
	case last.ID != signer.id():
		return Unknown, "there is no telling what its pods were started with"
	}
	return Current, "its pods have what they read"
}

func (s Settings) isOverdue(w *workload.Workload, m marker, now time.Time) bool {
	return w.Overdue || !now.Before(m.Rolling.Add(s.Timeout))
}
