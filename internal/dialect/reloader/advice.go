package reloader

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// Reloader records its options as JSON, under this key of this ConfigMap in its own namespace.
const (
	metaInfoName = "reloader-meta-info"
	optionsKey   = "reloaderOptions"
)

// generalAdvice is about what no object and no recorded option shows.
var generalAdvice = []string{
	"Reloader does not record which namespaces it watches. If it has --namespaces or $KUBERNETES_NAMESPACE, give Keyward those as --namespaces.",
	"Keyward sends no alerts, so ALERT_ON_RELOAD is not served. Alert on the Event Reloaded, or on reloader_reload_executed_total.",
	"Taking over from Reloader restarts nothing, and leaves the STAKATER_* variables and last-reloaded-from as they are. " +
		"Have GitOps tools ignore " + workload.StampAnnotation + " as they did those.",
}

// advice says which flags the installation needs, and which of its features are not served.
func (t *takeover) advice(ctx context.Context) (advice []string, err error) {
	for _, kind := range t.unlisted {
		advice = append(advice, fmt.Sprintf("You may not list the kind %s in all namespaces, so this report lacks those that Reloader covers.", kind))
	}
	records := t.metaInfos()
	if len(records) == 0 {
		advice = append(advice, "No ConfigMap "+metaInfoName+" was found, so compare the flags with those of Reloader's Deployment yourself.")
	}
	for _, ref := range records {
		configMap, err := kube.Find[corev1.ConfigMap](ctx, t.host.Views.Live, ref.Namespace, ref.Name)
		switch {
		case err != nil:
			advice = append(advice, fmt.Sprintf("%s cannot be read, so compare the flags yourself: %v.", ref, err))
		case configMap != nil:
			advice = append(advice, t.flags.compareWith(ref, configMap.Data[optionsKey])...)
		}
	}
	for i, sentence := range advice {
		advice[i] = problem.Printable(sentence)
	}
	return append(advice, generalAdvice...), ctx.Err()
}

func (t *takeover) metaInfos() (refs []kube.Ref) {
	for meta := range t.sources.InNamespace(metav1.NamespaceAll) {
		if meta.Kind == kube.ConfigMap && meta.Name == metaInfoName {
			refs = append(refs, meta.Ref)
		}
	}
	slices.SortFunc(refs, func(a, b kube.Ref) int { return strings.Compare(a.Namespace, b.Namespace) })
	return refs
}

// compareWith says how the flags differ from the options that one Reloader has recorded. Anyone
// may have written that record, so each sentence names it, and no value is shown unless it is valid.
func (f *flags) compareWith(record kube.Ref, text string) (advice []string) {
	var options map[string]any
	err := json.Unmarshal([]byte(text), &options)
	if err != nil {
		return []string{fmt.Sprintf("%s has no JSON object under %s, so compare the flags yourself.", record, optionsKey)}
	}
	for _, r := range refusals {
		// The value is left out, because a webhook's URL is often a credential.
		if !isOff(textOfOption(options[r.option])) {
			advice = append(advice, fmt.Sprintf("By %s, Reloader has --%s, which is not served: %s.", record, r.flag, r.consequence))
		}
	}
	recorded, err := flagsFrom(options)
	if err != nil {
		return append(advice, fmt.Sprintf("%s has an invalid option, so compare the flags yourself: %.300q.", record, err.Error()))
	}
	needed := f.argumentsToMatch(recorded)
	if len(needed) == 0 {
		return append(advice, fmt.Sprintf("The flags agree with the options in %s.", record))
	}
	return append(advice, fmt.Sprintf("To cover what Reloader does by %s, give `keyward run` and this report: %s", record, strings.Join(needed, " ")))
}

// optionsByFlag has the name under which Reloader records each flag that decides who is covered.
func optionsByFlag() map[string]string {
	options := map[string]string{
		"auto-reload-all":         "autoReloadAll",
		"is-Argo-Rollouts":        "isArgoRollouts",
		"reload-on-create":        "reloadOnCreate",
		"resources-to-ignore":     "resourcesToIgnore",
		"ignored-workload-types":  "workloadTypesToIgnore",
		"namespaces-to-ignore":    "namespacesToIgnore",
		"namespace-selector":      "namespaceSelectors",
		"resource-label-selector": "resourceSelectors",
	}
	for _, r := range new(annotationNames).renames() {
		options[r.flag] = r.option
	}
	return options
}

func flagsFrom(options map[string]any) (*flags, error) {
	f := newFlags()
	for flag, option := range optionsByFlag() {
		text := textOfOption(options[option])
		if text == "" {
			continue
		}
		if err := f.set.Set(flag, text); err != nil {
			return nil, err
		}
	}
	_, err := f.settings()
	return f, err
}

// textOfOption returns a value from JSON as a flag takes it.
func textOfOption(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case []any:
		var items []string
		for _, item := range value {
			items = append(items, textOfOption(item))
		}
		return strings.Join(items, ",")
	}
	return fmt.Sprint(value)
}

// argumentsToMatch returns the arguments that would make these flags the same as the recorded ones.
func (f *flags) argumentsToMatch(recorded *flags) (arguments []string) {
	for _, flag := range slices.Sorted(maps.Keys(optionsByFlag())) {
		if wanted := recorded.textOf(flag); wanted != f.textOf(flag) {
			arguments = append(arguments, "--"+flag+"="+quoteForShell(wanted))
		}
	}
	return arguments
}

func (f *flags) textOf(flag string) string {
	value := f.set.Lookup(flag).Value
	if list, isList := value.(pflag.SliceValue); isList {
		return strings.Join(itemsOf(list.GetSlice()...), ",")
	}
	return value.String()
}

// quoteForShell is for valid values, which hold no quotes. Only selectors need it.
func quoteForShell(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if strings.ContainsAny(text, " !*()<>") {
		return "'" + text + "'"
	}
	return text
}
