package replicator

import (
	"maps"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// behaviour makes the copies of one route look as replicator's own would. It is a spec.Finisher and a spec.Stamper.
type behaviour struct {
	// listsKeys is for the kinds that have data, whose copies name their keys in an annotation.
	listsKeys bool
	// keepsType leaves an existing copy its type, instead of replacing it.
	keepsType bool
	// copiesOwners gives the copies the source's ownerReferences.
	copiesOwners bool
}

func (b behaviour) Finish(content *owned.Content, source *kube.Object) {
	content.KeepType = b.keepsType
	if b.listsKeys {
		content.Annotations[replicatedKeys] = strings.Join(slices.Sorted(maps.Keys(content.Data)), ",")
	}
	if !b.copiesOwners {
		return
	}
	for _, owner := range source.Owners {
		// To set this takes rights on the owner, which we lack.
		owner.BlockOwnerDeletion = nil
		content.Owners = append(content.Owners, owner)
	}
}

func (behaviour) Stamp(now time.Time, source *kube.Meta) map[string]string {
	return map[string]string{replicatedAt: now.UTC().Format(time.RFC3339), replicatedVersion: source.Version}
}

func (b behaviour) Bookkeeping() []string {
	if b.listsKeys {
		return []string{replicatedAt, replicatedVersion, replicatedKeys}
	}
	return []string{replicatedAt, replicatedVersion}
}
