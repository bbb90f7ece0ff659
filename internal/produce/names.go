package produce

import (
	"context"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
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

// checkName keeps copies from the names of the Secrets that owners make.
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
// cannot be seen, as on a member or while a kind cannot be listed, a ledger stands for one.
func (e *Engine) produces(ctx context.Context, cluster *kube.Cluster, ref kube.Ref) bool {
	if ref.Kind != kube.Secret {
		return false
	}
	for api, served := range e.dialects {
		if ref.Member != "" || !served.open.Load() {
			if cluster.Meta(ledgerOf(api, ref)) != nil {
				return true
			}
			continue
		}
		if recipe, err := served.Translate(ctx, e.Views.Cached, api.Owner(ref.Namespace, ref.Name)); recipe != nil || err != nil {
			return true
		}
	}
	return false
}

// isExpendableCopy reports whether deleting object loses nothing: it is a copy that
// holds no other keys, and both its sender and its sources are still there.
func (p *pass) isExpendableCopy(ctx context.Context, object *kube.Object) bool {
	if object == nil || object.Terminating || owned.Produced.Read(&object.Meta) != nil {
		return false
	}
	mark := p.Lineage.Delivery(&object.Meta)
	if mark == nil || mark.Guest() || mark.Returned || mark.Seized || !mark.Covers(object.Digest()) {
		return false
	}
	sourceIsGone := slices.ContainsFunc(mark.Sources, func(source kube.Ref) bool { return p.Cluster.Meta(source) == nil })
	return !sourceIsGone && p.Lineage.Active(ctx, mark.Owner)
}

// hadItsName reports whether the owner has published a Secret of its own. If it
// never has, the copy was there first and keeps the name.
func (p *pass) hadItsName() bool {
	if p.recipe.Policy.Existing == Defer {
		// Such an owner also counts someone else's Secret as published.
		return p.book.Verbatim != nil && !p.book.Verbatim.Foreign
	}
	return len(p.recipe.Past.Published) > 0 || p.recipe.Past.Secret != ""
}

// intrusion is the error of a copy that has the name of the owner's Secret or ledger.
type intrusion struct{ intruder *kube.Meta }

func (i intrusion) Error() string {
	return i.intruder.String() + " is a copy that has taken this object's name, and would be deleted"
}

// evict deletes such a copy, and has the pass run again.
func (p *pass) evict(ctx context.Context, intruder *kube.Meta) error {
	if err := p.Cluster.Remove(ctx, intruder); err != nil {
		return err
	}
	p.notices = append(p.notices, event.Warning(string(problem.Conflict), "Deleted %s, a copy that had taken a name which belongs to this object", intruder.Ref))
	return kube.ErrStale
}
