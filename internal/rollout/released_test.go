package rollout

import (
	"context"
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
		key := sensitive.New(released.DataOf(t, hub.Get(t, "Secret", "keyward-system", KeySecret))[keyField])
		for _, stored := range hub.Annotated(t, annotation) {
			object := workload.New(kube.Kind(stored.GetKind()))
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, object); err != nil {
				t.Fatal(err)
			}
			w, written := workload.Of(object), stored.GetAnnotations()[annotation]
			last := parseMarker(written)
			released.CheckWhole(t, w.Ref.String(), []byte(written), []byte(last.String()))
			if last.isUndone(w) {
				t.Errorf("%s would have its template written again", w.Ref)
			}

			for suffix, want := range map[string]int{"": 0, "changed": len(w.Uses())} {
				a, err := readerOver(t, hub, suffix).assess(t.Context(), signerOf(key, w), last, w.Uses())
				if err != nil || len(a.changed) != want {
					t.Errorf("%s, with %q after each value: %v have changed, want %d; %v", w.Ref, suffix, a.changed, want, err)
				}
			}
		}
	})
}

// readerOver reads objects, with a suffix after each of their values.
func readerOver(t *testing.T, objects released.Objects, suffix string) reader {
	return reader{
		digest: func(_ context.Context, ref kube.Ref) (*kube.Digest, error) {
			data := sensitive.Data{}
			for key, content := range released.DataOf(t, objects.Get(t, string(ref.Kind), ref.Namespace, ref.Name)) {
				data[key] = sensitive.FromString(string(content) + suffix)
			}
			return (&kube.Object{Data: data}).Digest(), nil
		},
		fading: func(kube.Ref) sensitive.Successors { return nil },
	}
}
