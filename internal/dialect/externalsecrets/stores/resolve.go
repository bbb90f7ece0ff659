package stores

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/pool"
)

// Store is a store as one namespace may use it.
type Store struct {
	// ID has the user's namespace if a ClusterSecretStore has a client for each.
	ID pool.Store
	// Refusal says why the namespace cannot use it. Reader is then nil, unless the provider is known.
	Refusal *problem.Problem
	// IsOfOtherClass says that another controller serves the store and its users.
	IsOfOtherClass bool

	Provider api.Provider
	Reader   providers.Reader
	// IsReadOnly says that the operator pushes nothing to the provider.
	IsReadOnly bool
	// Labels are the object's. Snapshot is nil if there is a Refusal.
	Labels   map[string]string
	Snapshot *Snapshot

	// remote is zero if there is a Refusal. It has no key.
	remote       pool.RemoteSecret
	canonicalKey func(string) string
}

// Ref names the store as a manifest does, with its kind.
func (s *Store) Ref() api.StoreRef { return api.StoreRef{Kind: s.ID.Kind.Kind, Name: s.ID.Name} }

// RemoteSecret returns one key of the store, with the store's Refusal if it has one. The key is that of a Location.
func (s *Store) RemoteSecret(key string) pool.RemoteSecret {
	remote := s.remote
	remote.Store, remote.Key, remote.Refusal = s.ID, key, s.Refusal
	remote.CanonicalKey = key
	if s.canonicalKey != nil {
		remote.CanonicalKey = s.canonicalKey(key)
	}
	return remote
}

// storeNamedBy returns the object that a reference names from a namespace.
func storeNamedBy(namespace string, ref api.StoreRef) pool.Store {
	if ref.Kind == api.ClusterSecretStoreKind {
		return pool.Store{Kind: clusterKind, Name: ref.Name}
	}
	return pool.Store{Kind: localKind, Namespace: namespace, Name: ref.Name}
}

// anyBeside stands for all the stores of that kind and namespace. Those who choose stores by their labels are its users.
func anyBeside(id pool.Store) pool.Store { return pool.Store{Kind: id.Kind, Namespace: id.Namespace} }

// Resolve returns the store that a reference names from a namespace. It only reads, and an error means that a read failed.
func (s *Stores) Resolve(ctx context.Context, view kube.View, namespace string, ref api.StoreRef) (*Store, error) {
	return s.resolve(ctx, view, namespace, ref, func(pool.Store) error { return nil })
}

// ResolveFor is Resolve for a user, who is refreshed when the answer may have changed. The user's kind
// must have been given to Pool.RegisterUsers, and a user that has gone to Pool.ForgetUser.
func (s *Stores) ResolveFor(ctx context.Context, view kube.View, user owned.Owner, ref api.StoreRef) (*Store, error) {
	id := storeNamedBy(user.Namespace, ref)
	s.pool.AddUser(user, id)
	resolved, err := s.resolve(ctx, view, user.Namespace, ref, func(instance pool.Store) error {
		s.pool.AddUser(user, instance)
		return s.pool.Open(ctx, instance)
	})
	if err != nil || resolved.Refusal == nil || resolved.Refusal.Reason != problem.StoreMissing {
		return resolved, err
	}
	s.pool.AddUser(user, namesakeOf(user.Namespace, id))
	hint, err := s.hintAtNamesake(ctx, view, user.Namespace, id)
	resolved.Refusal = problem.Wait(problem.StoreMissing, "%s%s", resolved.Refusal.Message, hint)
	return resolved, err
}

// resolve calls open if the namespace has a client of its own for a ClusterSecretStore.
func (s *Stores) resolve(ctx context.Context, view kube.View, namespace string, ref api.StoreRef, open func(pool.Store) error) (*Store, error) {
	id := storeNamedBy(namespace, ref)
	if ref.Name == "" {
		return &Store{ID: id, Refusal: problem.Stall(problem.InvalidSpec, "no store is named; give the reference to it a name")}, nil
	}
	object, err := s.find(ctx, view, id)
	switch {
	case err != nil:
		return nil, err
	case object == nil:
		return &Store{ID: id, Refusal: problem.Wait(problem.StoreMissing, "%s does not exist; create it", id)}, nil
	case s.settings.IsOtherClass(object.spec.Controller):
		return &Store{ID: id, IsOfOtherClass: true, Refusal: otherClass(object)}, nil
	}
	isAllowed, err := allows(ctx, view, object, namespace)
	if err != nil {
		return nil, err
	}

	current := s.setupFor(object, namespace)
	resolved := current.store()
	if !isAllowed {
		resolved.Refusal = problem.Wait(problem.NoConsent, "%s does not allow namespace %s; an administrator must add it to the store's conditions", id, namespace)
	}
	if resolved.Refusal != nil {
		return resolved, nil //nolint:nilerr // A refusal is an answer, which the store's user reports.
	}
	definition := s.definitionOf(current)
	if definition.IsOnDemand {
		if err := open(current.id); err != nil {
			return nil, err
		}
	}
	resolved.remote = s.pool.RemoteSecret(definition, "")
	resolved.Snapshot = &Snapshot{UID: object.UID, Generation: object.Generation, Labels: object.labels, Spec: object.spec}
	return resolved, nil
}

// store returns all of a Store that the spec alone says.
func (s *setup) store() *Store {
	resolved := &Store{ID: s.id, Provider: s.object.spec.Provider, Labels: s.object.labels}
	if s.provider != nil {
		resolved.Reader, resolved.IsReadOnly, resolved.canonicalKey = s.provider.Reader, s.provider.IsReadOnly, s.provider.CanonicalKey
	}
	if s.refusal != nil {
		resolved.Refusal = pool.RemoteSecret{Store: s.object.id}.Explain(s.refusal)
	}
	return resolved
}

func otherClass(object *storeObject) *problem.Problem {
	return problem.Wait(problem.Unsupported, "%s is left to the controller of the class %q, with all that uses it; to serve that class, set --%s",
		object.id, object.spec.Controller, ClassFlag)
}

// Select returns references to the stores of a kind that have some labels, in the order of their names.
// An empty kind is SecretStore. A selector that cannot be used gives a problem with the reason InvalidSpec.
func (s *Stores) Select(ctx context.Context, view kube.View, namespace, kind string, labels *metav1.LabelSelector) (refs []api.StoreRef, _ error) {
	selector, err := metav1.LabelSelectorAsSelector(labels)
	if err := cmp.Or(pattern.CheckSelectorSize(labels), err); err != nil {
		return nil, problem.Stall(problem.InvalidSpec, "the labelSelector of the stores cannot be used: %v", err)
	}
	all := storeNamedBy(namespace, api.StoreRef{Kind: kind})
	objects, err := s.list(ctx, view, all.Kind, client.InNamespace(all.Namespace), client.MatchingLabelsSelector{Selector: selector})
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		refs = append(refs, api.StoreRef{Kind: all.Kind.Kind, Name: object.Name})
	}
	slices.SortFunc(refs, func(a, b api.StoreRef) int { return cmp.Compare(a.Name, b.Name) })
	return refs, nil
}

// SelectFor is Select for a user, who is refreshed as by ResolveFor when the answer may have changed.
func (s *Stores) SelectFor(ctx context.Context, view kube.View, user owned.Owner, kind string, labels *metav1.LabelSelector) ([]api.StoreRef, error) {
	s.pool.AddUser(user, anyBeside(storeNamedBy(user.Namespace, api.StoreRef{Kind: kind})))
	return s.Select(ctx, view, user.Namespace, kind, labels)
}
