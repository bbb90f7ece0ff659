package produce

import (
	"slices"
	"strings"
	"sync"

	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// targets knows the Secrets that do not have their owners' names. The others need no index. It is safe for concurrent use.
type targets struct {
	// wanted has the Secret that each owner's last recipe named.
	wanted tracker.Tracker[owned.Owner, kube.Ref]
	// marked has the owners whose marks each Secret has. mu keeps an older look at the cache from replacing a newer one.
	marked tracker.Tracker[kube.Ref, owned.Owner]
	mu     sync.Mutex
}

func namesake(owner owned.Owner) kube.Ref { return kube.SecretRef(owner.Namespace, owner.Name) }

func (t *targets) noteRecipe(recipe *Recipe) {
	if recipe.Ref() == namesake(recipe.Owner) {
		t.wanted.Forget(recipe.Owner)
	} else {
		t.wanted.Set(recipe.Owner, recipe.Ref())
	}
}

// noteMarks returns the owners whose marks an object now has.
func (t *targets) noteMarks(cluster *kube.Cluster, ref kube.Ref) (owners []owned.Owner) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var ofOtherNames []owned.Owner
	for _, mark := range owned.Producers(cluster.Meta(ref)) {
		// Anyone can write a mark that names any owner, so only an owner in the object's own namespace counts.
		if mark.Owner.Namespace != ref.Namespace {
			continue
		}
		owners = append(owners, mark.Owner)
		if ref.Kind == kube.Secret && ref != namesake(mark.Owner) && ref != ledger.Ref(mark.Owner) {
			ofOtherNames = append(ofOtherNames, mark.Owner)
		}
	}
	t.marked.Set(ref, ofOtherNames...)
	return owners
}

// markedBy returns the Secrets on which the cache shows an owner's mark, in order.
func (t *targets) markedBy(cluster *kube.Cluster, owner owned.Owner) []kube.Ref {
	refs := slices.DeleteFunc(append(t.marked.Dependents(owner), namesake(owner)), func(ref kube.Ref) bool {
		mark, _ := owned.ProducedBy(owner, cluster.Meta(ref))
		return mark == nil
	})
	slices.SortFunc(refs, func(a, b kube.Ref) int { return strings.Compare(a.Name, b.Name) })
	return refs
}

// lastOf returns the Secret of an owner that is gone.
func (t *targets) lastOf(cluster *kube.Cluster, owner owned.Owner) kube.Ref {
	return slices.Concat(t.markedBy(cluster, owner), t.wanted.Dependencies(owner), []kube.Ref{namesake(owner)})[0]
}
