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
	"keyward.dev/keyward/internal/dialect/externalsecrets"
	"keyward.dev/keyward/internal/dialect/karmada"
	"keyward.dev/keyward/internal/dialect/native"
	"keyward.dev/keyward/internal/dialect/reflector"
	"keyward.dev/keyward/internal/dialect/reloader"
	"keyward.dev/keyward/internal/dialect/replicator"
	"keyward.dev/keyward/internal/dialect/secretgen"
)

// compatDialects registers the dialects that --compat can name. Each call returns new
// ones, because a dialect holds the values of its flags.
func compatDialects() []dialect.Dialect {
	return []dialect.Dialect{
		secretgen.Dialect(),
		replicator.Dialect(),
		reflector.Dialect(),
		configconnector.Dialect(),
		karmada.Dialect(),
		externalsecrets.Dialect(),
		reloader.Dialect(),
	}
}

// meantByAll is what `--compat all` switches on. It must never grow: an upgrade would
// otherwise start to serve the objects of a tool that is still running, and fight with it.
var meantByAll = []string{"secretgen", "replicator", "reflector", "configconnector", "karmada"}

// installFlags are the flags that `run` and `manifests` must agree on.
type installFlags struct {
	compat          []string
	systemNamespace string
	restarts        bool
	registered      []dialect.Dialect
}

func (f *installFlags) bind(flags *pflag.FlagSet) {
	f.registered = compatDialects()
	flags.StringSliceVar(&f.compat, "compat", nil, "other tools' manifests to serve: all, or some of "+strings.Join(namesOf(f.registered), ", "))
	flags.StringVar(&f.systemNamespace, "system-namespace", defaultSystemNamespace, "the namespace of the controller's account and lease")
	flags.BoolVar(&f.restarts, "restarts", true, "roll the workloads that have the annotation "+v1alpha1.AnnotationRestart)
}

// dialects checks the flags, and returns the native dialect with those asked for.
func (f *installFlags) dialects() ([]dialect.Dialect, error) {
	if !dialect.IsNamespaceName(f.systemNamespace) {
		return nil, fmt.Errorf("--system-namespace: %q is not a namespace's name", f.systemNamespace)
	}
	asked := listOf(f.compat)
	names := namesOf(f.registered)
	for _, name := range asked {
		if name != "all" && !slices.Contains(names, name) {
			return nil, fmt.Errorf("--compat: there is no dialect %q; use all, or some of %s", name, strings.Join(names, ", "))
		}
	}
	if slices.Contains(asked, "all") {
		asked = append(asked, meantByAll...)
	}
	chosen := []dialect.Dialect{native.Dialect()}
	for _, d := range f.registered {
		if !slices.Contains(asked, d.Name) {
			continue
		}
		configured, err := f.configure(d)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, configured)
	}
	return chosen, nil
}

func (f *installFlags) configure(d dialect.Dialect) (dialect.Dialect, error) {
	if d.NeedsRestarts && !f.restarts {
		return d, fmt.Errorf("--compat %s restarts workloads, which --restarts=false forbids; remove one of the two", d.Name)
	}
	if d.Configure == nil {
		return d, nil
	}
	return d.Configure()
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
