package karmada

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/compat/karmada/cluster"
	api "keyward.dev/keyward/api/compat/karmada/policy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

// tend is the job for one policy or Cluster.
func (k *karmada) tend(ctx context.Context, owner owned.Owner) error {
	if err := k.release(ctx, owner); err != nil || owner.API == clusterAPI {
		return err
	}
	// Before the Clusters are read, so that a change to them brings the policy back.
	told, _ := k.told.LoadOrStore(owner, &event.Announced{})
	if k.templates.Load() == nil {
		return nil // followTemplates brings it back
	}
	p, err := k.find(ctx, owner)
	if p == nil {
		k.told.Delete(owner)
		k.policies.forget(owner) // a reader that was under way as it went may have put it back
		return err
	}
	refusal, warnings, err := k.validate(ctx, owner)
	if err == nil {
		k.host.Events.Announce(ctx, p.Reference(), told.(*event.Announced), true, append(warnings, refusal)...)
	}
	return err
}

// release takes Karmada's finalizer off an exported object that is being deleted, as nothing else will.
func (k *karmada) release(ctx context.Context, owner owned.Owner) error {
	object, finalizer := client.Object(&cluster.Cluster{}), "karmada.io/cluster-controller"
	switch owner.API {
	case policyAPI:
		object, finalizer = &api.PropagationPolicy{}, "karmada.io/propagation-policy-controller"
	case clusterPolicyAPI:
		object, finalizer = &api.ClusterPropagationPolicy{}, "karmada.io/cluster-propagation-policy-controller"
	}
	if err := k.host.Views.Cached.Get(ctx, client.ObjectKey{Namespace: owner.Namespace, Name: owner.Name}, object); err != nil {
		return client.IgnoreNotFound(err)
	}
	if object.GetDeletionTimestamp() == nil {
		return nil
	}
	return dialect.SetFinalizer(ctx, k.host.Client, object, finalizer, false)
}

// find returns nil for a policy that is gone.
func (k *karmada) find(ctx context.Context, owner owned.Owner) (*policy, error) {
	policies, err := k.policiesOver(ctx, k.host.Views.Cached, owner.Namespace)
	if i := slices.IndexFunc(policies, func(p *policy) bool { return p.Owner == owner }); i >= 0 {
		return policies[i], nil
	}
	return nil, err
}

func (k *karmada) validate(ctx context.Context, owner owned.Owner) (refusal *problem.Problem, warnings []*problem.Problem, err error) {
	p, err := k.find(ctx, owner)
	if p == nil {
		return nil, nil, err
	}
	clusters, err := clustersIn(ctx, k.host.Views.Cached)
	return p.refusal(), slices.Concat(p.warnings(clusters, k.preemption), k.idleSelectors(p), p.idlePlacement(clusters)), err
}

func (k *karmada) dryRun(ctx context.Context) (findings []owned.Finding, _ error) {
	if k.templates.Load() == nil {
		return nil, nil // the report says that a CRD is missing
	}
	for _, owner := range k.upkeep.Drain() {
		refusal, warnings, err := k.validate(ctx, owner)
		if err != nil {
			return nil, err
		}
		if refusal != nil {
			findings = append(findings, owned.Refusal(owner, owner.Self(), refusal))
		}
		for _, warning := range warnings {
			findings = append(findings, owned.Warning(owner, owner.Self(), warning))
		}
	}
	return findings, nil
}
