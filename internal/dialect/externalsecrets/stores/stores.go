// Package stores serves SecretStores and ClusterSecretStores, and resolves references to them.
package stores

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/store/pool"
)

// The kinds, as the pool knows them. A ClusterSecretStore that has a client for each
// user's namespace is in the pool once by itself, and once more under each of those namespaces.
var (
	localKind   = schema.GroupKind{Group: api.GroupVersion.Group, Kind: api.SecretStoreKind}
	clusterKind = schema.GroupKind{Group: api.GroupVersion.Group, Kind: api.ClusterSecretStoreKind}
)

// Stores translates both kinds of store for the pool.
type Stores struct {
	host      *dialect.Host
	pool      *pool.Pool
	settings  Settings
	connector *providers.Connector
}

// New registers both kinds with the pool.
func New(h *dialect.Host, settings Settings) *Stores {
	s := &Stores{host: h, pool: h.StorePool, settings: settings, connector: settings.Connector(h)}
	s.pool.Register(localKind, s.translate)
	s.pool.Register(clusterKind, s.translate)
	h.ReserveCredentials(s.isCredential)
	h.DryRuns = append(h.DryRuns, s.dryRun)
	s.installChecks()
	return s
}

// Follow starts the watches of the stores. It comes before those of their users.
func (s *Stores) Follow(ctx context.Context) error {
	if err := s.follow(ctx, localKind, &api.SecretStore{}); err != nil {
		return err
	}
	if err := s.follow(ctx, clusterKind, &api.ClusterSecretStore{}); err != nil {
		return err
	}
	return dialect.Watch(ctx, s.host, &corev1.Namespace{}, dialect.Handlers[*corev1.Namespace]{
		Changed: func(namespace *corev1.Namespace) { s.namespaceChanged(ctx, namespace.Name) },
	})
}

func (s *Stores) follow(ctx context.Context, kind schema.GroupKind, example client.Object) error {
	return dialect.Follow(ctx, s.host, example, func(object client.Object) {
		id := pool.Store{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
		s.pool.Refresh(ctx, id)
		s.pool.RefreshUsers(anyBeside(id))
	})
}

// namespaceChanged refreshes the namespace's users of the stores that choose namespaces by their labels.
func (s *Stores) namespaceChanged(ctx context.Context, namespace string) {
	// The cache has synced, so this fails only on shutdown.
	shared, _ := s.list(ctx, s.host.Views.Cached, clusterKind)
	for _, object := range shared {
		if dependsOnLabels(object.spec.Conditions) {
			s.pool.RefreshUsersIn(namespace, object.id)
		}
	}
}
