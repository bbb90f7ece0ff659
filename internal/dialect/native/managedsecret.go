package native

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/owned"
	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/render"
	"keyward.dev/keyward/internal/value"
)

type managedSecrets struct {
	host *dialect.Host
	dialect.CRD
}

func (managedSecrets) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*produce.Recipe, error) {
	managed, err := kube.Find[v1alpha1.ManagedSecret](ctx, view, owner.Namespace, owner.Name)
	if managed == nil {
		return nil, err
	}
	return recipeOf(managed), nil
}

func retainsSecret(managed *v1alpha1.ManagedSecret) bool {
	return managed.Spec.DeletionPolicy != v1alpha1.DeletionPolicyDelete
}

func recipeOf(managed *v1alpha1.ManagedSecret) *produce.Recipe {
	spec := managed.Spec
	recipe := &produce.Recipe{
		Instance:    managedSecretAPI.Instance(v1alpha1.GroupVersion.String(), managed),
		Type:        cmp.Or(corev1.SecretType(spec.Template.Type), corev1.SecretTypeOpaque),
		Labels:      spec.Template.Metadata.Labels,
		Annotations: spec.Template.Metadata.Annotations,
		Policy: produce.Policy{
			Retain:         retainsSecret(managed),
			RegenerateLost: spec.OnLoss == v1alpha1.LossPolicyRegenerate,
			ConflictHint:   ", or set spec.adopt to keep its values",
		},
		Past:        pastOf(managed),
		Terminating: managed.DeletionTimestamp != nil,
	}
	if spec.Adopt {
		recipe.Policy.Existing = produce.Adopt
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Values)) {
		v, err := valueOf(managed.Namespace, name, spec.Values[name])
		if err != nil {
			recipe.Invalid = problem.Stall(problem.InvalidSpec, "value %s: %v", name, err)
			return recipe
		}
		recipe.Values = append(recipe.Values, v)
	}

	var err error
	if len(spec.Template.Data) > 0 {
		recipe.Template, err = render.Parse(spec.Template.Data)
	} else {
		recipe.Template, err = defaultTemplate(recipe.Values)
	}
	recipe.Invalid = problem.From(err)
	return recipe
}

func pastOf(managed *v1alpha1.ManagedSecret) produce.Past {
	past := produce.Past{Published: dialect.Published(managed), Secret: managed.Status.SecretUID}
	past.Restored = len(past.Published) > 0 && len(managed.Status.Conditions) == 0
	for _, state := range managed.Status.Values {
		past.Published = append(past.Published, state.Name)
	}
	return past
}

// defaultTemplate publishes each value under its own name.
func defaultTemplate(values []produce.Value) (render.Template, error) {
	template := render.Template{}
	for _, v := range values {
		template[v.Name] = render.Part(v.Name, value.Whole)
	}
	return template, nil
}

func (m managedSecrets) Report(ctx context.Context, outcome produce.Outcome) (bool, error) {
	news, err := dialect.UpdateStatus(ctx, m.host, outcome.Recipe.Instance, func(managed *v1alpha1.ManagedSecret) {
		status := &managed.Status
		reason, message := "Published", fmt.Sprintf("Secret %s is current", managed.Name)
		if outcome.Caveat != nil {
			reason, message = string(outcome.Caveat.Reason), outcome.Caveat.Message
		}
		setReady(&status.Status, managed.Generation, outcome.Problem, reason, message)
		if outcome.Problem != nil {
			return // the rest is the record of what was last published
		}
		status.SecretUID, status.Values = outcome.Secret, nil
		for _, state := range outcome.Values {
			status.Values = append(status.Values, v1alpha1.ValueStatus{
				Name: state.Name, Revision: state.Revision, Since: metav1.NewTime(state.Since), ChangePending: state.ChangePending,
			})
		}
	})
	if err != nil {
		return false, err
	}
	return news, dialect.NotePublished[v1alpha1.ManagedSecret](ctx, m.host, outcome)
}
