package cli

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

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

func TestADialectThatRestartsNeedsRestarts(t *testing.T) {
	f := installFlags{compat: []string{"reloader"}, systemNamespace: "system", registered: compatDialects()}
	if _, err := f.dialects(); err == nil || !strings.Contains(err.Error(), "--restarts=false") {
		t.Errorf("got %v", err)
	}
}

func TestReloadersFlagsSurviveThePublishedSettings(t *testing.T) {
	bound := func(args ...string) (*engineFlags, *pflag.FlagSet) {
		f, flags := &engineFlags{}, pflag.NewFlagSet("", pflag.ContinueOnError)
		f.bind(flags)
		if err := flags.Parse(args); err != nil {
			t.Fatal(err)
		}
		return f, flags
	}
	_, controller := bound("--compat=reloader", "--is-argo-rollouts", "--namespace-selector=env in (a,b)", "--namespace-selector=team:*",
		"--reload-on-delete=false", "--search-match-annotation=example.test/match")
	f, commandLine := bound()
	if err := adopt(commandLine, settingsOf(controller)); err != nil {
		t.Fatal(err)
	}
	if got, want := settingsOf(commandLine), settingsOf(controller); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	options, err := f.resolve()
	if err != nil || !slices.Contains(options.Dialects[1].AnnotationPrefixes, "example.test/match") {
		t.Errorf("the cache would drop a renamed annotation; %v", err)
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
