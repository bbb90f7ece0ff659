package reloader

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// settings is the flags, once they have been checked.
type settings struct {
	annotations                                 annotationNames
	autoReloadAll, argoRollouts, reloadOnCreate bool
	// ignoredKinds has kinds of sources and of workloads.
	ignoredKinds []kube.Kind
	// onlyNamespaces is empty for all.
	onlyNamespaces, ignoredNamespaces []string
	namespaceSelector, sourceSelector labels.Selector
}

// flags is Reloader's flags as they were given.
type flags struct {
	set                                         *pflag.FlagSet
	annotations                                 annotationNames
	autoReloadAll, argoRollouts, reloadOnCreate bool
	ignoredResources, ignoredWorkloads          []string
	namespaces, ignoredNamespaces               []string
	namespaceSelector, sourceSelector           []string
}

// refusal is a feature of Reloader that is not served.
type refusal struct {
	// option is the flag's name in Reloader's record of its options.
	flag, option, consequence string
}

var refusals = []refusal{
	{"reload-on-delete", "reloadOnDelete", "deleting a source restarts nothing, as new pods may not start without it"},
	{"webhook-url", "webhookUrl", "Keyward calls no webhook, and does restart the workloads that are covered"},
	{"enable-csi-integration", "enableCSIIntegration", "a change to a SecretProviderClass restarts nothing"},
}

func newFlags() *flags {
	set := pflag.NewFlagSet(name, pflag.ContinueOnError)
	f := &flags{set: set}
	set.BoolVar(&f.autoReloadAll, "auto-reload-all", false, "reloader: cover the workloads that have no auto annotation too")
	set.BoolVar(&f.argoRollouts, "is-Argo-Rollouts", false, "reloader: cover Argo Rollouts too")
	set.BoolVar(&f.argoRollouts, "is-argo-rollouts", false, "reloader: the same as --is-Argo-Rollouts")
	set.BoolVar(&f.reloadOnCreate, "reload-on-create", false, "reloader: restart a workload when a source that it names is created")
	set.StringSliceVar(&f.ignoredResources, "resources-to-ignore", nil, "reloader: secrets or configmaps, whose changes then restart nothing")
	set.StringSliceVar(&f.ignoredWorkloads, "ignored-workload-types", nil, "reloader: jobs, cronjobs or both, which are then not covered")
	set.StringSliceVar(&f.namespaces, "namespaces", nil, "reloader: cover only the workloads of these namespaces")
	set.StringSliceVar(&f.ignoredNamespaces, "namespaces-to-ignore", nil, "reloader: cover no workload of these namespaces")
	set.StringSliceVar(&f.namespaceSelector, "namespace-selector", nil, "reloader: cover only the workloads of namespaces with these labels")
	set.StringSliceVar(&f.sourceSelector, "resource-label-selector", nil, "reloader: restart only for Secrets and ConfigMaps with these labels")
	for _, r := range f.annotations.renames() {
		set.StringVar(r.name, r.flag, r.standard, "reloader: the name of this annotation")
	}
	set.String("reload-strategy", "", "reloader: has no effect, as a restart always sets "+workload.StampAnnotation)
	set.Bool("sync-after-restart", false, "reloader: has no effect, as changes made during downtime always count")
	for _, r := range refusals {
		set.Var(r, r.flag, "reloader: is refused")
		set.Lookup(r.flag).NoOptDefVal = "true"
		set.Lookup(r.flag).Hidden = true
	}
	return f
}

func (f *flags) addTo(set *pflag.FlagSet) { set.AddFlagSet(f.set) }

// Set accepts only the values that switch the feature off.
func (r refusal) Set(text string) error {
	if isOff(text) {
		return nil
	}
	return fmt.Errorf("it is not served, so remove it: %s", r.consequence)
}

func (refusal) String() string { return "" }

// Type is for the help text.
func (refusal) Type() string { return "string" }

func isOff(text string) bool { return text == "" || text == "false" }

