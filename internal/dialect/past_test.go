package dialect

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
)

func TestOnlyTheFirstPublicationNeedsNoNewDecision(t *testing.T) {
	type annotations = map[string]string
	object := func(generation int64, has annotations) *v1alpha1.ManagedSecret {
		return &v1alpha1.ManagedSecret{ObjectMeta: metav1.ObjectMeta{Generation: generation, Annotations: has}}
	}
	published := annotations{AnnotationPublished: "shop/db: a"}
	for _, test := range []struct {
		name          string
		before, after *v1alpha1.ManagedSecret
		want          bool
	}{
		{"it is added", object(1, nil), object(1, published), true},
		{"with a new spec", object(1, nil), object(2, published), false},
		{"with a request", object(1, nil), object(1, annotations{AnnotationPublished: "shop/db: a", AnnotationRequest: "now"}), false},
		{"it is edited", object(1, published), object(1, annotations{AnnotationPublished: "shop/db: b"}), false},
		{"it is removed", object(1, published), object(1, nil), false},
	} {
		if got := onlyNotesFirstPublication(test.before, test.after); got != test.want {
			t.Errorf("%s: got %t", test.name, got)
		}
	}
}
