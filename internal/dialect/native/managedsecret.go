package native

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

type managedSecrets struct {
	host *dialect.Host
	dialect.CRD
	stores      *stores
	issuers     issuers
	moves       *moves
	authorities *authorities
	columns     *columns
}

func (m managedSecrets) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*produce.Recipe, error) {
	managed, err := kube.Find[v1alpha1.ManagedSecret](ctx, view, owner.Namespace, owner.Name)
	if managed == nil {
		if err == nil {
			m.stores.forget(owner)
			m.moves.forget(owner)
			m.authorities.forget(owner)
		}
		return nil, err
	}
	recipe, storeUses := recipeOf(managed, m.issuers)
	for _, use := range storeUses {
		*use.remote, err = m.stores.resolveFor(ctx, view, owner, use.key)
		if err != nil {
			return nil, err
		}
	}
	m.moves.resolve(ctx, view, recipe)
	m.authorities.resolve(ctx, view, managed, recipe)
	return recipe, nil
}

func retainsSecret(managed *v1alpha1.ManagedSecret) bool {
	return managed.Spec.DeletionPolicy != v1alpha1.DeletionPolicyDelete
}

// recipeOf reads nothing. The recipe is complete once the caller has resolved the uses of stores, and the move.
func recipeOf(managed *v1alpha1.ManagedSecret, issuers issuers) (*produce.Recipe, []storeUse) {
	spec := managed.Spec
	recipe := &produce.Recipe{
		Instance:    managedSecretAPI.Instance(v1alpha1.GroupVersion.String(), managed),
		Type:        cmp.Or(corev1.SecretType(spec.Template.Type), corev1.SecretTypeOpaque),
		Immutable:   spec.Template.Immutable,
		Labels:      spec.Template.Metadata.Labels,
		Annotations: spec.Template.Metadata.Annotations,
		Policy: plan.Policy{
			Adopt:          spec.Adopt,
			Retain:         retainsSecret(managed),
			RegenerateLost: spec.OnLoss == v1alpha1.LossPolicyRegenerate,
			ConflictHint:   ", or set spec.adopt to keep its values",
		},
		Past:        pastOf(managed),
		Requests:    dialect.Requests(managed),
		Refreshes:   dialect.Refreshes(managed),
		Terminating: managed.DeletionTimestamp != nil,
	}
	values, storeUses, err := valuesOf(managed.Namespace, managed.Name, spec.Values, issuers)
	recipe.Values = values
	recipe.Overrides = sets.KeySet(spec.Template.Data)
	if err == nil {
		recipe.Template, err = render.Parse(spec.Template.Data)
	}
	if err == nil && hasDefaultKeys(spec.Template) {
		err = addDefaultKeys(recipe)
	}
	if err == nil {
		err = checkAccounts(recipe)
	}
	if err == nil {
		err = checkSigning(managed)
	}
	switch from := formerOwner(managed); {
	case from == nil:
	case *from == recipe.Owner:
		err = problem.Stall(problem.InvalidSpec, "movedFrom names this object itself; name the one that it was, or remove movedFrom")
	default:
		recipe.Move = &plan.Move{From: *from}
	}
	recipe.Invalid = problem.From(err)
	return recipe, storeUses
}

func pastOf(managed *v1alpha1.ManagedSecret) produce.Past {
	past := dialect.Past(managed)
	past.Secret = managed.Status.SecretUID
	past.Restored = len(past.Published) > 0 && len(managed.Status.Conditions) == 0
	past.Observed = managed.Status.ObservedGeneration == managed.Generation
	addRemotePast(&past, managed.Status)
	past.UnsettledAccounts = unsettledAccounts(managed.Status)
	past.Stages = shownStages(managed.Status)
	past.Revisions = map[string]int64{}
	for _, state := range managed.Status.Values {
		past.Published = append(past.Published, state.Name)
		past.Revisions[state.Name] = state.Revision
	}
	return past
}

// suffixOf returns what a part adds to its value's name, to make its default key.
func suffixOf(part string) string {
	switch part {
	case value.Whole:
		return ""
	case value.PartPrivateKey:
		return ".key"
	case value.PartPublicKey:
		return ".pub"
	case value.PartCertificate:
		return ".crt"
	case value.PartBundle:
		return ".bundle.crt"
	}
	return "." + part
}

// hasDefaultKeys reports whether each value is published under its own name.
func hasDefaultKeys(template v1alpha1.Template) bool {
	return len(template.Data) == 0 || template.MergePolicy == v1alpha1.MergePolicyMerge
}

// addDefaultKeys publishes each value under its own name, except where template.data has that key.
func addDefaultKeys(recipe *produce.Recipe) error {
	owners := map[string]string{}
	for _, v := range recipe.Values {
		if pulled, ok := v.(*plan.Pulled); ok && pulled.All {
			pulled.AsKeys = true
			continue
		}
		if issued, ok := v.(*plan.Issued); ok && issued.Parts() == nil {
			issued.AsKeys = true
			continue
		}
		texts := defaultKeys(v)
		for _, key := range slices.Sorted(maps.Keys(texts)) {
			if recipe.Overrides.Has(key) {
				continue
			}
			if other, taken := owners[key]; taken {
				return problem.Stall(problem.InvalidSpec, "values %s and %s would both have the key %s; rename one, or set template.data", other, v.Name(), key)
			}
			recipe.Template[key] = texts[key]
			owners[key] = v.Name()
		}
	}
	return nil
}

// defaultKeys has a key for each part of a value, and for each part of its former version if that is kept.
func defaultKeys(v plan.Value) render.Template {
	name, generated := v.Name(), plan.AsGenerated(v)
	// No client needs the former login of an account, as its server accepts both.
	_, isAccount := v.(*plan.Account)
	texts := render.Template{}
	for _, part := range v.Parts() {
		texts[name+suffixOf(part)] = render.Part(name, part)
		if generated != nil && generated.KeepPrevious > 0 && !isAccount {
			texts[name+".previous"+suffixOf(part)] = render.OptionalPart(render.Previous(name), part)
		}
		if part == value.PartCertificate {
			texts[name+suffixOf(value.PartBundle)] = render.Part(name, value.PartBundle)
		}
	}
	return texts
}
