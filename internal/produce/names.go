package produce

import (
	"context"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

func (e *Engine) isLedgerName(ref kube.Ref) bool {
	for api := range e.dialects {
		if ref.Kind == kube.Secret && ledger.IsNameFor(api.Kind, ref.Name) {
			return true
		}
	}
	return false
}

// checkName keeps a copy from taking the name of a Secret that an owner makes.
func (e *Engine) checkName(ctx context.Context, request owned.NameRequest) *problem.Problem {
	// These are transient because an owner or a ledger can go without any event for the Secret.
	switch {
	case e.produces(ctx, request.Cluster, request.Target):
		return problem.Retry(problem.Conflict, "the name of %s belongs to an object there that generates it; choose another name", request.Target)
	case !request.Accepted && e.hasLedger(request.Cluster, request.Target):
		return problem.Retry(problem.Conflict, "the name of %s belongs to values that a ledger there keeps; choose another name, or have that ledger deleted", request.Target)
	}
	return nil
}

// hasLedger reports whether values are kept for the Secret ref, to which a re-created owner would return.
func (e *Engine) hasLedger(cluster *kube.Cluster, ref kube.Ref) bool {
	for api := range e.dialects {
		if ref.Kind == kube.Secret && hasLedgerOf(api, cluster, ref) {
			return true
		}
	}
	return false
}

func hasLedgerOf(api owned.API, cluster *kube.Cluster, secret kube.Ref) bool {
	meta := cluster.Meta(secret.Beside(kube.Secret, ledger.Ref(api.Owner(secret.Namespace, secret.Name)).Name))
	mark := owned.Produced.Read(meta)
	return meta != nil && (mark == nil || !mark.Elsewhere)
}

// produces reports whether an owner is there to make the Secret ref. Where owners
// cannot be seen, as on a member or while a kind cannot be listed, a ledger is taken as the sign of one.
func (e *Engine) produces(ctx context.Context, cluster *kube.Cluster, ref kube.Ref) bool {
	if ref.Kind != kube.Secret {
		return false
	}
	for api, registered := range e.dialects {
		if ref.Member != "" || !registered.hasSynced.Load() {
			if hasLedgerOf(api, cluster, ref) {
				return true
			}
			continue
		}
		if e.makes(ctx, api.Owner(ref.Namespace, ref.Name), ref) {
			return true
		}
	}
	return slices.ContainsFunc(e.targets.wanted.Dependents(ref), func(owner owned.Owner) bool { return e.makes(ctx, owner, ref) })
}

// makes is true if the owner cannot be read.
func (e *Engine) makes(ctx context.Context, owner owned.Owner, secret kube.Ref) bool {
	recipe, err := e.dialects[owner.API].Translate(ctx, e.Views.Cached, owner)
	return err != nil || recipe != nil && recipe.Makes(secret)
}
