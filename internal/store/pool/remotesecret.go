// Package pool is how the engines reach secret managers without waiting on
// them: shared reads in the background, and a share of the workers for each store.
package pool

import (
	"context"
	"errors"
	"sync"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
)

// Store names a configured secret manager. Its namespace is empty if it is cluster-wide.
type Store struct{ Namespace, Name string }

func (s Store) String() string {
	if s.Namespace == "" {
		return "ClusterStore " + s.Name
	}
	return "Store " + s.Namespace + "/" + s.Name
}

// RemoteSecret is one secret of one store, as some namespace may use it.
type RemoteSecret struct {
	Store Store
	// Key is whole, with any prefix that confines the namespace.
	Key string
	// Connect returns the store's client. It is nil if there is a Refusal.
	Connect func(context.Context) (store.Client, error)
	// Setup changes whenever the store's settings or credentials do, or it recovers.
	Setup string
	// StoreSpec changes only when the store's settings do.
	StoreSpec string
	// Refusal says why the namespace cannot use the store.
	Refusal *problem.Problem
}

func (p RemoteSecret) String() string { return p.Key + " in " + p.Store.String() }

// Kind is that of the Ref by which the engines know a remote secret.
const Kind kube.Kind = "remote secret"

// Ref names the place among sources and targets.
func (p RemoteSecret) Ref() kube.Ref {
	return kube.Ref{Kind: Kind, Namespace: p.Store.String(), Name: p.Key}
}

// Explain turns a client's error about the place into a problem that names it.
func (p RemoteSecret) Explain(err error) *problem.Problem {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrNotFound):
		return problem.Retry(problem.InputMissing, "%s does not exist, or lacks that version; create it", p)
	case errors.Is(err, store.ErrUnreadable):
		return problem.Retry(problem.InputMissing, "that version of %s is disabled or destroyed; enable it, or add another", p)
	}
	cause := problem.From(err)
	if cause.Reason == problem.APIError {
		cause.Reason = problem.StoreError
	}
	cause.Message = problem.Printable(p.Store.String() + ": " + cause.Message)
	return cause
}

const (
	// CallsPerStore is how many calls one queue has under way to one store.
	CallsPerStore = 4
	// CallsPerTenant keeps a namespace from taking every worker by making many stores.
	CallsPerTenant = 8
)

// Lanes bounds the calls in flight, so that a slow store holds up only its own users.
type Lanes struct {
	mu   sync.Mutex
	busy map[Store]int
}

// Enter takes a lane of the store, if one is free. The caller must then call leave.
func (l *Lanes) Enter(s Store) (leave func(), free bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	tenant := Store{Namespace: s.Namespace}
	if l.busy[s] >= CallsPerStore || s.Namespace != "" && l.busy[tenant] >= CallsPerTenant {
		return nil, false
	}
	l.add(1, s, tenant)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.add(-1, s, tenant)
	}, true
}

func (l *Lanes) add(n int, stores ...Store) {
	if l.busy == nil {
		l.busy = map[Store]int{}
	}
	for _, s := range stores {
		if l.busy[s] += n; l.busy[s] == 0 {
			delete(l.busy, s)
		}
	}
}
