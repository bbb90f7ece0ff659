package native

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

const clusterStoreKind = "ClusterStore"

var (
	storeAPI        = owned.API{Dialect: name, Kind: "Store"}
	clusterStoreAPI = owned.API{Dialect: name, Kind: clusterStoreKind}
)

// stores translates Stores and ClusterStores for the pool, and resolves references to them.
type stores struct {
	host      *dialect.Host
	pool      *pool.Pool
	connector connect.Connector
	retainedKeys
}

// installStores registers the stores, and the kinds that use them, with the pool.
func installStores(h *dialect.Host) *stores {
	s := &stores{host: h, pool: h.StorePool, connector: connect.Connector{Settings: h.Stores, Cluster: h.Cluster}}
	s.pool.Register(schema.GroupKind{}, s.translate)
	s.pool.RegisterUsers(managedSecretAPI, h.Produce.Refresh)
	s.pool.RegisterUsers(deliveryAPI, h.Deliver.Refresh)
	s.serveBackups()
	return s
}

// storeObject is a Store or a ClusterStore.
type storeObject struct {
	owned.Instance
	id     pool.Store
	setup  connect.Setup
	status v1alpha1.Status
	// Only a ClusterStore has these two.
	allowed   *v1alpha1.NamespaceSelection
	keyPrefix string
}

// find returns nil if there is no such store.
func (s *stores) find(ctx context.Context, view kube.View, id pool.Store) (*storeObject, error) {
	version := v1alpha1.GroupVersion.String()
	if id.Namespace != "" {
		object, err := kube.Find[v1alpha1.Store](ctx, view, id.Namespace, id.Name)
		if object == nil {
			return nil, err
		}
		return &storeObject{
			Instance: storeAPI.Instance(version, object),
			id:       id,
			setup:    connect.Setup{Spec: object.Spec, Namespace: id.Namespace, Tenant: true},
			status:   object.Status,
		}, nil
	}
	object, err := kube.Find[v1alpha1.ClusterStore](ctx, view, "", id.Name)
	if object == nil {
		return nil, err
	}
	return &storeObject{
		Instance:  clusterStoreAPI.Instance(version, object),
		id:        id,
		setup:     connect.Setup{Spec: object.Spec.StoreSpec, Namespace: s.host.SystemNamespace, HasKeyPrefix: object.Spec.KeyPrefix != ""},
		status:    object.Status,
		allowed:   object.Spec.AllowedNamespaces,
		keyPrefix: object.Spec.KeyPrefix,
	}, nil
}

// translate is the pool.Translator of both kinds.
func (s *stores) translate(ctx context.Context, id pool.Store) (*pool.Definition, error) {
	object, err := s.find(ctx, s.host.Views.Cached, id)
	if object == nil {
		return nil, err
	}
	return s.definitionOf(object), nil
}

func (s *stores) definitionOf(object *storeObject) *pool.Definition {
	return &pool.Definition{
		Store:       object.id,
		Spec:        fmt.Sprint(object.UID, " ", object.Generation),
		Credentials: object.setup.Inputs(),
		Connect: func(ctx context.Context, credentialVersions string) (store.Client, error) {
			setup := object.setup
			setup.LoginPause = recordedLoginPause(object.status, object.Generation, credentialVersions)
			return s.connector.Connect(ctx, setup)
		},
		Validate: func() error { return checkAllowed(object.allowed) },
		Report:   func(ctx context.Context, health pool.Health) error { return s.report(ctx, object, health) },
	}
}

// storeNamedBy returns the store that a key names from a namespace. That is all that resolving the key depends on.
func storeNamedBy(namespace string, key v1alpha1.StoreKey) pool.Store {
	if key.Kind == clusterStoreKind {
		return pool.Store{Name: string(key.Name)}
	}
	return pool.Store{Namespace: namespace, Name: string(key.Name)}
}

