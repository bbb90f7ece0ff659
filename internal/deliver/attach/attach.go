// Package attach lists copies in the imagePullSecrets of the hub's ServiceAccounts.
package attach

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Accounts knows the ServiceAccounts of a cluster, and what we have attached to each.
type Accounts struct {
	cluster *kube.Cluster
	lineage *owned.Lineage

	mu          sync.Mutex
	inNamespace index.Index[string, kube.Ref]
	// attached links each account to the Secrets that we added to it.
	attached tracker.Tracker[kube.Ref, kube.Ref]
}

// NewAccounts returns an empty index, which Observe fills.
func NewAccounts(cluster *kube.Cluster, lineage *owned.Lineage) *Accounts {
	return &Accounts{cluster: cluster, lineage: lineage, inNamespace: index.Index[string, kube.Ref]{}}
}

// Observe looks an account up again in the cache, and returns the Secrets that we attached to it.
func (a *Accounts) Observe(account kube.Ref) (secrets []kube.Ref) {
	a.mu.Lock()
	defer a.mu.Unlock()
	meta := a.cluster.Meta(account)
	if meta == nil {
		a.inNamespace.Remove(account.Namespace, account)
		a.attached.Forget(account)
		return nil
	}
	// A later format lists nothing that we could take off. Attach reports it to the routes that want the account.
	names, _ := attachedTo(meta)
	for _, name := range sets.List(sets.New(names...)) {
		secrets = append(secrets, kube.SecretRef(account.Namespace, name))
	}
	a.inNamespace.Add(account.Namespace, account)
	a.attached.Set(account, secrets...)
	return secrets
}

// Matching returns the accounts of a namespace whose names match.
func (a *Accounts) Matching(namespace string, names glob.List) []kube.Ref {
	if len(names) == 0 {
		return nil
	}
	a.mu.Lock()
	accounts := a.inNamespace[namespace].UnsortedList()
	a.mu.Unlock()
	return slices.DeleteFunc(accounts, func(account kube.Ref) bool { return !names.Match(account.Name) })
}

// Attach has a Secret listed by the accounts that wanted names, and takes it off the
// others to which we added it.
func (a *Accounts) Attach(ctx context.Context, secret kube.Ref, wanted glob.List) error {
	accounts := append(a.attached.Dependents(secret), a.Matching(secret.Namespace, wanted)...)
	// In a fixed order, each attempt ends with the same error.
	slices.SortFunc(accounts, func(a, b kube.Ref) int { return cmp.Compare(a.Name, b.Name) })

	// An account with an annotation of a later format does not hold up the others.
	var laterFormat error
	for _, account := range slices.Compact(accounts) {
		err := a.update(ctx, account, secret, wanted.Match(account.Name))
		if problem.Is(err, problem.LaterFormat) {
			laterFormat = cmp.Or(laterFormat, err)
		} else if err != nil {
			return err
		}
	}
	return laterFormat
}

func (a *Accounts) update(ctx context.Context, ref, secret kube.Ref, isWanted bool) error {
	account, err := a.cluster.Read(ctx, ref)
	if err != nil || account == nil {
		return err
	}
	if isWanted && a.lineage.Delivery(&account.Meta) != nil {
		return problem.Stall(problem.Conflict, "%s gets its pull secrets by replication, so %s is not attached to it; list it in the source account", ref, secret)
	}
	edit, err := editOf(account, secret.Name, isWanted)
	if err != nil || edit.Empty() {
		return err
	}
	_, err = a.cluster.Patch(ctx, &account.Meta, edit)
	return err
}
