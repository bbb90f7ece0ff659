package native

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect/consent"
)

func TestWarningsAboutAManagedSecret(t *testing.T) {
	const (
		overlapping = "a: {uuid: {}, rotate: {keepPrevious: {for: 1h}}}"
		issued      = "ca: {certificate: {isCA: true, commonName: c}}, a: {certificate: {commonName: a, issuer: {value: ca}}}"
	)
	for manifest, want := range map[string]string{
		"spec: {values: {" + overlapping + "}}":                                                 "",
		"spec: {values: {" + overlapping + `}, template: {data: {k: '{{ previous "a" }}'}}}`:    "",
		"spec: {values: {" + issued + "}, template: {data: {k: '{{ .a.certificate }}'}}}":       "",
		"spec: {values: {" + overlapping + "}, template: {data: {k: '{{ .a }}'}}}":              "keepPrevious publishes nothing",
		"spec: {values: {a: {uuid: {}}}, template: {data: {k: '$(a)'}}}":                        "value a: no key",
		"spec: {values: {a: {uuid: {}}}, template: {metadata: {annotations: {k: '{{ .a }}'}}}}": "as written",
		"spec: {values: {a: {uuid: {}}}, template: {mergePolicy: Merge, data: {k: x}}}":         "",
		"spec: {values: {a: {uuid: {}}}, template: {mergePolicy: Merge, data: {a: x}}}":         "value a: no key",
		"metadata: {annotations: {keyward.dev/rotat: now}}":                                     "did you mean keyward.dev/rotate?",
		"metadata: {annotations: {keyward.dev/restart-on-change: 'true'}}":                      "no effect on a ManagedSecret",
	} {
		var managed v1alpha1.ManagedSecret
		if err := yaml.UnmarshalStrict([]byte(manifest), &managed); err != nil {
			t.Fatal(err)
		}
		recipe, _ := recipeOf(&managed, issuers{})
		got := checkManagedSecret(&managed, recipe.Template)
		if len(got) != min(len(want), 1) || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s: got %v, want %q", manifest, got, want)
		}
	}
}

func TestWarningsAboutAcceptFrom(t *testing.T) {
	for text, warnings := range map[string]int{"a, team-*\n b?": 0, "“a, b”": 2, "[a]": 1, "a;b": 1, "team-.*": 1, "data/db": 1, "Data": 1} {
		if got := checkAcceptFrom(text); len(got) != warnings {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func patternsOf(format string, count int) (patterns []v1alpha1.NamespacePattern) {
	for i := range count {
		patterns = append(patterns, v1alpha1.NamespacePattern(fmt.Sprintf(format, i)))
	}
	return patterns
}

func deliveryTo(selections ...v1alpha1.NamespaceSelection) *v1alpha1.SecretDelivery {
	delivery := &v1alpha1.SecretDelivery{}
	for _, selection := range selections {
		delivery.Spec.To = append(delivery.Spec.To, v1alpha1.Destination{Namespaces: &selection})
	}
	return delivery
}

func TestTheDestinationsAreBoundedTogether(t *testing.T) {
	names := v1alpha1.NamespaceSelection{Names: patternsOf("team-%d", 1024)}
	globs := v1alpha1.NamespaceSelection{Names: patternsOf("team-%d-*", 1024)}
	terms := v1alpha1.NamespaceSelection{Selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: "k", Operator: metav1.LabelSelectorOpIn, Values: make([]string, 3000)},
	}}}
	for name, test := range map[string]struct {
		delivery *v1alpha1.SecretDelivery
		refused  bool
	}{
		"a full list of each": {deliveryTo(names, globs, terms), false},
		"too many names":      {deliveryTo(names, names, names, names, names), true},
		"too many globs":      {deliveryTo(globs, globs), true},
		"too many values":     {deliveryTo(terms, terms), true},
	} {
		route := routeOf(test.delivery, nil)
		if refused := route.Invalid != nil && route.Invalid.Reason == problem.TooLarge && len(route.Destinations) == 0; refused != test.refused {
			t.Errorf("%s: got %v", name, route.Invalid)
		}
	}
}

// slowGlob backtracks at every character of a name that is all a's.
var slowGlob = "*" + strings.Repeat("a", 27) + "x%03d"

// BenchmarkWorstDestinations matches 1,000 names of the greatest length.
func BenchmarkWorstDestinations(b *testing.B) {
	route := routeOf(deliveryTo(v1alpha1.NamespaceSelection{Names: patternsOf(slowGlob, maxGlobWeight/32)}), nil)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: strings.Repeat("a", 63)}}
	for b.Loop() {
		for range 1000 {
			route.Destinations[0].Has(namespace)
		}
	}
}

// BenchmarkWorstAcceptFrom is one request to a namespace whose annotation is as long as Kubernetes allows.
func BenchmarkWorstAcceptFrom(b *testing.B) {
	b.ReportAllocs()
	annotations := map[string]string{v1alpha1.AnnotationAcceptFrom: strings.Repeat(fmt.Sprintf(slowGlob, 0)+",", 7900)}
	request := deliver.Request{Namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}}}
	for b.Loop() {
		_, _ = consent.For(strings.Repeat("a", 63), nil)(request)
	}
}
