package karmada

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// followPolicies returns the Starter for one kind of policy.
func followPolicies[T client.Object](k *karmada, of owned.API, kind T) dialect.Starter {
	changed := func(policy T) { k.policyChanged(of.Owner(policy.GetNamespace(), policy.GetName())) }
	return func(ctx context.Context) error { return dialect.Follow(ctx, k.host, kind, changed) }
}

// policyChanged only queues work, since all tenants' policies share one event handler.
func (k *karmada) policyChanged(policy owned.Owner) {
	k.policies.forget(policy)
	k.reconciles.Add(queue.Prompt, policy)
	if k.templates.Load() != nil {
		k.rematches.Add(queue.Prompt, policy.Namespace)
	}
}

// rematch is the job that finds the governing policy of each template in a namespace again.
func (k *karmada) rematch(_ context.Context, namespace string) error {
	k.templates.Load().Reevaluate(namespace)
	return nil
}

// clusterChanged refreshes everything, since any policy may place copies on any Cluster.
func (k *karmada) clusterChanged(owner owned.Owner) {
	k.reconciles.Add(queue.Prompt, owner)
	if templates := k.templates.Load(); templates != nil {
		templates.RefreshAll()
		k.reconciles.Add(queue.Bulk, k.announced.policies()...)
	}
}

// followTemplates is the Starter that runs once the policies and Clusters have synced.
func (k *karmada) followTemplates(ctx context.Context) error {
	h := k.host
	templates := dialect.NewAnnotatedOwners(h, name, kinds, func(meta *kube.Meta) (string, bool) {
		p, err := k.governor(ctx, h.Views.Cached, meta)
		if p == nil {
			return "", err != nil
		}
		return fmt.Sprint(p.UID, p.Generation, requestOf(meta), dialect.Summary(meta, claimName, clusterClaimName)), true
	})
	k.templates.Store(templates)
	// A policy that changed before the line above has queued no rematch.
	templates.Reevaluate(metav1.NamespaceAll)
	h.Cluster.Subscribe(k.followDeletion)
	templates.Open()
	k.reconciles.Add(queue.Bulk, k.announced.policies()...)
	return nil
}

// followDeletion refreshes a template that has been deleted. Its copies go with it, even if no policy selects it any more.
func (k *karmada) followDeletion(ref kube.Ref) {
	if k.host.Cluster.Meta(ref) != nil {
		return
	}
	owner := dialect.KindAPI(name, ref.Kind).Owner(ref.Namespace, ref.Name)
	hasRoute, hasCopies := k.host.Deliver.Knows(owner)
	if !hasRoute && !hasCopies {
		return
	}
	k.host.Deliver.Refresh(owner)
	// A policy that names the template must now warn that it is missing.
	k.reconciles.AddFor(ref.Tenant(), queue.Bulk, k.announced.policiesOver(ref.Namespace)...)
}