// settings checks the flags.
func (f *flags) settings() (settings, error) {
	s := settings{
		annotations: f.annotations, autoReloadAll: f.autoReloadAll, argoRollouts: f.argoRollouts, reloadOnCreate: f.reloadOnCreate,
		onlyNamespaces: itemsOf(f.namespaces...), ignoredNamespaces: itemsOf(f.ignoredNamespaces...),
	}
	var kindsErr, namespacesErr, sourcesErr error
	s.ignoredKinds, kindsErr = f.ignoredKinds()
	s.namespaceSelector, namespacesErr = parseSelector("namespace-selector", f.namespaceSelector)
	s.sourceSelector, sourcesErr = parseSelector("resource-label-selector", f.sourceSelector)
	return s, errors.Join(kindsErr, namespacesErr, sourcesErr, f.checkNamespaces(), f.checkRenames())
}

func (f *flags) ignoredKinds() ([]kube.Kind, error) {
	sources, err := parseKinds("resources-to-ignore", f.ignoredResources, kube.Secret, kube.ConfigMap)
	if err != nil {
		return nil, err
	}
	if len(sources) == len(sourceKinds) {
		return nil, errors.New("--resources-to-ignore: with both secrets and configmaps, nothing could restart a workload; name one")
	}
	workloads, err := parseKinds("ignored-workload-types", f.ignoredWorkloads, workload.Job, workload.CronJob)
	return append(sources, workloads...), err
}

// parseKinds reads the plurals of two kinds, in any case.
func parseKinds(flag string, items []string, first, second kube.Kind) (kinds []kube.Kind, err error) {
	plural := func(kind kube.Kind) string { return strings.ToLower(string(kind)) + "s" }
	for _, item := range itemsOf(items...) {
		switch strings.ToLower(item) {
		case plural(first):
			kinds = append(kinds, first)
		case plural(second):
			kinds = append(kinds, second)
		default:
			return nil, fmt.Errorf("--%s: %.80q is neither %s nor %s", flag, item, plural(first), plural(second))
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds), nil
}

func (f *flags) checkNamespaces() error {
	only, ignored := itemsOf(f.namespaces...), itemsOf(f.ignoredNamespaces...)
	if len(only) > 0 && len(ignored)+len(itemsOf(f.namespaceSelector...)) > 0 {
		return errors.New("--namespaces-to-ignore and --namespace-selector have no effect beside --namespaces; remove them, or that")
	}
	return errors.Join(checkNamespaceNames("namespaces", only), checkNamespaceNames("namespaces-to-ignore", ignored))
}

func checkNamespaceNames(flag string, names []string) error {
	for _, namespace := range names {
		if !dialect.IsNamespaceName(namespace) {
			return fmt.Errorf("--%s: %.80q is not a namespace's name", flag, namespace)
		}
	}
	return nil
}

func (f *flags) checkRenames() error {
	for _, r := range f.annotations.renames() {
		if len(validation.IsQualifiedName(strings.ToLower(*r.name))) > 0 {
			return fmt.Errorf("--%s: %.80q is not an annotation's name", r.flag, *r.name)
		}
	}
	return nil
}

// parseSelector also reads Reloader's own forms: key:value, and * for any value.
func parseSelector(flag string, items []string) (labels.Selector, error) {
	var terms []string
	for _, item := range itemsOf(items...) {
		term := strings.Replace(item, ":", "=", 1)
		terms = append(terms, strings.TrimSuffix(term, "=*"))
	}
	selector, err := pattern.ParseSelector(strings.Join(terms, ","))
	if err != nil {
		return selector, fmt.Errorf("--%s: %w", flag, err)
	}
	return selector, nil
}

// itemsOf drops the spaces and the empty items that people type in a list.
// It splits only at commas, because the terms of a selector can hold spaces.
func itemsOf(list ...string) (items []string) {
	for item := range strings.SplitSeq(strings.Join(list, ","), ",") {
		if trimmed := strings.TrimSpace(item); trimmed != "" {
			items = append(items, trimmed)
		}
	}
	return items
}
