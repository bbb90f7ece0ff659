package plan

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/roundtrip"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	// MarkerAnnotation is on the workload, and holds its Marker.
	MarkerAnnotation = kube.Domain + "consumed"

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
	// AtPartition says that a StatefulSet has gone as far as its partition lets it.
	AtPartition bool `json:"atPartition,omitempty"`
}

// ParseMarker returns an empty marker for text that it cannot read.
func ParseMarker(text string) (m Marker) {
	if json.Unmarshal([]byte(text), &m) != nil || m.Format != markerFormat || len(m.Reads) > maxUses || !roundtrip.CanEncode(m.Began) {
		return Marker{}
	}
	m.For = m.For[:min(len(m.For), maxUses)]
	return m
}

// MarkerOn returns the marker among a workload's annotations.
func MarkerOn(annotations map[string]string) Marker {
	return ParseMarker(annotations[MarkerAnnotation])
}

func (s Snapshot) storedMarker() Marker { return MarkerOn(s.Workload.GetAnnotations()) }

// marker returns the marker to go by.
func (s Snapshot) marker() Marker {
	if s.goesByMemory() {
		return s.Memory.Marker
	}
	return s.storedMarker()
}

// goesByMemory reports whether someone has taken the marker off, or put another in its place, since this process saw it. A replace does
// the first. `kubectl rollout undo` does the second, and so does a manifest that was exported with the marker in it.
func (s Snapshot) goesByMemory() bool {
	remembered := s.Memory.Marker
	if remembered.ID == "" || s.Workload.GetAnnotations()[MarkerAnnotation] == remembered.String() {
		return false
	}
	// A write of our own can have been stored although its answer was lost.
	return s.storedMarker().ID != remembered.ID || kube.AnnotationWriter(s.Workload, MarkerAnnotation) != nil
}

func (m Marker) String() string {
	text, _ := json.Marshal(m) // ParseMarker has checked its time, and the rest is strings.
	return string(text)
}

// Objects returns the objects that the marker of the workload owner has readings of.
func (m Marker) Objects(owner kube.Ref) []kube.Ref {
	return objectsNamed(owner, slices.Collect(maps.Keys(m.Reads)))
}

// Objects returns the objects whose change the workload owner is rolling out.
func (r Rollout) Objects(owner kube.Ref) []kube.Ref { return objectsNamed(owner, r.For) }

func (r Rollout) lacksStampOn(w *workload.Workload) bool {
	return !r.Began.IsZero() && !w.HasStamp(r.Stamp)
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
