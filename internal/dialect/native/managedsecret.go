package native

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

type managedSecrets struct {
	host *dialect.Host
	dialect.CRD
	stores *stores
}

func (m managedSecrets) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*produce.Recipe, error) {
	managed, err := kube.Find[v1alpha1.ManagedSecret](ctx, view, owner.Namespace, owner.Name)
	if managed == nil {
		if err == nil {
			m.stores.forget(owner)
		}
		return nil, err
	}
	recipe := recipeOf(managed)
	for _, v := range recipe.Values {
		if v.Pull != nil {
			if v.Pull.Remote, err = m.stores.resolveFor(ctx, view, owner, storeKeyOf(managed.Spec.Values[v.Name])); err != nil {
				return nil, err
			}
		}
	}
	return recipe, nil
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
		Requests:    dialect.Requests(managed),
		Terminating: managed.DeletionTimestamp != nil,
	}
	if spec.Adopt {
		recipe.Policy.Existing = produce.Adopt
	}
	var err error
	if recipe.Values, err = valuesOf(managed.Namespace, spec.Values); err == nil && len(spec.Template.Data) > 0 {
		recipe.Template, err = render.Parse(spec.Template.Data)
	} else if err == nil {
		recipe.Template, err = defaultTemplate(recipe.Values)
	}
	recipe.Invalid = problem.From(err)
	return recipe
}

func pastOf(managed *v1alpha1.ManagedSecret) produce.Past {
	past := dialect.Past(managed)
	past.Secret, past.Restored = managed.Status.SecretUID, len(past.Published) > 0 && len(managed.Status.Conditions) == 0
	past.Observed = managed.Status.ObservedGeneration == managed.Generation
	past.Revisions = map[string]int64{}
	for _, state := range managed.Status.Values {
		past.Published = append(past.Published, state.Name)
		past.Revisions[state.Name] = state.Revision
	}
	return past
}

// suffixes is what each part adds to its value's name, to make its default key.
var suffixes = map[string]string{value.PartPrivateKey: ".key", value.PartPublicKey: ".pub", value.PartCertificate: ".crt", value.PartBundle: ".bundle.crt"}

// defaultTemplate publishes each value under its own name.
func defaultTemplate(values []produce.Value) (render.Template, error) {
	template, owners := render.Template{}, map[string]string{}
	for _, v := range values {
		if v.Pull != nil && v.Pull.All {
			v.Pull.Spread = true
			continue
		}
		parts := []string{value.Whole}
		if v.Generator != nil {
			parts = v.Generator.Parts()
		}
		texts := render.Template{}
		for _, part := range parts {
			if texts[v.Name+suffixes[part]] = render.Part(v.Name, part); v.KeepPrevious > 0 {
				texts[v.Name+".previous"+suffixes[part]] = render.OptionalPart(render.Previous(v.Name), part)
			}
			if part == value.PartCertificate {
				texts[v.Name+suffixes[value.PartBundle]] = render.Part(v.Name, value.PartBundle)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(texts)) {
			if other, taken := owners[key]; taken {
				return nil, problem.Stall(problem.InvalidSpec, "values %s and %s would both have the key %s; rename one, or set template.data", other, v.Name, key)
			}
			template[key], owners[key] = texts[key], v.Name
		}
	}
	return template, nil
}
