package plan

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
	"keyward.dev/keyward/test/released"
)

// Each released marker must read as current over the Secrets that it was made from, and as out of date
// over others. The first alone would also hold for a marker that is no longer understood.
func TestReleasedMarkersStillDescribeTheirPods(t *testing.T) {
	const annotation = "keyward.dev/consumed"
	released.Each(t, func(t *testing.T, release released.Release) {
		hub := release.Stored(t).Hub
		key := sensitive.New(released.DataOf(t, hub.Get(t, "Secret", "keyward-system", "keyward-digest-key"))["key"])
		for _, stored := range hub.Annotated(t, annotation) {
			object := workload.New(kube.Kind(stored.GetKind()))
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, object); err != nil {
				t.Fatal(err)
			}
			w, written := workload.Of(object, ""), stored.GetAnnotations()[annotation]
			last := ParseMarker(written)
			released.CheckWhole(t, w.Ref.String(), []byte(written), []byte(last.String()))
			if last.lacksStampOn(w) {
				t.Errorf("%s would have its template written again", w.Ref)
			}

			for suffix, want := range map[string]int{"": 0, "changed": len(w.Uses())} {
				c := compare(last, signer{key, string(w.GetUID())}, w.Uses(), inputsFrom(t, hub, w, suffix))
				if c.err != nil || len(c.changed) != want {
					t.Errorf("%s, with %q after each value: %v have changed, want %d; %v", w.Ref, suffix, c.changed, want, c.err)
				}
			}
		}
	})
}

// inputsFrom returns what w reads of objects, with a suffix after each value.
func inputsFrom(t *testing.T, objects released.Objects, w *workload.Workload, suffix string) *Inputs {
	inputs := &Inputs{Objects: map[kube.Ref]Object{}}
	for use := range w.Uses() {
		ref := use.Object
		data := sensitive.Data{}
		for key, content := range released.DataOf(t, objects.Get(t, string(ref.Kind), ref.Namespace, ref.Name)) {
			data[key] = sensitive.FromString(string(content) + suffix)
		}
		inputs.Objects[ref] = Object{Digest: (&kube.Object{Data: data}).Digest()}
	}
	return inputs
}
