package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/configconnector"
	"keyward.dev/keyward/internal/dialect/karmada"
	"keyward.dev/keyward/internal/dialect/native"
	"keyward.dev/keyward/internal/dialect/reflector"
	"keyward.dev/keyward/internal/dialect/replicator"
	"keyward.dev/keyward/internal/dialect/secretgen"
)

// installFlags are the flags that `run` and `manifests` must agree on.
type installFlags struct {
	compat          []string
	systemNamespace string
	restarts        bool
	// known is the dialects that --compat can name.
	known []dialect.Dialect
}

func (f *installFlags) bind(flags *pflag.FlagSet) {
	f.known = []dialect.Dialect{secretgen.Dialect(), replicator.Dialect(), reflector.Dialect(), configconnector.Dialect(), karmada.Dialect()}
	flags.StringSliceVar(&f.compat, "compat", nil, "other tools' manifests to serve: all, or some of "+strings.Join(namesOf(f.known), ", "))
	flags.StringVar(&f.systemNamespace, "system-namespace", defaultSystemNamespace, "the namespace of the controller's account and lease")
	flags.BoolVar(&f.restarts, "restarts", true, "roll the workloads that have the annotation "+v1alpha1.AnnotationRestart)
}

// dialects checks the flags, and returns the native dialect with those asked for.
func (f *installFlags) dialects() ([]dialect.Dialect, error) {
	if !dialect.IsNamespaceName(f.systemNamespace) {
		return nil, fmt.Errorf("--system-namespace: %q is not a namespace's name", f.systemNamespace)
	}
	known, asked := f.known, listOf(f.compat)
	for _, name := range asked {
		if name != "all" && !slices.Contains(namesOf(known), name) {
			return nil, fmt.Errorf("--compat: there is no dialect %q; use all, or some of %s", name, strings.Join(namesOf(known), ", "))
		}
	}
	chosen := []dialect.Dialect{native.Dialect()}
	for _, d := range known {
		if slices.Contains(asked, "all") || slices.Contains(asked, d.Name) {
			chosen = append(chosen, d)
		}
	}
	return chosen, nil
}

func namesOf(dialects []dialect.Dialect) []string {
	var names []string
	for _, d := range dialects {
		names = append(names, d.Name)
	}
	return names
}

// listOf tidies a list flag, which people type with spaces and trailing commas.
func listOf(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(glob.Parse(strings.Join(items, ",")))))
}
