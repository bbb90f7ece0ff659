package native

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/ledger"
)

// maxCompared bounds the work of looking for lookalikes in one namespace.
const maxCompared = 256

// retainedLedgers knows the ledgers whose ManagedSecrets are gone. It is safe for concurrent use.
type retainedLedgers struct {
	cluster *kube.Cluster
	// changed is told of a namespace in which such a ledger has come, changed or gone.
	changed func(namespace string)

	mu sync.Mutex
	// created has each ManagedSecret that exists, by namespace and name.
	created map[string]map[string]time.Time
	// unowned has the names of the ManagedSecrets that are gone, by namespace, and ownerOf has them by their ledgers.
	unowned index.Index[string, string]
	ownerOf map[kube.Ref]owned.Owner
}

func newRetainedLedgers(cluster *kube.Cluster, changed func(namespace string)) *retainedLedgers {
	r := &retainedLedgers{
		cluster: cluster, changed: changed,
		created: map[string]map[string]time.Time{}, unowned: index.Index[string, string]{}, ownerOf: map[kube.Ref]owned.Owner{},
	}
	cluster.SubscribeToChanges(func(change kube.Change) {
		if change.Kind == kube.Secret && ledger.IsNameFor(managedSecretAPI.Kind, change.Name) {
			r.review(change.Ref)
		}
	})
	return r
}

func (r *retainedLedgers) noteOwner(owner owned.Owner, created time.Time) {
	r.mu.Lock()
	if r.created[owner.Namespace] == nil {
		r.created[owner.Namespace] = map[string]time.Time{}
	}
	r.created[owner.Namespace][owner.Name] = created
	r.mu.Unlock()
	r.review(ledger.Ref(owner))
}

func (r *retainedLedgers) noteDeletion(owner owned.Owner) {
	r.mu.Lock()
	delete(r.created[owner.Namespace], owner.Name)
	if len(r.created[owner.Namespace]) == 0 {
		delete(r.created, owner.Namespace)
	}
	r.mu.Unlock()
	r.review(ledger.Ref(owner))
}

func (r *retainedLedgers) review(ref kube.Ref) {
	if r.update(ref) {
		r.changed(ref.Namespace)
	}
}

// update reports whether the ledger was retained before, or is now.
func (r *retainedLedgers) update(ref kube.Ref) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	before, wasRetained := r.ownerOf[ref]
	if wasRetained {
		delete(r.ownerOf, ref)
		r.unowned.Remove(before.Namespace, before.Name)
	}
	meta := r.cluster.Meta(ref)
	mark := owned.Produced.Read(meta)
	if mark == nil || !mark.Retain || ledger.Ref(mark.Owner) != ref || meta.Annotations[ledger.MovedToAnnotation] != "" {
		return wasRetained
	}
	if _, exists := r.created[ref.Namespace][mark.Owner.Name]; exists {
		return wasRetained
	}
	r.ownerOf[ref] = mark.Owner
	r.unowned.Add(ref.Namespace, mark.Owner.Name)
	return true
}

// createdAfter names the ManagedSecrets of a namespace that are younger than a time.
func (r *retainedLedgers) createdAfter(namespace string, t time.Time) (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, created := range r.created[namespace] {
		if created.After(t) {
			names = append(names, name)
		}
	}
	return names
}

// isOlderThan reports whether the deleted object of that name, in the recipe's namespace, was created no later than the recipe's owner.
func (r *retainedLedgers) isOlderThan(recipe *produce.Recipe, name string) bool {
	mark := owned.Produced.Read(r.cluster.Meta(ledger.Ref(managedSecretAPI.Owner(recipe.Namespace, name))))
	return mark != nil && !mark.Since.After(recipe.Created)
}

// lookalikes names the deleted objects in a namespace that pass a test, whose values have
// not moved, and whose retained Secrets show generated values of the same names as the recipe's.
func (r *retainedLedgers) lookalikes(namespace string, recipe *produce.Recipe, passes func(name string) bool) []string {
	r.mu.Lock()
	names := sets.List(r.unowned[namespace])
	r.mu.Unlock()
	names = slices.DeleteFunc(names, func(name string) bool { return !passes(name) })
	return slices.DeleteFunc(names[:min(len(names), maxCompared)], func(name string) bool {
		mark, _ := owned.ProducedBy(managedSecretAPI.Owner(namespace, name), r.cluster.Meta(kube.SecretRef(namespace, name)))
		return mark == nil || !hasValuesNamed(recipe, mark.Values)
	})
}

func hasValuesNamed(recipe *produce.Recipe, names []string) bool {
	generated := recipe.Generated()
	for _, v := range generated {
		if !slices.Contains(names, v.Name()) && !slices.Contains(names, v.RenamedFrom) {
			return false
		}
	}
	return len(generated) > 0 && len(generated) == len(names)
}
