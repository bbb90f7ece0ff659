package karmada

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/karmada/policy"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// policy is a PropagationPolicy or a ClusterPropagationPolicy. It may share memory with the cache, so it must not be changed.
type policy struct {
	owned.Instance
	api.Spec
	// selectors has the label selectors that could be compiled, by their index in ResourceSelectors.
	selectors map[int]labels.Selector
	// tooLarge and invalidSelector say why others could not be.
	tooLarge, invalidSelector error
}

// precision is how a policy matches a template. More is better.
type precision int

const (
	unmatched precision = iota
	byKind
	byLabel
	byName
)

func (p *policy) match(template *kube.Meta) (best precision) {
	for i, s := range p.ResourceSelectors {
		switch {
		case s.APIVersion != "v1" || s.Kind != string(template.Kind):
		case p.Namespace != "" && p.Namespace != template.Namespace, s.Namespace != "" && s.Namespace != template.Namespace:
		case s.Name == template.Name:
			return byName
		case s.Name != "":
		case s.LabelSelector != nil:
			// An invalid selector matches everything. Otherwise a wider policy could send what this one was meant to govern.
			if selector := p.selectors[i]; selector == nil || selector.Matches(labels.Set(template.Labels)) {
				best = byLabel
			}
		case template.Kind != kube.ServiceAccount || template.Name != "default": // each cluster makes its own
			best = max(best, byKind)
		}
	}
	return best
}

func (p *policy) hasClaimed(template *kube.Meta) bool {
	if p.Namespace == "" {
		return template.Annotations[clusterClaimName] == p.Name
	}
	return template.Annotations[claimName] == p.Name
}

// claim is the annotations that make a template this policy's, as Karmada has them.
func (p *policy) claim() map[string]*string {
	if p.Namespace == "" {
		return map[string]*string{clusterClaimName: new(p.Name), claimName: nil, claimNamespace: nil}
	}
	return map[string]*string{clusterClaimName: nil, claimName: new(p.Name), claimNamespace: new(p.Namespace)}
}

// byRank is positive if a goes before b by scope or priority.
func byRank(a, b *policy) int {
	return cmp.Or(cmp.Compare(min(len(a.Namespace), 1), min(len(b.Namespace), 1)), cmp.Compare(a.Priority, b.Priority))
}

// choose returns the policy that governs a template, or nil.
func choose(policies []*policy, template *kube.Meta, preemption bool) *policy {
	var matching []*policy
	precisions := map[*policy]precision{}
	for _, p := range policies {
		if how := p.match(template); how != unmatched {
			matching = append(matching, p)
			precisions[p] = how
		}
	}
	slices.SortFunc(matching, func(a, b *policy) int {
		return cmp.Or(byRank(b, a), cmp.Compare(precisions[b], precisions[a]), cmp.Compare(a.Name, b.Name))
	})
	claimant := slices.IndexFunc(matching, func(p *policy) bool { return p.hasClaimed(template) })
	for i, p := range matching {
		if claimant < 0 || i == claimant {
			return p
		}
		mayPreempt := preemption && p.Preemption == "Always" && precisions[p] == byName
		if mayPreempt && byRank(p, matching[claimant]) > 0 {
			return p
		}
	}
	return nil
}

func (k *karmada) governor(ctx context.Context, view kube.View, template *kube.Meta) (*policy, error) {
	if !k.isTemplate(template) {
		return nil, nil
	}
	policies, err := k.policiesOver(ctx, view, template.Namespace)
	return choose(policies, template, k.preemption), err
}

// policiesOver returns those that may select in a namespace, or all if it is empty.
func (k *karmada) policiesOver(ctx context.Context, view kube.View, namespace string) (policies []*policy, err error) {
	var local api.PropagationPolicyList
	var global api.ClusterPropagationPolicyList
	if err := view.List(ctx, &local, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	if err := view.List(ctx, &global, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	add := func(of owned.API, object *metav1.ObjectMeta, spec api.Spec) {
		if object.DeletionTimestamp == nil {
			policies = append(policies, k.policies.get(of.Instance(api.GroupVersion.String(), object), spec))
		}
	}
	for _, p := range local.Items {
		add(policyAPI, &p.ObjectMeta, p.Spec)
	}
	for _, p := range global.Items {
		add(clusterPolicyAPI, &p.ObjectMeta, p.Spec)
	}
	return policies, nil
}
