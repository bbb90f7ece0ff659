package produce

import (
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"keyward.dev/keyward/internal/glob"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/owned"
	"keyward.dev/keyward/internal/problem"
)

// validate refuses what no schema can, before anything is generated.
func (r *Recipe) validate(trusted glob.List) error {
	switch {
	case r.Type == kube.LedgerType:
		return problem.Stall(problem.ForbiddenType, "type %s is for ledgers only; choose another", r.Type)
	case kube.GrantsCredential(r.Type) && !trusted.Match(r.Namespace):
		return problem.Stall(problem.ForbiddenType,
			"type %s can grant access to the cluster; an administrator must add %s to --trusted-namespaces", r.Type, r.Namespace)
	}
	for _, key := range slices.Sorted(maps.Keys(r.Template)) {
		if faults := validation.IsConfigMapKey(key); len(faults) > 0 {
			return problem.Stall(problem.InvalidSpec, "%q cannot be a key of a Secret: %s", key, faults[0])
		}
	}
	for _, slot := range []owned.Slot{owned.Produced, owned.Delivered} {
		if _, set := r.Annotations[string(slot)]; set {
			return problem.Stall(problem.InvalidSpec, "annotation %s is Keyward's own; remove it from the template", slot)
		}
	}
	var faults []string
	for _, fault := range append(
		metavalidation.ValidateLabels(r.Labels, field.NewPath("labels")),
		apivalidation.ValidateAnnotations(r.Annotations, field.NewPath("annotations"))...) {
		faults = append(faults, fault.Error())
	}
	if len(faults) > 0 {
		// Sorted, so that the message is the same on each pass.
		return problem.Stall(problem.InvalidSpec, "the Secret's metadata is invalid: %s", strings.Join(slices.Sorted(slices.Values(faults)), "; "))
	}
	return nil
}
