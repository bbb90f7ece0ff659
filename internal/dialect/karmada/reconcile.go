package karmada

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/compat/karmada/cluster"
	api "keyward.dev/keyward/api/compat/karmada/policy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube/owned"
)

// reconcile is the job for one policy or Cluster. It removes a leftover finalizer, and writes a policy's problems as Events.
func (k *karmada) reconcile(ctx context.Context, owner owned.Owner) error {
	if err := k.removeFinalizer(ctx, owner); err != nil || owner.API == clusterAPI {
		return err
	}
	// The policy is recorded before the Clusters are read, so that a change to them queues it again.
	announced := k.announced.of(owner)
	if k.templates.Load() == nil {
		return nil // followTemplates queues it again.
	}
	p, err := k.find(ctx, owner)
	if p == nil {
		k.announced.forget(owner)
		k.policies.forget(owner) // A reader that was under way during the deletion may have cached it again.
		return err
	}
	refusal, warnings, err := k.validate(ctx, owner)
	if err == nil {
		k.host.Events.Announce(ctx, p.Reference(), announced, true, append(warnings, refusal)...)
	}
	return err
}

// removeFinalizer takes Karmada's finalizer off an exported object that is being deleted, as nothing else will.
func (k *karmada) removeFinalizer(ctx context.Context, owner owned.Owner) error {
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

// validate is the dialect.Validator of both kinds of policy.
func (k *karmada) validate(ctx context.Context, owner owned.Owner) (refusal *problem.Problem, warnings []*problem.Problem, err error) {
	p, err := k.find(ctx, owner)
	if p == nil {
		return nil, nil, err
	}
	clusters, err := clustersIn(ctx, k.host.Views.Cached)
	return p.refusal(), slices.Concat(p.warnings(clusters, k.preemption), k.idleSelectors(p), p.idlePlacement(clusters)), err
}

// dryRun returns what reconcile would write as Events.
func (k *karmada) dryRun(ctx context.Context) (findings []owned.Finding, _ error) {
	if k.templates.Load() == nil {
		return nil, nil // The report already says that a CRD is missing.
	}
	for _, owner := range k.reconciles.Drain() {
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
