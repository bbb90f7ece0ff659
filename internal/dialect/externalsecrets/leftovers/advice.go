package leftovers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
)

// webhookNames are the ValidatingWebhookConfigurations that the operator's chart installs.
var webhookNames = []string{"externalsecret-validate", "secretstore-validate"}

// AddToScheme registers the kinds that the advice reads.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(admissionv1.AddToScheme(scheme), rbacv1.AddToScheme(scheme))
}

// Advice says how many finalizers would be released. It uses up the jobs, so it is for a dry run only.
func (f *Finalizers) Advice(ctx context.Context) ([]string, error) {
	counts := map[string]int{}
	for _, id := range f.jobs.Drain() {
		object, err := f.releasable(ctx, id)
		if err != nil {
			return nil, err
		}
		if object != nil {
			counts[id.Kind]++
		}
	}
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		kinds = append(kinds, fmt.Sprintf("%s (%d)", kind, counts[kind]))
	}
	if len(kinds) == 0 {
		return nil, nil
	}
	return []string{"Keyward would release the operator's finalizers, which block deletions once it has gone, on: " + strings.Join(kinds, ", ") + "."}, nil
}

// InstallationAdvice says which parts of the operator's installation must be removed, and which kept.
func InstallationAdvice(ctx context.Context, live client.Reader) (advice []string, _ error) {
	for _, check := range []struct {
		kinds string
		run   func(context.Context, client.Reader) (string, error)
	}{
		{"ValidatingWebhookConfigurations", adviseOnWebhooks},
		{"CustomResourceDefinitions", adviseOnCRDs},
		{"ClusterRoles", adviseOnRoles},
	} {
		text, err := check.run(ctx, live)
		switch {
		case apierrors.IsForbidden(err):
			advice = append(advice, "You may not list "+check.kinds+", so those of the operator were not checked. The migration guide says what to do with them.")
		case err != nil:
			return nil, err
		case text != "":
			advice = append(advice, text)
		}
	}
	return advice, nil
}

func adviseOnWebhooks(ctx context.Context, live client.Reader) (string, error) {
	var all admissionv1.ValidatingWebhookConfigurationList
	if err := live.List(ctx, &all); err != nil {
		return "", err
	}
	var names []string
	for _, configuration := range all.Items {
		if slices.ContainsFunc(configuration.Webhooks, isOperatorsAndFailsClosed) {
			names = append(names, configuration.Name)
		}
	}
	if len(names) == 0 {
		return "", nil
	}
	return fmt.Sprintf("The operator's webhooks fail closed: once its webhook pod has gone, no ExternalSecret or store can be changed or deleted. "+
		"Remove the ValidatingWebhookConfigurations %s when you stop it.", strings.Join(names, " and ")), nil
}

// isOperatorsAndFailsClosed goes by the webhook's name, because a policy engine's webhook may cover the same kinds.
func isOperatorsAndFailsClosed(webhook admissionv1.ValidatingWebhook) bool {
	return isInOperatorsDomain(webhook.Name) && ptr.Deref(webhook.FailurePolicy, admissionv1.Fail) == admissionv1.Fail
}

func isInOperatorsDomain(name string) bool {
	return strings.HasSuffix("."+name, "."+api.GroupVersion.Group)
}

// adviseOnCRDs warns whatever their annotations say, because `helm uninstall` goes by those in its own record of the release.
func adviseOnCRDs(ctx context.Context, live client.Reader) (string, error) {
	var all metav1.PartialObjectMetadataList
	all.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinitionList"})
	if err := live.List(ctx, &all); err != nil {
		return "", err
	}
	var atRisk []string
	for _, crd := range all.Items {
		if isInOperatorsDomain(crd.Name) {
			atRisk = append(atRisk, crd.Name)
		}
	}
	if len(atRisk) == 0 {
		return "", nil
	}
	return fmt.Sprintf("Uninstalling the operator's chart can delete its CRDs (%s), and with them every ExternalSecret and every Secret that one owns. "+
		"Make the chart keep them first, as the migration guide shows.", problem.List(atRisk, 3)), nil
}

func adviseOnRoles(ctx context.Context, live client.Reader) (string, error) {
	var all rbacv1.ClusterRoleList
	if err := live.List(ctx, &all); err != nil {
		return "", err
	}
	var names []string
	for _, role := range all.Items {
		if role.AggregationRule == nil && isAggregated(&role) && slices.ContainsFunc(role.Rules, coversOperatorsKinds) {
			names = append(names, role.Name)
		}
	}
	if len(names) == 0 {
		return "", nil
	}
	return fmt.Sprintf("The ClusterRoles %s let a namespace's editors and viewers use the operator's kinds. Keyward grants nobody those rights, so keep or replace these roles.",
		problem.List(names, 5)), nil
}

func isAggregated(role *rbacv1.ClusterRole) bool {
	return slices.ContainsFunc([]string{"view", "edit", "admin"}, func(into string) bool {
		return role.Labels["rbac.authorization.k8s.io/aggregate-to-"+into] == "true"
	})
}

func coversOperatorsKinds(rule rbacv1.PolicyRule) bool {
	return slices.ContainsFunc(rule.APIGroups, isInOperatorsDomain)
}
