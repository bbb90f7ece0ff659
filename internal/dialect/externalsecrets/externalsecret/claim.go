package externalsecret

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect/externalsecrets/keys"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
)

// Claim does not go by the label managed, which the operator puts on a Secret before it has looked at it.
func (s *syncer) Claim(secret *kube.Object) plan.Claim {
	claim := plan.Claim{Refusal: s.checkController(secret), Bookkeeping: owned.Mark{Annotations: []string{dataHash}}}
	for _, ref := range secret.Owners {
		if isExternalSecret(ref) && ref.Name == s.object.Name {
			claim.Created = true
			claim.Bookkeeping.Owners = append(claim.Bookkeeping.Owners, ref.UID)
		}
	}
	if s.isCreatedBy(secret) {
		claim.Created = true
		claim.Bookkeeping.Labels = []string{createdByLabel}
	}

	ours, othersKeys := s.managedFields(secret)
	status, fits := s.object.Status, hashFits(secret, secret.Data)
	// A restore from a backup loses managedFields, and may lose the status.
	isBound := status.Binding.Name == secret.Name && secret.Annotations[dataHash] != ""
	isUnclaimed := fits && !merges(s.object) && len(othersKeys) == 0 && secret.Labels[createdByLabel] == "" && len(owned.Producers(&secret.Meta)) == 0
	claim.Served = claim.Created || isBound || isUnclaimed || len(ours.Keys) > 0 || slices.Contains(ours.Annotations, dataHash)
	claim.Unedited = claim.Served && fits
	claim.Intact = claim.Unedited && status.SyncedResourceVersion != "" && (s.timing.isOnce || hasSyncedSpec(s.object))

	claim.Wrote = s.writtenMetadata(ours)
	switch {
	case s.hasMarked(secret):
		// Keyward writes the hash too, also over others' keys and edits, so only managedFields tells who has written a key.
		claim.Wrote.Keys = ours.Keys
	case len(ours.Keys) > 0 && (!claim.Created || !fits):
		claim.Wrote.Keys = ours.Keys
	case merges(s.object) && !claim.Created:
		claim.Wrote.Keys = sets.List(s.namedKeys().Intersection(sets.KeySet(secret.Data)).Difference(othersKeys))
	default:
		// The operator leaves no other writer's key in a Secret that it makes.
		claim.Wrote.Keys = sets.List(sets.KeySet(secret.Data).Difference(othersKeys))
	}
	return claim
}

// hasMarked reports whether the Secret has Keyward's mark for this ExternalSecret.
func (s *syncer) hasMarked(secret *kube.Object) bool {
	mark, _ := owned.ProducedBy(operator.ExternalSecret.Owner(s.object.Namespace, s.object.Name), &secret.Meta)
	return mark != nil
}

// isExternalSecret goes by the group, because a reference may be from when the version was another.
func isExternalSecret(ref metav1.OwnerReference) bool {
	return ref.Kind == operator.ExternalSecret.Kind && strings.HasPrefix(ref.APIVersion, api.GroupVersion.Group+"/")
}

func (s *syncer) checkController(secret *kube.Object) *problem.Problem {
	switch controller := secret.Controller(); {
	case controller == nil || merges(s.object):
	case isExternalSecret(*controller) && controller.Name != s.object.Name:
		return problem.Stall(problem.Conflict, "target is owned by another ExternalSecret: %s controls %s; choose another target.name, or set creationPolicy to Merge", controller.Name, secret.Ref)
	case !isExternalSecret(*controller) && creationPolicyOf(s.object) == api.CreateOwner:
		return problem.Stall(problem.Conflict, "failed to take ownership of target secret: %s %s controls %s; choose another target.name, or set creationPolicy to Merge", controller.Kind, controller.Name, secret.Ref)
	}
	return nil
}

// managedFields returns what was written for this ExternalSecret, and the keys that were written for others.
func (s *syncer) managedFields(secret *kube.Object) (ours kube.ManagedFields, othersKeys sets.Set[string]) {
	othersKeys = sets.New[string]()
	for manager, fields := range secret.FieldsByManager() {
		switch {
		// Earlier releases did not shorten a long name.
		case manager == fieldManagerOf(s.object.Name), manager == managerPrefix+s.object.Name:
			ours.Keys = append(ours.Keys, fields.Keys...)
			ours.Labels = append(ours.Labels, fields.Labels...)
			ours.Annotations = append(ours.Annotations, fields.Annotations...)
		case strings.HasPrefix(manager, managerPrefix):
			othersKeys.Insert(fields.Keys...)
		}
	}
	slices.Sort(ours.Keys)
	return ours, othersKeys
}

// writtenMetadata adds what the spec names, because managedFields may have been lost.
func (s *syncer) writtenMetadata(managed kube.ManagedFields) owned.Mark {
	named := api.Metadata{Labels: s.object.Labels, Annotations: s.object.Annotations}
	if template := s.object.Spec.Target.Template; template != nil {
		named = template.Metadata.Metadata
	}
	namesIn := func(managed []string, named map[string]string) []string {
		names := slices.DeleteFunc(slices.Collect(maps.Keys(named)), kube.HoldsManifest)
		return slices.DeleteFunc(sets.List(sets.New(append(names, managed...)...)), func(name string) bool {
			return strings.HasPrefix(name, markPrefix) || strings.HasPrefix(name, kube.Domain)
		})
	}
	return owned.Mark{Labels: namesIn(managed.Labels, named.Labels), Annotations: namesIn(managed.Annotations, named.Annotations)}
}

// namedKeys returns those of the Secret's keys that the spec alone tells.
func (s *syncer) namedKeys() sets.Set[string] {
	named := sets.New[string]()
	if template := s.object.Spec.Target.Template; template != nil {
		named = sets.KeySet(template.Data)
		if template.MergePolicy != "Merge" && len(template.Data)+len(template.TemplateFrom) > 0 {
			return named
		}
	}
	for _, e := range s.entries.all {
		if e.isData {
			named.Insert(e.key)
		} else if rewrites, err := keys.ParseRewrites(e.rewrite); err == nil && len(e.parts) > 0 {
			named = named.Union(sets.KeySet(parsedEntry{e, rewrites}.keysOfParts()))
		}
	}
	return named
}
