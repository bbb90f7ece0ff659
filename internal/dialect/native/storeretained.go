package native

import (
	"sync"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/kube/owned"
)

// retainedKeys has the remote secrets that each delivery last asked to keep. The delivery's
// status may be behind, and still list one of them as to be deleted. The zero value is empty.
type retainedKeys struct {
	mu      sync.Mutex
	byOwner index.Index[owned.Owner, v1alpha1.StoreKey]
}

func (r *retainedKeys) noteRetained(owner owned.Owner, delivery *v1alpha1.SecretDelivery) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byOwner == nil {
		r.byOwner = index.Index[owned.Owner, v1alpha1.StoreKey]{}
	}
	for _, to := range delivery.Spec.To {
		switch {
		case to.Store == nil:
		case to.Store.DeletionPolicy == v1alpha1.DeletionPolicyDelete:
			r.byOwner.Remove(owner, to.Store.StoreKey)
		default:
			r.byOwner.Add(owner, to.Store.StoreKey)
		}
	}
}

func (r *retainedKeys) isRetained(owner owned.Owner, key v1alpha1.StoreKey) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byOwner[owner].Has(key)
}

func (r *retainedKeys) forgetRetained(owner owned.Owner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byOwner, owner)
}
