package externalsecret

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
)

// The operator's own CRDs rely on its webhook, so all that it refuses is refused here too.

// These limits are far above real use.
const (
	maxEntries    = 2000
	maxGenerators = 64
	maxFinalizers = 16
)

func invalid(format string, args ...any) *problem.Problem {
	return problem.Stall(problem.InvalidSpec, format, args...)
}

// checkTarget finds the faults for which the Secret is left exactly as it is.
func checkTarget(object *api.ExternalSecret) *problem.Problem {
	target := object.Spec.Target
	creationPolicies := []api.CreationPolicy{api.CreateOwner, api.CreateOrphan, api.CreateMerge, api.CreateOrMerge, api.CreateNone}
	switch {
	case target.Manifest != nil:
		return problem.Stall(problem.Unsupported, "Keyward does not support target.manifest, and writes only Secrets; remove it, or leave this object to the operator")
	case target.Name != "" && !dialect.IsObjectName(target.Name):
		return invalid("target.name %.260q cannot be the name of a Secret; use lower-case letters, digits, - and .", target.Name)
	case !slices.Contains(creationPolicies, creationPolicyOf(object)):
		return problem.Stall(problem.Unsupported, "Keyward does not support the creationPolicy %.40q; choose another", target.CreationPolicy)
	case len(object.Spec.Data)+len(object.Spec.DataFrom) > maxEntries:
		return problem.Stall(problem.TooLarge, "data and dataFrom have more than %d entries together; use fewer, or several ExternalSecrets", maxEntries)
	case len(generatedValueNames(object)) > maxGenerators:
		return problem.Stall(problem.TooLarge, "dataFrom has more than %d generators; use fewer, or several ExternalSecrets", maxGenerators)
	case target.Template != nil:
		return cmp.Or(checkType(target.Template), checkFinalizers(target.Template.Metadata.Finalizers))
	}
	return nil
}

// checkType holds in every namespace, also in one that is trusted with these types in a ManagedSecret.
func checkType(template *api.Template) *problem.Problem {
	_, namesAccount := template.Metadata.Annotations[corev1.ServiceAccountNameKey]
	mayNameAccount := namesAccount || slices.ContainsFunc(template.TemplateFrom, func(from api.TemplateFrom) bool {
		return strings.EqualFold(from.Target, "Annotations")
	})
	if template.Type == corev1.SecretTypeBootstrapToken || template.Type == corev1.SecretTypeServiceAccountToken && mayNameAccount {
		return problem.Stall(problem.ForbiddenType, "a Secret of type %s can grant access to the cluster, so no ExternalSecret may make one; choose another type", template.Type)
	}
	return nil
}

func checkFinalizers(finalizers []string) *problem.Problem {
	if len(finalizers) > maxFinalizers {
		return problem.Stall(problem.TooLarge, "template.metadata has more than %d finalizers; use fewer", maxFinalizers)
	}
	for _, finalizer := range finalizers {
		if faults := validation.IsQualifiedName(finalizer); len(faults) > 0 {
			return invalid("the finalizer %.100q is invalid: %s", finalizer, faults[0])
		}
	}
	return nil
}

// checkSpec finds the faults that keep a refresh from being made.
func checkSpec(object *api.ExternalSecret) *problem.Problem {
	creation, deletion := creationPolicyOf(object), deletionPolicyOf(object)
	switch {
	case len(object.Spec.Data)+len(object.Spec.DataFrom) == 0:
		return invalid("it has neither data nor dataFrom; add one of them")
	case !slices.Contains([]api.DeletionPolicy{api.DeletionRetain, api.DeletionMerge, api.DeletionDelete}, deletion):
		return invalid("there is no deletionPolicy %.40q; use Retain, Merge or Delete", deletion)
	case deletion == api.DeletionDelete && (merges(object) || creation == api.CreateNone):
		return invalid("deletionPolicy Delete does not go with creationPolicy %s, as the Secret is not its own; choose another for one of them", creation)
	case deletion == api.DeletionMerge && creation == api.CreateNone:
		return invalid("deletionPolicy Merge does not go with creationPolicy None, as there is no Secret; choose another for one of them")
	}
	return cmp.Or(checkData(object.Spec.Data, deletion), checkDataFrom(object.Spec.DataFrom))
}

func checkData(entries []api.Data, deletion api.DeletionPolicy) *problem.Problem {
	seen := sets.New[string]()
	for i, entry := range entries {
		switch {
		case entry.SourceRef != nil && entry.SourceRef.GeneratorRef != nil:
			return invalid("data[%d] names a generator, which only an entry of dataFrom can; move it there", i)
		// Under the other policies, a repeated key is a fallback for a remote secret that is missing.
		case seen.Has(entry.SecretKey) && deletion == api.DeletionRetain:
			return invalid("data[%d] repeats the secretKey %.253q; remove or rename one of them", i, entry.SecretKey)
		}
		seen.Insert(entry.SecretKey)
	}
	return nil
}

func checkDataFrom(entries []api.DataFrom) *problem.Problem {
	for i, entry := range entries {
		sources := 0
		for _, isSet := range []bool{entry.Extract != nil, entry.Find != nil, generatorOf(entry) != nil} {
			if isSet {
				sources++
			}
		}
		if sources != 1 {
			return invalid("dataFrom[%d] must have exactly one of extract, find and sourceRef.generatorRef", i)
		}
	}
	return nil
}
