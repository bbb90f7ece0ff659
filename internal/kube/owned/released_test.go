package owned_test

import (
	"slices"
	"testing"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/test/released"
)

func TestReleasedMarksOpenWhole(t *testing.T) {
	slots := map[string]owned.Slot{"keyward.dev/produced": owned.Produced, "keyward.dev/delivered": owned.Delivered, "keyward.dev/sent": owned.Sent}
	released.Each(t, func(t *testing.T, release released.Release) {
		stored := release.Stored(t)
		for annotation, slot := range slots {
			for _, object := range slices.Concat(stored.Hub, stored.Member).Annotated(t, annotation) {
				ref := kube.Ref{Kind: kube.Kind(object.GetKind()), Namespace: object.GetNamespace(), Name: object.GetName()}
				mark := slot.Read(&kube.Meta{Ref: ref, Annotations: object.GetAnnotations()})
				if mark == nil {
					t.Fatalf("%s: its mark %s is not read", ref, annotation)
				}
				rewritten, err := mark.Encode(ref)
				if err != nil {
					t.Fatal(err)
				}
				released.CheckWhole(t, ref.String(), []byte(object.GetAnnotations()[annotation]), []byte(rewritten))
			}
		}
	})
}
