package plan

import (
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// checkSpec refuses an invalid recipe before anything is generated.
func (d *decider) checkSpec() error {
	if d.Recipe.Invalid != nil {
		return d.Recipe.Invalid
	}
	return d.Recipe.validate(d.snapshot.Trusted)
}

// validate finds the faults that a CRD's schema cannot.
func (r *Recipe) validate(trusted glob.List) error {
	if err := r.checkType(r.Type, trusted); err != nil {
		return err
	}
	if err := checkKeyNames(maps.Keys(r.Template)); err != nil {
		return err
	}
	ownNames := []string{string(owned.Produced), string(owned.Delivered), kube.ReplacementAnnotation}
	for _, name := range slices.Sorted(maps.Keys(r.Annotations)) {
		if slices.Contains(ownNames, name) || owned.IsMergedSlot(name) {
			return problem.Stall(problem.InvalidSpec, "annotation %s is Keyward's own; remove it from the template", name)
		}
	}
	// Only names are quoted, because the text of a label or annotation may have been made from a value.
	for _, name := range slices.Sorted(maps.Keys(r.Labels)) {
		if faults := append(validation.IsQualifiedName(name), validation.IsValidLabelValue(r.Labels[name])...); len(faults) > 0 {
			return problem.Stall(problem.InvalidSpec, "label %.100q is invalid: %s", name, faults[0])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Annotations)) {
		if faults := validation.IsQualifiedName(strings.ToLower(name)); len(faults) > 0 {
			return problem.Stall(problem.InvalidSpec, "annotation %.100q is invalid: %s", name, faults[0])
		}
	}
	if err := apivalidation.ValidateAnnotationsSize(r.Annotations); err != nil {
		return problem.Stall(problem.TooLarge, "the Secret's %v", err)
	}
	return nil
}

func checkKeyNames(keys iter.Seq[string]) error {
	for _, key := range slices.Sorted(keys) {
		if faults := validation.IsConfigMapKey(key); len(faults) > 0 {
			return problem.Stall(problem.InvalidSpec, "%q cannot be a key of a Secret: %s", key, faults[0])
		}
	}
	return nil
}

func (r *Recipe) checkType(secretType corev1.SecretType, trusted glob.List) error {
	switch {
	case secretType == kube.LedgerType:
		return problem.Stall(problem.ForbiddenType, "type %s is for ledgers only; choose another", secretType)
	case kube.GrantsCredential(secretType) && !trusted.Match(r.Namespace):
		return problem.Stall(problem.ForbiddenType,
			"type %s can grant access to the cluster; an administrator must add %s to --trusted-namespaces", secretType, r.Namespace)
	}
	return nil
}

// checkKeys refuses data that the API server would not accept in a Secret of that type.
func checkKeys(secretType corev1.SecretType, data sensitive.Data) error {
	if key, malformed := kube.MalformedKey(secretType, data); malformed {
		return problem.Stall(problem.InvalidSpec, "key %s must hold a JSON object, as the Secret's type is %s", key, secretType)
	}
	missing := kube.MissingKeys(secretType, func(key string) bool { return hasParts(data, []string{key}) })
	if len(missing) > 0 {
		return problem.Stall(problem.InvalidSpec, "a Secret of type %s needs the key %s; add it to the template, or choose another type",
			secretType, strings.Join(slices.Sorted(maps.Keys(missing)), " and "))
	}
	return nil
}
