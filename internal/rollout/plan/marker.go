package plan

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	// MarkerAnnotation is on the workload, and holds its Marker.
	MarkerAnnotation = kube.Domain + "consumed"
	// StampAnnotation is in the pod template. A change to it makes Kubernetes replace the pods.
	StampAnnotation = kube.Domain + "restarted-at"

	markerFormat = 1
)

// Marker records, on a workload, what its pods were started with.
type Marker struct {
	Format int `json:"format"`
	// ID shows with which key and for which workload the digests were made.
	ID string `json:"id"`
	// Reads has a reading for each use, by nameOf.
	Reads map[string]reading `json:"reads,omitempty"`
	Rollout
}

// Rollout is a rollout that Keyward has begun. It is zero once that has finished.
type Rollout struct {
	// Began stays the same if another change arrives meanwhile.
	Began time.Time `json:"rolling,omitzero"`
	// Stamp is what the pod template must have.
	Stamp string `json:"stamp,omitempty"`
	// For names the readings whose change caused the rollout.
	For []string `json:"for,omitempty"`
}

// ParseMarker returns an empty marker for text that it cannot read.
func ParseMarker(text string) (m Marker) {
	if json.Unmarshal([]byte(text), &m) != nil || m.Format != markerFormat {
		return Marker{}
	}
	return m
}

func (m Marker) String() string {
	text, _ := json.Marshal(m) // It has only strings and a time, so this cannot fail.
	return string(text)
}

// IsStoredOn reports whether w has exactly this marker, and the stamp of its rollout.
func (m Marker) IsStoredOn(w *workload.Workload) bool {
	return w.GetAnnotations()[MarkerAnnotation] == m.String() && !m.isUndone(w)
}

// Objects returns the objects that the marker of the workload owner has readings of.
func (m Marker) Objects(owner kube.Ref) []kube.Ref {
	return objectsNamed(owner, slices.Collect(maps.Keys(m.Reads)))
}

// Objects returns the objects whose change the workload owner is rolling out.
func (r Rollout) Objects(owner kube.Ref) []kube.Ref { return objectsNamed(owner, r.For) }

// isUndone reports whether the pod template has lost the stamp, as it does in a replace.
// Kubernetes would then keep the old pods.
func (r Rollout) isUndone(w *workload.Workload) bool {
	return !r.Began.IsZero() && w.Template[StampAnnotation] != r.Stamp
}

func (r Rollout) isOver(w *workload.Workload) bool {
	if r.Began.IsZero() {
		return true
	}
	return w.RolledOut() && !r.isUndone(w)
}

// checkMarkerFormat refuses a workload whose marker a later release wrote. To
// overwrite that would lose the record of what its pods were started with.
func checkMarkerFormat(w *workload.Workload) error {
	format := kube.StoredFormat(w.GetAnnotations()[MarkerAnnotation])
	if format <= markerFormat {
		return nil
	}
	return problem.Stall(problem.LaterFormat, "%s is not restarted, because its annotation %s has format %d and this release reads format %d; run the later release again, or remove the annotation to start a new record",
		w.Ref, MarkerAnnotation, format, markerFormat)
}

// nameOf is how a marker names a use.
func nameOf(use workload.Use) string {
	return string(use.Object.Kind) + "/" + use.Object.Name + "/" + use.Key
}

// objectsNamed reverses nameOf. The objects are in the namespace of the workload owner.
func objectsNamed(owner kube.Ref, names []string) (objects []kube.Ref) {
	for _, name := range names {
		if parts := strings.Split(name, "/"); len(parts) == 3 {
			objects = append(objects, owner.Beside(kube.Kind(parts[0]), parts[1]))
		}
	}
	return objects
}
