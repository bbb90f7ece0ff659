package karmada

import (
	"context"
	"slices"

	"keyward.dev/keyward/api/compat/karmada/cluster"
	api "keyward.dev/keyward/api/compat/karmada/policy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube/owned"
)

// installChecks registers what `keyward check` says of each kind.
func (k *karmada) installChecks(h *dialect.Host) {
	dialect.CheckManifests(h, func(ctx context.Context, p *api.PropagationPolicy) (problem.Review, error) {
		return k.checkPolicy(ctx, policyAPI.Owner(p.Namespace, p.Name))
	})
	dialect.CheckManifests(h, func(ctx context.Context, p *api.ClusterPropagationPolicy) (problem.Review, error) {
		return k.checkPolicy(ctx, clusterPolicyAPI.Owner("", p.Name))
	})
	dialect.CheckManifests(h, func(ctx context.Context, c *cluster.Cluster) (review problem.Review, _ error) {
		registration, err := clusters{h}.Find(ctx, clusterAPI.Owner("", c.Name))
		if registration != nil {
			review.Refuse(registration.Invalid)
		}
		return review, err
	})
}

// checkPolicy leaves out the warnings about Clusters, which need not be in the files.
func (k *karmada) checkPolicy(ctx context.Context, owner owned.Owner) (review problem.Review, _ error) {
	p, err := k.find(ctx, owner)
	if p == nil {
		return review, err
	}
	review.Refuse(p.refusal())
	review.Warn(slices.DeleteFunc(p.warnings(nil, k.preemption), func(w *problem.Problem) bool { return w.Reason == problem.MemberMissing })...)
	review.Warn(k.idleSelectors(p)...)
	return review, nil
}
