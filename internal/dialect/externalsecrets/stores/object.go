package stores

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/pool"
)

// storeObject is a SecretStore or a ClusterSecretStore. It may share memory with the cache, so it is only read.
type storeObject struct {
	owned.Instance
	id     pool.Store
	labels map[string]string
	spec   api.StoreSpec
	status api.StoreStatus
}

func (o *storeObject) isClusterWide() bool { return o.id.Kind == clusterKind }

func (s *Stores) objectOf(kind schema.GroupKind, object client.Object, spec api.StoreSpec, status api.StoreStatus) *storeObject {
	id := pool.Store{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
	return &storeObject{Instance: operator.InstanceOf(s.host, object), id: id, labels: object.GetLabels(), spec: spec, status: status}
}

// find returns nil if there is no such store.
func (s *Stores) find(ctx context.Context, view kube.View, id pool.Store) (*storeObject, error) {
	if id.Kind == clusterKind {
		object, err := kube.Find[api.ClusterSecretStore](ctx, view, "", id.Name)
		if object == nil {
			return nil, err
		}
		return s.objectOf(clusterKind, object, object.Spec, object.Status), nil
	}
	object, err := kube.Find[api.SecretStore](ctx, view, id.Namespace, id.Name)
	if object == nil {
		return nil, err
	}
	return s.objectOf(localKind, object, object.Spec, object.Status), nil
}

// list returns the stores of one kind.
func (s *Stores) list(ctx context.Context, view kube.View, kind schema.GroupKind, options ...client.ListOption) (objects []*storeObject, _ error) {
	options = append(options, client.UnsafeDisableDeepCopy)
	if kind == clusterKind {
		var list api.ClusterSecretStoreList
		err := view.List(ctx, &list, options...)
		for _, item := range list.Items {
			objects = append(objects, s.objectOf(kind, &item, item.Spec, item.Status))
		}
		return objects, err
	}
	var list api.SecretStoreList
	err := view.List(ctx, &list, options...)
	for _, item := range list.Items {
		objects = append(objects, s.objectOf(kind, &item, item.Spec, item.Status))
	}
	return objects, err
}
