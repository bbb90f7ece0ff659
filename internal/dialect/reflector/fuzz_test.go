package reflector

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

func FuzzAnnotations(f *testing.F) {
	f.Add("team-.*,(?!kube-).*", "", "shop")
	f.Add("", "env in (prod), a=b, a=c", "")
	f.Add("*", "a>1", ",")
	f.Add("a", "env notin ()", "(a+)+b")
	f.Fuzz(func(t *testing.T, permitted, selector, wanted string) {
		source := &kube.Meta{Ref: kube.SecretRef("data", "db"), Annotations: map[string]string{
			allowed: "true", autoEnabled: "true", allowedNamespaces: permitted, allowedNamespaces + selectorSuffix: selector, autoNamespaces: wanted,
		}}
		if strings.Contains(permitted+wanted, "|") {
			return // The check of alternatives needs a cluster, and FuzzDotNet has them.
		}
		warnings, err := (&reflector{host: &dialect.Host{}}).check(t.Context(), source)
		if err != nil {
			t.Fatal(err)
		}
		route := &deliver.Route{}
		automatic(route, source)
		scope := scopeOf(source, allowedNamespaces)
		if len(scope.patterns.Faults) == 0 && scope.selectorFault == nil {
			return
		}
		// What cannot be read must neither give a namespace the Secret, nor cost one its mirror, nor pass in silence.
		if route.Invalid == nil && !route.Partial || len(warnings) == 0 {
			t.Errorf("the route is taken to be complete, or nobody is told: %v", warnings)
		}
		if has, _ := scope.has(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}); has && permitted == "" {
			t.Errorf("the selector %q cannot be read, and allows a namespace", selector)
		}
	})
}