// resolveFor is resolve for a user, who is refreshed when the answer may have changed.
func (s *stores) resolveFor(ctx context.Context, view kube.View, user owned.Owner, key v1alpha1.StoreKey) (pool.RemoteSecret, error) {
	id := storeNamedBy(user.Namespace, key)
	s.pool.AddUser(user, id)
	remote, err := s.resolve(ctx, view, user.Namespace, key)
	if remote.Refusal == nil || remote.Refusal.Reason != problem.StoreMissing {
		return remote, err
	}
	s.pool.AddUser(user, namesakeOf(user.Namespace, id))
	hint, err := s.hintAtNamesake(ctx, view, user.Namespace, id)
	remote.Refusal = problem.Wait(problem.StoreMissing, "%s%s", remote.Refusal.Message, hint)
	return remote, err
}

// resolve returns the remote secret that a key names from a namespace. It only reads.
func (s *stores) resolve(ctx context.Context, view kube.View, namespace string, key v1alpha1.StoreKey) (pool.RemoteSecret, error) {
	remote := pool.RemoteSecret{Store: storeNamedBy(namespace, key), Key: key.Key}
	object, err := s.find(ctx, view, remote.Store)
	if err != nil {
		return remote, err
	}
	if object == nil {
		remote.Refusal = problem.Wait(problem.StoreMissing, "%s does not exist; create it", remote.Store)
		return remote, nil
	}
	prefix, refusal := keyPrefixFor(object.keyPrefix, namespace)
	remote.Key = prefix + key.Key
	remote.CanonicalKey = object.setup.CanonicalKey(remote.Key)
	if refusal != nil {
		remote.Refusal = refusal
		return remote, nil //nolint:nilerr // A refusal is an answer, which the store's user reports.
	}
	allowed, err := object.allows(ctx, view, namespace)
	if err != nil {
		return remote, err
	}
	if !allowed {
		remote.Refusal = problem.Wait(problem.NoConsent, "%s does not allow namespace %s; an administrator must add it to allowedNamespaces", remote.Store, namespace)
		return remote, nil
	}
	usable := s.pool.RemoteSecret(s.definitionOf(object), remote.Key)
	usable.CanonicalKey = remote.CanonicalKey
	return usable, nil
}

// allows reports whether a namespace that has named the store may use it. A Store can be named only from its own.
func (o *storeObject) allows(ctx context.Context, view kube.View, namespaceName string) (bool, error) {
	if o.setup.Tenant {
		return true, nil
	}
	namespace, err := kube.Find[corev1.Namespace](ctx, view, "", namespaceName)
	if err != nil {
		return false, err
	}
	return admits(o.allowed, namespace), nil
}

// forget is for a user that has gone.
func (s *stores) forget(user owned.Owner) {
	s.pool.ForgetUser(user)
	s.forgetRetained(user)
}

// follow sets up the watches by which a change to a store, or to a namespace's right to it, reaches its users.
func (s *stores) follow(ctx context.Context) error {
	changed := func(object client.Object) {
		s.pool.Refresh(ctx, pool.Store{Namespace: object.GetNamespace(), Name: object.GetName()})
	}
	for _, kind := range []client.Object{&v1alpha1.Store{}, &v1alpha1.ClusterStore{}} {
		if err := dialect.Follow(ctx, s.host, kind, changed); err != nil {
			return err
		}
	}
	return dialect.Watch(ctx, s.host, &corev1.Namespace{}, dialect.Handlers[*corev1.Namespace]{
		Changed: func(namespace *corev1.Namespace) { s.namespaceChanged(ctx, namespace.Name) },
	})
}

// namespaceChanged refreshes the namespace's users of the ClusterStores that choose namespaces by their labels.
func (s *stores) namespaceChanged(ctx context.Context, namespace string) {
	var list v1alpha1.ClusterStoreList
	_ = s.host.Cache.List(ctx, &list) // The cache has synced, so this fails only on shutdown.
	for _, shared := range list.Items {
		if allowed := shared.Spec.AllowedNamespaces; allowed != nil && allowed.Selector != nil {
			s.pool.RefreshUsersIn(namespace, pool.Store{Name: shared.Name})
		}
	}
}
