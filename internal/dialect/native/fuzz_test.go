package native

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect/consent"
	"keyward.dev/keyward/internal/kube"
)

// FuzzConsent shows that no annotation admits a namespace unless it has that name, or a wildcard.
func FuzzConsent(f *testing.F) {
	for _, seed := range []string{"data", "dat, ata", "da*", "db=data", "db=", "=", " data / db", "data/other", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		isNamed := strings.Contains(text, "data")
		mayAdmit := isNamed || strings.ContainsAny(text, "*?")
		grant, refusal := consent.For("data", nil, "db")(deliver.Request{
			Namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Annotations: map[string]string{v1alpha1.AnnotationAcceptFrom: text}}},
			Target:    &kube.Meta{Annotations: map[string]string{v1alpha1.AnnotationFillFrom: text}},
		})
		if refusal == nil && !mayAdmit || grant.Invitation != "" && !isNamed {
			t.Errorf("%q admits a delivery: %+v", text, grant)
		}
		if allowsMove(text, "db", "data") && !mayAdmit {
			t.Errorf("%q allows a move", text)
		}
		if warnings := checkAcceptFrom(text); len(warnings) > 5 {
			t.Errorf("%q gets %d warnings", text, len(warnings))
		}
	})
}
