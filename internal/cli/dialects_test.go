package cli

import (
	"strings"
	"testing"

	"keyward.dev/keyward/internal/dialect"
)

func TestAllMeansTheFirstFiveWhateverIsRegisteredLater(t *testing.T) {
	const five = "native secretgen replicator reflector configconnector karmada"
	for compat, want := range map[string]string{
		"":                 "native",
		"all":              five,
		"all,later":        five + " later",
		"later, reflector": "native reflector later",
	} {
		f := installFlags{compat: []string{compat}, systemNamespace: "system", registered: append(compatDialects(), dialect.Dialect{Name: "later"})}
		chosen, err := f.dialects()
		if got := strings.Join(namesOf(chosen), " "); got != want || err != nil {
			t.Errorf("--compat %q gives %q, want %q; %v", compat, got, want, err)
		}
	}
}

func TestNoCopyCarriesAToolsAnnotations(t *testing.T) {
	neverCopied := dialect.NeverCopied(compatDialects())
	for name, want := range map[string]bool{
		"replicator.v1.mittwald.de/replicate-to":             true,
		"reflector.v1.k8s.emberstack.com/reflection-allowed": true,
		"secretgen.carvel.dev/image-pull-secret":             true,
		"secretgen.k14s.io/generate-inputs":                  true,
		"karmada.io/managed":                                 true,
		"propagationpolicy.karmada.io/name":                  true,
		"example.test/team":                                  false,
	} {
		if got := neverCopied.Match(name); got != want {
			t.Errorf("%s is never copied: %v, want %v", name, got, want)
		}
	}
}
