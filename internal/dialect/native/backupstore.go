package native

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/pool"
)

// backupStore is the ClusterStore that --backup-store names. It implements backup.Store.
type backupStore struct {
	*stores
	id        pool.Store
	announced event.Announced
}

// serveBackups gives the backups their store, if they are on.
func (s *stores) serveBackups() {
	keeper := s.host.Backups
	if keeper == nil {
		return
	}
	id := pool.Store{Name: keeper.StoreName()}
	keeper.Use(&backupStore{stores: s, id: id})
	s.pool.RegisterUsers(clusterStoreAPI, func(owned.Owner) { keeper.Recheck() })
	s.pool.AddUser(clusterStoreAPI.Owner("", id.Name), id)
}

// Resolve does not ask allowedNamespaces, because the backups are no tenant's. A keyPrefix is filled in as for the system namespace.
func (b *backupStore) Resolve(ctx context.Context) (pool.RemoteSecret, error) {
	object, err := b.find(ctx, b.host.Views.Cached, b.id)
	if err != nil {
		return pool.RemoteSecret{}, err
	}
	if object == nil {
		return pool.RemoteSecret{Refusal: problem.Wait(problem.StoreMissing, "it does not exist; create it")}, nil
	}
	prefix, refusal := keyPrefixFor(object.keyPrefix, b.host.SystemNamespace)
	place := b.pool.RemoteSecret(b.definitionOf(object), prefix)
	place.Refusal = refusal
	return place, nil
}

// Report sets the condition BackedUp.
func (b *backupStore) Report(ctx context.Context, summary *problem.Problem) error {
	object, err := b.find(ctx, b.host.Views.Cached, b.id)
	if object == nil {
		return err
	}
	condition := metav1.Condition{
		Type: v1alpha1.ConditionBackedUp, Status: metav1.ConditionTrue, ObservedGeneration: object.Generation,
		Reason: "BackedUp", Message: "every generated value is in this store",
	}
	if summary != nil {
		condition.Status = metav1.ConditionFalse
		condition.Reason = string(summary.Reason)
		condition.Message = summary.Message
	}
	written, err := b.updateStatus(ctx, object, func(status *v1alpha1.Status) { meta.SetStatusCondition(&status.Conditions, condition) })
	if err != nil {
		return err
	}
	b.host.Events.Announce(ctx, object.Reference(), &b.announced, written, summary)
	return nil
}

// dropFormerBackupCondition is for a store that is no longer the backup store.
func (s *stores) dropFormerBackupCondition(id pool.Store, status *v1alpha1.Status) {
	if keeper := s.host.Backups; keeper == nil || id != (pool.Store{Name: keeper.StoreName()}) {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionBackedUp)
	}
}
