package native

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/api/v1alpha1"
)

func TestMistakesAboutCAsAreNamed(t *testing.T) {
	manyNames := "{certificate: {issuer: {namespace: pki, secretRef: {name: root}}, dnsNames: [" + strings.Repeat("a.test,", 200) + "]}}"
	for spec, want := range map[string]string{
		"values: {ca: {certificate: {isCA: true, commonName: a}, rotate: {staged: {grace: 0s}}}}":                       "<nil>",
		"values: {ca: {password: {length: 8}, rotate: {staged: {}}}}":                                                   "is for a certificate that has isCA",
		"values: {ca: {certificate: {isCA: true, issuer: {secretRef: {name: a}}}, rotate: {staged: {}}}}":               "set it on the root instead",
		"values: {ca: {certificate: {isCA: true}, rotate: {staged: {}, keepPrevious: {for: 1d}}}}":                      "remove keepPrevious",
		"values: {ca: {certificate: {isCA: true}, rotate: {staged: {max: 0s}}}}":                                        "staged.max",
		"values: {ca: {certificate: {isCA: true}}, tls: {certificate: {issuer: {value: ca, namespace: pki}}}}":          "issuer.namespace goes with issuer.secretRef",
		"{values: {ca: {certificate: {isCA: true}}}, signsFor: [{namespaces: [a]}, {namespaces: [a], dnsNames: [a.]}]}": "signsFor[1].dnsNames[0]",
		"{values: {ca: {certificate: {isCA: true}}}, signsFor: [{namespaces: [a], maxDuration: 0s}]}":                   "signsFor[0].maxDuration",
		fmt.Sprintf("values: {a: %[1]s, b: %[1]s, c: %[1]s}", manyNames):                                                "600 names together, and may have 512",
	} {
		var managed v1alpha1.ManagedSecret
		if err := yaml.UnmarshalStrict([]byte(spec), &managed.Spec); err != nil {
			t.Fatal(err)
		}
		recipe, _ := recipeOf(&managed, issuers{})
		if got := fmt.Sprint(recipe.Invalid); !strings.Contains(got, want) {
			t.Errorf("%.100s: got %s, want %s", spec, got, want)
		}
	}
}
