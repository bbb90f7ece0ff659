package native

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
)

// checkedManagedSecrets also reports the parts of a ManagedSecret that do nothing.
type checkedManagedSecrets struct{ managedSecrets }

func (m checkedManagedSecrets) Report(ctx context.Context, outcome produce.Outcome) (bool, error) {
	report := func(outcome produce.Outcome) (bool, error) { return m.managedSecrets.Report(ctx, outcome) }
	managed, err := kube.Find[v1alpha1.ManagedSecret](ctx, m.host.Views.Cached, outcome.Recipe.Namespace, outcome.Recipe.Name)
	if err != nil {
		return false, err
	}
	// A caveat would hide the reason RollingOut, which matters more while it lasts.
	if managed == nil || managed.Generation != outcome.Recipe.Generation || slices.ContainsFunc(outcome.Values, isRollingOut) {
		return report(outcome)
	}
	warnings := dialect.SpecWarnings{Warnings: checkManagedSecret(managed, outcome.Recipe.Template)}
	warnings.Warnings = append(warnings.Warnings, checkJobsAreOn(managed.Spec, m.host.AccountJobs)...)
	if ready := meta.FindStatusCondition(managed.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		warnings.Shown = ready.Message
	}
	return warnings.Report(ctx, m.host, outcome, report)
}

func isRollingOut(state plan.ValueState) bool {
	return state.Rollout != nil && state.Rollout.Waiting
}

func checkManagedSecret(managed *v1alpha1.ManagedSecret, template render.Template) []*problem.Problem {
	warnings := dialect.CheckOwnerAnnotations(kube.Kind(managedSecretAPI.Kind), managed)
	for _, name := range slices.Sorted(maps.Keys(managed.Spec.Values)) {
		warnings = append(warnings, dialect.Doubts("value "+name, checkValue(managed.Spec, name, template))...)
	}
	warnings = append(warnings, checkHints(managed.Spec)...)
	warnings = append(warnings, checkSignsFor(managed.Spec)...)
	annotations := managed.Spec.Template.Metadata.Annotations
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		if looksLikeOurTemplate(annotations[name], managed.Spec.Values) {
			warnings = append(warnings, dialect.Doubts("template.metadata.annotations", fmt.Errorf("%.100q is put on the Secret as written; only template.data is a template", name))...)
		}
	}
	return warnings
}

// checkHints finds the hints that have no effect, because nothing that they concern is kept under a name.
func checkHints(spec v1alpha1.ManagedSecretSpec) (warnings []*problem.Problem) {
	if spec.MovedFrom != nil && !hasLastingValues(spec) {
		warnings = dialect.Doubts("movedFrom", errors.New("it has no effect, as every value here is read or issued from elsewhere; remove it"))
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Values)) {
		value := spec.Values[name]
		isCopied := value.SecretKeyRef != nil || value.ConfigMapKeyRef != nil || value.Store != nil
		if isCopied && value.RenamedFrom != "" {
			warnings = append(warnings, dialect.Doubts("value "+name, errors.New("renamedFrom has no effect on a value that is read from elsewhere; remove it"))...)
		}
	}
	return warnings
}

// looksLikeOurTemplate is false for another tool's template, which names none of our values.
func looksLikeOurTemplate(text string, values map[string]v1alpha1.Value) bool {
	_, action, found := strings.Cut(text, "{{")
	if !found {
		return false
	}
	for name := range values {
		if strings.Contains(action, "."+name) {
			return true
		}
	}
	return false
}

// checkValue says what in a value has no effect on the Secret, or returns nil.
func checkValue(spec v1alpha1.ManagedSecretSpec, name string, template render.Template) error {
	if _, isOverridden := spec.Template.Data[name]; hasDefaultKeys(spec.Template) && (!isOverridden || spec.Values[name].Store != nil) {
		return nil // The default keys publish the value, with its former version.
	}
	value := spec.Values[name]
	published, showsPrevious := false, false
	for _, text := range template {
		published = published || text.Uses(name)
		showsPrevious = showsPrevious || strings.Contains(text.String(), "previous") || strings.Contains(text.String(), "rotating")
	}
	switch {
	case !published && value.Home == nil && !issuesAnother(spec.Values, name):
		return errors.New("no key of template.data uses it, so it is not in the Secret; use it there, or remove it")
	case published && !showsPrevious && keepsPreviousForATime(value):
		return fmt.Errorf("keepPrevious publishes nothing, as no key of template.data has {{ previous %q }}; add one", name)
	}
	return nil
}

func issuesAnother(values map[string]v1alpha1.Value, name string) bool {
	for _, value := range values {
		if c := value.Certificate; c != nil && c.Issuer != nil && string(c.Issuer.Value) == name {
			return true
		}
	}
	return false
}

// keepsPreviousForATime is false where keepPrevious has another use: a certificate's bundle
// holds the former certificate, a former lease or login stays alive, and keepPrevious.until makes status follow the rollout.
func keepsPreviousForATime(value v1alpha1.Value) bool {
	hasAnotherUse := value.Certificate != nil || value.VaultLease != nil || value.Account != nil
	return !hasAnotherUse && value.Rotate != nil && value.Rotate.KeepPrevious != nil && value.Rotate.KeepPrevious.Until == ""
}
