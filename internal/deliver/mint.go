package deliver

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Minting has two targets. The account is implied: the route claims it beside each
// token, and any account of that name will do. The token waits for the account,
// since Kubernetes deletes one that comes first.

// accountOf returns the account that a Secret names, if any.
func accountOf(secret *kube.Meta) string {
	if secret == nil || secret.Kind != kube.Secret {
		return ""
	}
	if name := secret.Annotations[corev1.ServiceAccountNameKey]; name != "" && len(validation.IsDNS1123Subdomain(name)) == 0 {
		return name
	}
	return ""
}

// blankToken is a token Secret with none of the source's data.
func (e *Engine) blankToken(route *Route, source *kube.Object) supply {
	account := accountOf(&source.Meta)
	if account == "" {
		return supply{source: source, problem: problem.Stall(problem.InvalidSource, "%s does not name a ServiceAccount in its annotation %s", source.Ref, corev1.ServiceAccountNameKey)}
	}
	content := route.Projection.metadataOf(source, e.NeverCopied)
	content.Type, content.Annotations[corev1.ServiceAccountNameKey] = source.Type, account
	return supply{source: source, content: content, version: source.Version, account: account}
}

// accountFor is the supply of an implied account: nothing but our mark.
func (e *Engine) accountFor(ctx context.Context, c claim, target kube.Ref) supply {
	token := e.supplyOf(ctx, c.route, c.sources[0], true)
	if token.account != target.Name {
		return supply{problem: token.problem}
	}
	return supply{source: token.source, content: &owned.Content{}, version: token.version}
}

// yieldsTo reports whether the target is an implied account, and b would copy the real one.
func (p *pass) yieldsTo(b bid) bool {
	return p.mark != nil && p.ref.Kind == kube.ServiceAccount && b.route.Source.Kind == kube.ServiceAccount && !b.route.Suspended &&
		len(p.mark.Sources) == 1 && p.mark.Sources[0].Kind == kube.Secret && p.mark.Owner.Namespace == b.route.Namespace
}

// dropImplied keeps an implied account out of status, but for a failure to write
// it. All else that can be wrong with it shows in its token.
func (p *pass) dropImplied() {
	for _, c := range p.claims {
		if result := p.outcomes[c.route.Owner]; c.route.implies(p.ref) && (result.state != failed || result.problem == nil ||
			result.problem.Class != problem.Transient || result.problem.Reason == problem.Conflict) {
			delete(p.outcomes, c.route.Owner)
		}
	}
}

// tokensOf returns the work for a change to an account on a member.
func (b *board) tokensOf(account kube.Ref) (todo agenda) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ref := range b.targetsIn[placeOf(account)] {
		if ref.Kind == kube.Secret && slices.ContainsFunc(b.targets[ref].claimants, func(owner owned.Owner) bool { return b.routes[owner].account == account.Name }) {
			b.touch(&todo, ref)
		}
	}
	return todo
}

// hasTokens reports whether account is one, and a token of ours names it. That may
// be of any route, also one that is suspended or has gone and left it.
func (b *board) hasTokens(s *site, account kube.Ref) bool {
	if account.Kind != kube.ServiceAccount || s.member == nil {
		return false
	}
	for ref := range b.targetsIn[placeOf(account)] {
		if meta := s.cluster.Meta(ref); accountOf(meta) == account.Name && s.ownMark(meta) != nil {
			return true
		}
	}
	return false
}

// accountsIn returns the work for a Secret that has left a member's namespace.
func (b *board) accountsIn(in place) (todo agenda) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ref := range b.targetsIn[in] {
		if ref.Kind == kube.ServiceAccount {
			b.touch(&todo, ref)
		}
	}
	return todo
}

// clearForToken returns nil once a target that is to be a minted token, or has been
// one, can be written. A token of another account is deleted, never edited.
func (e *Engine) clearForToken(ctx context.Context, p *pass, b bid, before *kube.Digest, previous owned.Mark) error {
	if b.account != "" && b.grant.Invitation != "" {
		return problem.Stall(problem.Conflict, "%s asks to be filled, but a minted token is a Secret of its own; delete it, or share the token", p.ref)
	}
	var account *kube.Meta
	if b.account != "" {
		var err error
		if account, err = p.site.cluster.Known(p.ref.Beside(kube.ServiceAccount, b.account)); err != nil {
			return err
		}
	}
	switch {
	case before != nil && isTokenOf(before, b.account, account):
		return nil
	case b.route.Suspended:
		return suspended(p.ref)
	case account != nil && !b.grant.AnyAccount && !p.madeFor(b.route, account):
		return problem.Stall(problem.NotPermitted, "%s was not created for namespace %s, so no token is minted for it; choose another name, or have an administrator allow tokens for existing accounts",
			account.Ref, b.route.Namespace)
	case before != nil:
		return e.deleteForToken(ctx, p, b, before, previous)
	case p.rehearsal == nil && (account == nil || account.Terminating):
		return problem.Wait(problem.Progressing, "%s waits for ServiceAccount %s there", p.ref, b.account)
	}
	return nil
}

func (e *Engine) deleteForToken(ctx context.Context, p *pass, b bid, before *kube.Digest, previous owned.Mark) error {
	plan, err := owned.Withdraw(p.site.slot, before, previous, false)
	switch {
	case err != nil:
		return err
	case before.Terminating:
		return kube.Held(p.ref)
	case plan.Action != owned.Delete:
		return problem.Stall(problem.KeyConflict, "%s has another writer's keys, so it cannot become a minted token; remove them", p.ref)
	case p.rehearsal != nil:
		plan.Action = owned.Replace
		p.rehearsal(b.route.Owner, plan)
		return errRehearsed
	}
	e.behind(b.route.Owner)
	_, err = plan.Apply(ctx, p.site.cluster, e.Clock.Now())
	return cmp.Or(err, kube.ErrStale)
}

// isTokenOf goes by the name alone while the account is not in the cache. If it
// has really gone, Kubernetes deletes the token.
func isTokenOf(secret *kube.Digest, name string, account *kube.Meta) bool {
	uid := secret.Annotations[corev1.ServiceAccountUIDKey]
	return name != "" && secret.Type == corev1.SecretTypeServiceAccountToken && accountOf(secret.Meta) == name &&
		(account == nil || uid == "" || uid == string(account.UID))
}

// madeFor reports whether we created an account for the namespace of route.
func (p *pass) madeFor(route *Route, account *kube.Meta) bool {
	mark := p.site.ownMark(account)
	return mark != nil && !mark.Seized && !mark.Guest() && mark.Owner.Namespace == route.Namespace
}

// checkToken returns nil unless the target, as it was before this pass, is a token
// that its member has yet to fill. It leaves a deposit if the route collects the token.
func (p *pass) checkToken(ctx context.Context, b bid, before *kube.Digest) error {
	if b.account == "" {
		p.declineDeposit(b, problem.Stall(problem.InvalidSpec, "%s is not a minted token, so there is nothing to collect", p.ref))
		return nil
	}
	account := p.site.cluster.Meta(p.ref.Beside(kube.ServiceAccount, b.account))
	if before == nil || account == nil || before.Annotations[corev1.ServiceAccountUIDKey] != string(account.UID) || !before.Holds(corev1.ServiceAccountTokenKey) {
		return problem.Wait(problem.Progressing, "%s waits for its cluster to put a token in it", p.ref)
	}
	return p.makeDeposit(ctx, b, account)
}
