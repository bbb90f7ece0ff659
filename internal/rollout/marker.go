package rollout

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	markerAnnotation = kube.Domain + "consumed"
	// templateAnnotation is what makes a workload roll. Nothing reads it.
	templateAnnotation = kube.Domain + "restarted-at"

	markerFormat = 1
	// absent is the digest of a key that is not there.
	absent = "-"
)

// marker records, on a workload, what its pods were started with. It is written
// together with the template, so no crash can part the two.
type marker struct {
	Format int `json:"format"`
	// ID shows which key and which workload the digests are of. With another, they say nothing.
	ID    string             `json:"id"`
	Reads map[string]reading `json:"reads,omitempty"`
	rollout
}

// rollout is one of ours. It is zero once that has finished.
type rollout struct {
	// Rolling is when it began. A change meanwhile does not move that.
	Rolling time.Time `json:"rolling,omitzero"`
	// Stamp is what the template must have, and For the readings whose change it is for.
	Stamp string   `json:"stamp,omitempty"`
	For   []string `json:"for,omitempty"`
}

// isUndone reports whether the template has been put back, as by a replace, which would spare the old pods.
func (r rollout) isUndone(w *workload.Workload) bool {
	return !r.Rolling.IsZero() && w.Template[templateAnnotation] != r.Stamp
}

func (r rollout) isOver(w *workload.Workload) bool {
	return r.Rolling.IsZero() || w.RolledOut() && !r.isUndone(w)
}

// reading is the content of one workload.Use.
type reading struct {
	// Fading has the keys that will change when an overlap ends: the digest of what
	// each holds, and then of what it may come to hold. Sum is of all the others.
	Sum    string              `json:"sum"`
	Fading map[string][]string `json:"fading,omitempty"`
}

// checkMarkerFormat refuses a workload whose marker a later release wrote. To
// overwrite that would lose the record of what its pods were started with.
func checkMarkerFormat(w *workload.Workload) error {
	format := kube.StoredFormat(w.GetAnnotations()[markerAnnotation])
	if format <= markerFormat {
		return nil
	}
	return problem.Stall(problem.LaterFormat, "%s is not restarted, because its annotation %s has format %d and this release reads format %d; run the later release again, or remove the annotation to start a new record",
		w.Ref, markerAnnotation, format, markerFormat)
}

// parseMarker returns an empty marker for text that it cannot read.
func parseMarker(text string) (m marker) {
	if json.Unmarshal([]byte(text), &m) != nil || m.Format != markerFormat {
		return marker{}
	}
	return m
}

func (m marker) String() string {
	text, _ := json.Marshal(m) // it has only strings and a time
	return string(text)
}

func nameOf(use workload.Use) string {
	return string(use.Object.Kind) + "/" + use.Object.Name + "/" + use.Key
}

// objectsIn is the reverse, for a workload's readings.
func objectsIn(of kube.Ref, names []string) (objects []kube.Ref) {
	for _, name := range names {
		if parts := strings.Split(name, "/"); len(parts) == 3 {
			objects = append(objects, of.Beside(kube.Kind(parts[0]), parts[1]))
		}
	}
	return objects
}

// signer makes one workload's digests. Without the key they allow no guess at a
// value, and they do not show that two workloads or keys have the same.
type signer struct {
	key   sensitive.Value
	scope string
}

func (s signer) sign(label string, keys []string, content map[string]sensitive.Digest) string {
	mac := hmac.New(sha256.New, s.key.Reveal())
	_, _ = fmt.Fprintf(mac, "%q%q", s.scope, label)
	for _, key := range keys {
		_, _ = fmt.Fprintf(mac, "%q", key)
		content[key].Feed(mac)
	}
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:12])
}

func (s signer) id() string { return s.sign("", nil, nil) }

func (s signer) one(use workload.Use, key string, content *sensitive.Digest) string {
	if content == nil {
		return absent
	}
	return s.sign(nameOf(use), []string{key}, map[string]sensitive.Digest{key: *content})
}

func (s signer) rest(use workload.Use, content map[string]sensitive.Digest, fading map[string][]string) string {
	return s.sign(nameOf(use), slices.DeleteFunc(slices.Sorted(maps.Keys(content)), func(key string) bool { return fading[key] != nil }), content)
}

// record describes content, which is the keys that use covers.
func (s signer) record(use workload.Use, content map[string]sensitive.Digest, fading sensitive.Successors) (r reading) {
	for key, digest := range content {
		if succession, fades := fading[key]; !fades || succession.Now != digest {
			continue
		}
		for _, next := range fading[key].Next {
			if r.Fading == nil {
				r.Fading = map[string][]string{}
			}
			if r.Fading[key] == nil {
				r.Fading[key] = []string{s.one(use, key, &digest)}
			}
			r.Fading[key] = append(r.Fading[key], s.one(use, key, next))
		}
	}
	r.Sum = s.rest(use, content, r.Fading)
	return r
}

// compare reports whether content is what r records, and whether it is that or what an overlap's end makes of it.
func (s signer) compare(r reading, use workload.Use, content map[string]sensitive.Digest) (same, equivalent bool) {
	same = r.Sum == s.rest(use, content, r.Fading)
	equivalent = same
	for key, accepted := range r.Fading {
		now := absent
		if digest, present := content[key]; present {
			now = s.one(use, key, &digest)
		}
		same, equivalent = same && slices.Index(accepted, now) == 0, equivalent && slices.Contains(accepted, now)
	}
	return same, equivalent
}
