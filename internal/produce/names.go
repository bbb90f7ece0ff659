package produce

import (
	"context"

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
		if ref.Kind == kube.Secret && cluster.Meta(ledgerOf(api, ref)) != nil {
			return true
		}
	}
	return false
}

func ledgerOf(api owned.API, secret kube.Ref) kube.Ref {
	return secret.Beside(kube.Secret, ledger.Ref(api.Owner(secret.Namespace, secret.Name)).Name)
}

// produces reports whether an owner is there to make the Secret ref. Where owners
// cannot be seen, as on a member or while a kind cannot be listed, a ledger is taken as the sign of one.
func (e *Engine) produces(ctx context.Context, cluster *kube.Cluster, ref kube.Ref) bool {
	if ref.Kind != kube.Secret {
		return false
	}
	for api, registered := range e.dialects {
		if ref.Member != "" || !registered.open.Load() {
			if cluster.Meta(ledgerOf(api, ref)) != nil {
				return true
			}
			continue
		}
		if recipe, err := registered.Translate(ctx, e.Views.Cached, api.Owner(ref.Namespace, ref.Name)); recipe != nil || err != nil {
			return true
		}
	}
	return false
}
