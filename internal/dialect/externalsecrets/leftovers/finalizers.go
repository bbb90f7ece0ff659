// Package leftovers deals with what External Secrets Operator leaves in a cluster besides its Secrets.
// It releases the finalizers, and tells `keyward takeover` of all else that an administrator must see to.
package leftovers

import (
	"context"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

const (
	workers            = 4
	generatorStateKind = "GeneratorState"
)

// finalizerPrefixes begin the operator's finalizers. That of a PushSecret is left to its own package, which first does the deletions.
var finalizerPrefixes = []string{"externalsecrets.external-secrets.io/", "secretstore.externalsecrets.io/", "generatorstate.externalsecrets.io/"}

func isOperators(finalizer string) bool {
	return slices.ContainsFunc(finalizerPrefixes, func(prefix string) bool { return strings.HasPrefix(finalizer, prefix) })
}

// newObjects makes an empty object of each kind that can have one of those finalizers.
var newObjects = map[string]func() client.Object{
	"Namespace":                         func() client.Object { return &corev1.Namespace{} },
	operator.ExternalSecret.Kind:        func() client.Object { return &api.ExternalSecret{} },
	operator.ClusterExternalSecret.Kind: func() client.Object { return &api.ClusterExternalSecret{} },
	operator.SecretStore.Kind:           func() client.Object { return &api.SecretStore{} },
	operator.ClusterSecretStore.Kind:    func() client.Object { return &api.ClusterSecretStore{} },
	generatorStateKind: func() client.Object {
		state := &metav1.PartialObjectMetadata{}
		state.SetGroupVersionKind(generators.GroupVersion.WithKind(generatorStateKind))
		return state
	},
}

// Finalizers releases the operator's finalizers. Keyward needs none of them, and
// once the operator has gone they would keep objects and namespaces from being deleted.
type Finalizers struct {
	host   *dialect.Host
	stores *stores.Stores
	jobs   *queue.Queue[owned.Owner]
	// released has, by UID, the resourceVersion from which this process has taken an object's finalizers off.
	released sync.Map
}

// NewFinalizers adds the jobs to the host.
func NewFinalizers(h *dialect.Host, allStores *stores.Stores) *Finalizers {
	f := &Finalizers{host: h, stores: allStores}
	f.jobs = queue.New(queue.Config[owned.Owner]{Log: h.Log, Job: f.release, Workers: workers, Tenant: owned.Owner.Tenant})
	h.Lead(f.jobs.Run)
	return f
}

// Starters returns one for each kind, since a cluster need not have the CRDs of all. The stores must have synced before they run.
func (f *Finalizers) Starters() (starters []dialect.Starter) {
	handlers := dialect.Handlers[client.Object]{Changed: f.notice, StatusChanged: f.notice, Deleted: f.forget}
	for kind, newObject := range newObjects {
		starters = append(starters, func(ctx context.Context) error {
			if kind == generatorStateKind && !f.hasGeneratorStates() {
				return nil
			}
			return dialect.Watch(ctx, f.host, newObject(), handlers)
		})
	}
	return starters
}

// hasGeneratorStates is true only where the operator's own CRDs are installed, because Keyward has no such kind.
func (f *Finalizers) hasGeneratorStates() bool {
	kind := generators.GroupVersion.WithKind(generatorStateKind)
	_, err := f.host.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	return !meta.IsNoMatchError(err)
}

func (f *Finalizers) notice(object client.Object) {
	if slices.ContainsFunc(object.GetFinalizers(), isOperators) {
		f.jobs.Add(queue.Bulk, operator.InstanceOf(f.host, object).Owner)
	}
}

func (f *Finalizers) forget(object client.Object) { f.released.Delete(object.GetUID()) }

// releasable returns the object if it has finalizers that are ours to release, or else nil.
func (f *Finalizers) releasable(ctx context.Context, id owned.Owner) (client.Object, error) {
	object := newObjects[id.Kind]()
	if err := f.host.Views.Cached.Get(ctx, client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	// A GeneratorState lists what a returning operator could still clean up, so it is held until it is deleted.
	isStillUseful := id.Kind == generatorStateKind && object.GetDeletionTimestamp() == nil
	if isStillUseful || !slices.ContainsFunc(object.GetFinalizers(), isOperators) {
		return nil, nil
	}
	for _, ref := range storesOf(object) {
		store, err := f.stores.Resolve(ctx, f.host.Views.Cached, id.Namespace, ref)
		if err != nil || store.IsOfOtherClass {
			return nil, err
		}
	}
	return object, nil
}

// storesOf names the stores whose class says which controller serves an object.
func storesOf(object client.Object) (refs []api.StoreRef) {
	switch object := object.(type) {
	case *api.SecretStore:
		return []api.StoreRef{{Name: object.Name}}
	case *api.ClusterSecretStore:
		return []api.StoreRef{{Kind: api.ClusterSecretStoreKind, Name: object.Name}}
	case *api.ExternalSecret:
		return object.Spec.StoreRefs()
	}
	return nil
}

// release is the job for one object.
func (f *Finalizers) release(ctx context.Context, id owned.Owner) error {
	object, err := f.releasable(ctx, id)
	if object == nil {
		return err
	}
	about := operator.InstanceOf(f.host, object).Reference()
	if f.hasComeBack(object) {
		f.host.Events.RecordOnce(ctx, about, event.Warning(string(problem.Contended),
			"The finalizer of External Secrets Operator is back, so that operator is still running; scale it to zero"))
		return nil
	}

	before := object.DeepCopyObject().(client.Object)
	object.SetFinalizers(slices.DeleteFunc(object.GetFinalizers(), isOperators))
	err = f.host.Client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	switch {
	case err == nil:
		f.released.Store(object.GetUID(), before.GetResourceVersion())
	case apierrors.IsInternalError(err):
		f.host.Events.RecordOnce(ctx, about, event.Warning(string(problem.APIError),
			"Cannot release the finalizer of External Secrets Operator. If its webhook has gone, delete the ValidatingWebhookConfigurations %s", strings.Join(webhookNames, " and ")))
	}
	return client.IgnoreNotFound(err)
}

// hasComeBack reports whether something has put a finalizer back. Releasing it again would start a fight, so that waits until it blocks a deletion.
func (f *Finalizers) hasComeBack(object client.Object) bool {
	releasedAt, wasReleased := f.released.Load(object.GetUID())
	return wasReleased && releasedAt != object.GetResourceVersion() && object.GetDeletionTimestamp() == nil
}
