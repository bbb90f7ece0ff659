package pool

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/reserved"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store"
)

// Store names a configured secret manager. Two stores share no client and no cached value.
type Store struct {
	// Kind is that of the object that configures the store. It is zero for Keyward's own Store and ClusterStore.
	Kind schema.GroupKind
	// Namespace is empty if the store is cluster-wide.
	Namespace string
	Name      string
}

// String must never change for a store, because ledgers and the records on remote secrets hold hashes of it.
func (s Store) String() string {
	if s.isClusterWide() {
		return s.kindName() + " " + s.Name
	}
	return s.kindName() + " " + s.Namespace + "/" + s.Name
}

func (s Store) kindName() string {
	switch {
	case !s.Kind.Empty():
		return s.Kind.String()
	case s.isClusterWide():
		return "ClusterStore"
	}
	return "Store"
}

func (s Store) isClusterWide() bool { return s.Namespace == "" }

// explain turns an error of the store's client into a problem that names the store.
func (s Store) explain(err error) *problem.Problem { return RemoteSecret{Store: s}.Explain(err) }

// RemoteSecret is one secret of one store, as some namespace may use it.
type RemoteSecret struct {
	Store Store
	// Key is whole, with any prefix that confines the namespace.
	Key string
	// CanonicalKey, unless empty, is the same for all the spellings of Key that the service takes for one secret.
	CanonicalKey string
	// Connect returns the store's client. It is nil if there is a Refusal. Use Open, which checks the key.
	Connect func(context.Context) (store.Client, error)
	// Setup changes whenever the store's settings or credentials do, or it recovers.
	Setup string
	// StoreSpec changes only when the store's settings do, and StoreInputs when those or its credentials do.
	// Both are the same in the next process.
	StoreSpec, StoreInputs string
	Retries                Retries
	// Refusal says why the namespace cannot use the store.
	Refusal *problem.Problem
}

// Open returns the client with which to use Key. Every read, search and write for an object goes
// through it, whatever its dialect and its store, so this is where the names of backups and journals are refused.
func (r RemoteSecret) Open(ctx context.Context) (store.Client, error) {
	if err := reserved.CheckName(r.Key); err != nil {
		return nil, err
	}
	return r.Connect(ctx)
}

// ConnectToWrite is Open for a caller that publishes.
func (r RemoteSecret) ConnectToWrite(ctx context.Context) (store.Writer, error) {
	client, err := r.Open(ctx)
	if err != nil {
		return nil, err
	}
	return store.WriterOf(client)
}

func (r RemoteSecret) String() string { return r.Key + " in " + r.Store.String() }

// Kind is that of the Ref by which the engines know a remote secret.
const Kind = owned.RemoteKind

// Ref names the remote secret among sources and targets.
func (r RemoteSecret) Ref() kube.Ref {
	return kube.Ref{Kind: Kind, Namespace: r.Store.String(), Name: cmp.Or(r.CanonicalKey, r.Key)}
}

// Explain turns a client's error about the remote secret into a problem that names it.
func (r RemoteSecret) Explain(err error) *problem.Problem {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrNotFound):
		return problem.Retry(problem.InputMissing, "%s does not exist, or lacks that version; create it", r)
	case errors.Is(err, store.ErrUnreadable):
		return problem.Retry(problem.InputMissing, "that version of %s is disabled or destroyed; enable it, or add another", r)
	}
	cause := problem.From(err)
	if cause.Reason == problem.APIError {
		cause.Reason = problem.StoreError
	}
	cause.Message = problem.Printable(r.Store.String() + ": " + cause.Message)
	return cause
}
