package dialect

import (
	"path"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

func FuzzSource(f *testing.F) {
	for _, seed := range []string{"data/db", " data / db ", "db", "data/db/x", "data/..", "/db", "data/system:reader"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []kube.Kind{kube.Secret, kube.Role} {
			ref, invalid := ParseSource(kind, "annotation", text)
			if invalid != nil {
				continue
			}
			// The path goes into a request to the API server.
			if strings.Count(ref.Path(), "/") != 1 || path.Clean(ref.Path()) != ref.Path() || strings.Contains(ref.Path(), "%") {
				t.Errorf("%q is read as %s", text, ref)
			}
			if again, _ := ParseSource(kind, "annotation", ref.Path()); again != ref {
				t.Errorf("%s is read back as %s", ref, again)
			}
		}
	})
}

func FuzzAnnotations(f *testing.F) {
	for name := range KeywardAnnotations.Read {
		f.Add(name, "a; values=b")
	}
	f.Add(AnnotationAnswered, `[{"token":"a"},null]`)
	f.Add(AnnotationPublished, "other/db: a, b")
	f.Add("keyward.io/restrat", "true")
	f.Fuzz(func(t *testing.T, name, text string) {
		object := &metav1.ObjectMeta{Namespace: "shop", Name: "db", Annotations: map[string]string{name: text}}
		warnings := slices.Concat(
			CheckOwnerAnnotations("ManagedSecret", object),
			CheckWorkloadAnnotations(kube.Ref{Kind: workload.Deployment, Namespace: "shop", Name: "web"}, nil, object.Annotations))
		_, isRead := KeywardAnnotations.Read[name]
		if strings.HasPrefix(name, kube.Domain) && !isRead && !KeywardAnnotations.isWritten(name) && len(warnings) == 0 {
			t.Errorf("%q does nothing, and gets no warning", name)
		}
		if len(Requests(object)) > 0 && name != v1alpha1.AnnotationRotate && name != AnnotationRequest {
			t.Errorf("%q asks for a rotation", name)
		}
		if len(Past(object).Published) > 0 && !strings.HasPrefix(text, "shop/db: ") {
			t.Errorf("what another object has published counts: %q", text)
		}
	})
}
