package deliver

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// KubeconfigKey is the key of a collected token's Secret.
const KubeconfigKey = "kubeconfig"

// deposit is a minted token on its way to the hub. The token's own job reads it,
// so that no worker at home ever waits on a member.
type deposit struct {
	owner owned.Owner
	to    []kube.Ref
	supply
}

func (p *pass) makeDeposit(ctx context.Context, b bid, account *kube.Meta) error {
	to := b.route.collected[p.ref]
	switch {
	case len(to) == 0 || !b.grant.Collect:
		return nil
	case !p.madeFor(b.route, account) || p.mark == nil || p.mark.Seized:
		p.declineDeposit(b, problem.Stall(problem.NotPermitted, "%s was not created for namespace %s, so its token is not collected; choose another name", account.Ref, b.route.Namespace))
		return nil
	case p.deposited.content != nil && p.deposited.version == p.meta.Version:
		p.deposit = deposit{b.route.Owner, to, p.deposited.supply}
		return nil
	}
	token, err := p.site.cluster.Read(ctx, p.ref)
	if err != nil {
		return err
	}
	if token == nil || token.Version != p.meta.Version {
		return kube.ErrStale
	}
	kubeconfig, err := p.site.member.Kubeconfig(p.ref.Namespace, token.Data[corev1.ServiceAccountTokenKey])
	if err != nil {
		return err
	}
	content := &owned.Content{Type: corev1.SecretTypeOpaque, Data: sensitive.Data{KubeconfigKey: kubeconfig}}
	p.deposit = deposit{b.route.Owner, to, supply{content: content, version: token.Version}}
	return nil
}

func (p *pass) declineDeposit(b bid, why *problem.Problem) {
	if to := b.route.collected[p.ref]; len(to) > 0 {
		p.deposit = deposit{b.route.Owner, to, supply{problem: why}}
	}
}

// setDeposit replaces a target's deposit, and has the hub's copies follow.
func (b *board) setDeposit(todo *agenda, t *target, next deposit) {
	last := t.deposit
	if t.deposit = next; last.owner == next.owner && last.content == next.content && last.problem == next.problem && slices.Equal(last.to, next.to) {
		return
	}
	for _, ref := range slices.Concat(last.to, next.to) {
		b.touch(todo, ref)
	}
}

// collect returns what a token has deposited for owner, or what is being waited for.
func (b *board) collect(owner owned.Owner, token kube.Ref) supply {
	if t := b.targets[token]; t != nil && t.deposit.owner == owner {
		return t.deposit.supply
	}
	return supply{problem: problem.Wait(problem.Progressing, "%s has no token to collect yet", token)}
}

// IsCollected reports whether an object holds a token that was collected from a member.
func IsCollected(meta *kube.Meta) bool {
	mark := owned.Delivered.Read(meta)
	return mark != nil && slices.ContainsFunc(mark.Sources, func(source kube.Ref) bool { return source.Member != "" })
}
