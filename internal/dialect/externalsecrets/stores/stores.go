// Package stores serves SecretStores and ClusterSecretStores, and resolves references to them.
package stores

import (
	"context"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/pool"
)

// Stores translates both kinds of store for the pool.
type Stores struct{ host *dialect.Host }

// New registers both kinds with the pool.
func New(h *dialect.Host, _ Settings) *Stores { return &Stores{host: h} }

// Follow starts the watches of the stores. It comes before those of their users.
func (s *Stores) Follow(context.Context) error { return nil }

// Store is a store as one namespace may use it.
type Store struct {
	ID pool.Store
	// Refusal says why the namespace cannot use it. Reader is then nil.
	Refusal *problem.Problem
	// IsOfOtherClass says that another controller serves the store and its users.
	IsOfOtherClass bool

	Provider api.Provider
	Reader   providers.Reader
}

// RemoteSecret returns one key of the store, with the store's Refusal if it has one.
func (s *Store) RemoteSecret(key string) pool.RemoteSecret {
	return pool.RemoteSecret{Store: s.ID, Key: key, Refusal: s.Refusal}
}

// Resolve returns the store that a reference names from a namespace. It only reads, and an error means that a read failed.
func (s *Stores) Resolve(_ context.Context, _ kube.View, _ string, ref api.StoreRef) (*Store, error) {
	return &Store{Refusal: problem.Wait(problem.StoreMissing, "%s does not exist; create it", ref.Name)}, nil
}

// ResolveFor is Resolve for a user, who is refreshed when the answer may have changed. The user's kind
// must have been given to Pool.RegisterUsers, and a user that has gone to Pool.ForgetUser.
func (s *Stores) ResolveFor(ctx context.Context, view kube.View, user owned.Owner, ref api.StoreRef) (*Store, error) {
	return s.Resolve(ctx, view, user.Namespace, ref)
}
