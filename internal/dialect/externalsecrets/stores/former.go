package stores

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store"
)

// Snapshot is a store as it was when a namespace could use it. A PushSecret's record holds it, so its JSON must stay readable.
// Whoever can write one can have any credential used, so it must be kept where tenants cannot.
type Snapshot struct {
	UID        types.UID         `json:"uid"`
	Generation int64             `json:"generation"`
	Labels     map[string]string `json:"labels,omitempty"`
	Spec       api.StoreSpec     `json:"spec"`
}

// ResolveFormer is for deleting what a namespace has pushed, when the store or the namespace itself has been deleted too.
// It returns nil if neither has, or if the store would no longer allow the namespace. Today's flags apply.
func (s *Stores) ResolveFormer(ctx context.Context, view kube.View, namespace string, ref api.StoreRef, last *Snapshot) (*Store, error) {
	id := storeNamedBy(namespace, ref)
	present, err := s.find(ctx, view, id)
	if err != nil {
		return nil, err
	}
	user, err := kube.Find[corev1.Namespace](ctx, view, "", namespace)
	if err != nil {
		return nil, err
	}
	object := &storeObject{Instance: owned.Instance{UID: last.UID, Generation: last.Generation}, id: id, labels: last.Labels, spec: last.Spec}
	isAllowed := user == nil && (present == nil || present.UID == last.UID && present.Generation == last.Generation)
	if user != nil && present == nil {
		isAllowed, err = allows(ctx, view, object, namespace)
	}
	if !isAllowed || s.settings.IsOtherClass(object.spec.Controller) {
		return nil, err
	}

	current := s.setupFor(object, namespace)
	resolved := current.store()
	// The pool keeps no client for a store that has gone, so each job has its own, and gives its login back when it ends.
	resolved.remote.Connect = func(ctx context.Context) (store.Client, error) {
		client, err := current.connect(ctx, s.connector, "")
		if closer, closes := client.(store.Closer); closes && err == nil {
			context.AfterFunc(ctx, func() { closer.Close(context.WithoutCancel(ctx)) })
		}
		return client, err
	}
	return resolved, nil
}
