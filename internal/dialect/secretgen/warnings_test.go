package secretgen

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/internal/base/problem"
)

// warnsOf checks that each manifest draws one warning that has the text beside it, or none if that is empty.
func warnsOf[T any](t *testing.T, check func(*T) []*problem.Problem, manifests map[string]string) {
	t.Helper()
	for manifest, want := range manifests {
		object := new(T)
		if err := yaml.UnmarshalStrict([]byte(manifest), object); err != nil {
			t.Fatal(err)
		}
		if got := check(object); len(got) != min(len(want), 1) || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s: got %v, want %q", manifest, got, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	warnsOf(t, passwords.check, map[string]string{
		`spec: {length: 8, symbols: 2, symbolCharSet: "!?"}`:                  "",
		`spec: {secretTemplate: {stringData: {a: "$(value) $$(date)"}}}`:      "",
		`spec: {symbolCharSet: "!?"}`:                                         "while symbols is 0",
		`spec: {length: 8, digits: 9}`:                                        "add up to 9",
		`spec: {secretTemplate: {stringData: {a: $(value), b: $(password)}}}`: "$(password)",
		`spec: {secretTemplate: {stringData: {a: "${value}"}}}`:               "not in the Secret",
		`metadata: {annotations: {keyward.dev/rotate: "; purge"}}`:            "asks for nothing",
	})
	warnsOf(t, certificates.check, map[string]string{
		`spec: {caRef: {name: ca}, alternativeNames: [a]}`:    "",
		`spec: {isCA: true, alternativeNames: [a]}`:           "no effect on a CA",
		`spec: {isCA: true, extendedKeyUsage: [client_auth]}`: "no effect on a CA",
		`spec: {isCA: true, duration: -1}`:                    "negative",
	})
	selecting := func(key string) string {
		return fmt.Sprintf("spec: {dangerousToNamespacesSelector: [{key: %q, operator: Exists}]}", key)
	}
	warnsOf(t, func(e *sharing.SecretExport) []*problem.Problem {
		o, _ := offerOf(e)
		return checkExport(e, o)
	}, map[string]string{
		`spec: {toNamespace: "*", toNamespaces: [a]}`: "",
		selecting(`metadata.labels.acme\.io/tier`):    "",
		selecting(`metadata.labels['acme\.io/tier']`): "",
		selecting(`metadata.labels.acme.io/tier`):     "before each dot",
		selecting(`metadata.labels['acme.io/tier']`):  "before each dot",
		selecting(`tier`):             "metadata.labels",
		selecting(`metadata.labels[`): "not a JSONPath",
		`spec: {toNamespace: "a,b"}`:  "one exact name each",
		`metadata: {annotations: {secretgen.carvel.dev/weight: "1,5"}}`: "not a number",
	})
	warnsOf(t, checkSecretTemplate, map[string]string{
		`spec: {inputResources: [{name: a}, {name: b}]}`:       "",
		`spec: {inputResources: [{name: a}, {name: a}]}`:       "repeated",
		`spec: {template: {data: {a: b}, stringData: {a: c}}}`: "same key",
	})
}

func exportWith(count int, key string) *sharing.SecretExport {
	export := &sharing.SecretExport{Spec: sharing.SecretExportSpec{ToNamespace: "named"}}
	for range count {
		export.Spec.ToNamespacesSelector = append(export.Spec.ToNamespacesSelector, sharing.Requirement{Key: key, Operator: metav1.LabelSelectorOpExists})
	}
	return export
}

func TestALargeSelectorIsNotEvaluated(t *testing.T) {
	for name, export := range map[string]*sharing.SecretExport{
		"many items": exportWith(maxRequirements+1, "metadata.name"),
		"a long key": exportWith(1, strings.Repeat("a", maxSelectorKey+1)),
		"unions":     exportWith(1, "metadata"+strings.Repeat("['a','b','c']", 5)),
	} {
		o, _ := offerOf(export)
		permits := func(name string) bool { return o.permits(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}) }
		if o.tooLarge == nil || permits("other") || !permits("named") {
			t.Errorf("%s: %+v", name, o)
		}
	}
}

// evaluationOver has one input with so many keys, each of that length.
func evaluationOver(keys, length int) *evaluation {
	data := map[string]any{}
	for i := range keys {
		data[fmt.Sprint("k", i)] = strings.Repeat("x", length)
	}
	e := &evaluation{inputs: map[string]any{"in": map[string]any{"data": data}}}
	e.inputSize = sizeOf(e.inputs)
	return e
}

func TestExpressionsAreWeighedAgainstTheirInput(t *testing.T) {
	manyTimes := "$(.in[" + strings.Repeat("'data',", 99) + "'data']"
	for source, refused := range map[string]bool{
		"$(.in.data.k1)": false, "$(.in.data.*)": false, "$(..k1)": false,
		manyTimes + ".*.*)": true, manyTimes + "..k1)": true,
	} {
		_, err := evaluationOver(100, 1000).text(source)
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "inputs are too large") {
			t.Errorf("%.30s: got %v", source, err)
		}
	}
}

// BenchmarkWorstExpression takes about as many strings apart as the limits allow.
func BenchmarkWorstExpression(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := evaluationOver(2, maxVisits/2-10).text("$(.in.data.*.*.*)"); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkWorstSelector asks of 1,000 ordinary namespaces, as their placeholders do.
func BenchmarkWorstSelector(b *testing.B) {
	export := exportWith(maxRequirements, ".name")
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{corev1.LabelMetadataName: "shop"}}}
	for b.Loop() {
		for range 1000 {
			if o, _ := offerOf(export); !o.permits(namespace) {
				b.Fatal(o.tooLarge)
			}
		}
	}
}
