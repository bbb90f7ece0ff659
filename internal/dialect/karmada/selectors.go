package karmada

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "keyward.dev/keyward/api/compat/karmada/policy"
	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/kube/owned"
)

// newPolicy compiles a policy's label selectors, unless they are too large.
func newPolicy(instance owned.Instance, spec api.Spec) *policy {
	p := &policy{Instance: instance, Spec: spec, selectors: map[int]labels.Selector{}}
	var all []*metav1.LabelSelector
	for _, s := range spec.ResourceSelectors {
		if s.Name == "" && s.LabelSelector != nil {
			all = append(all, s.LabelSelector)
		}
	}
	for _, group := range groupsOf(spec.Placement) {
		all = append(all, group.LabelSelector)
	}
	p.tooLarge = pattern.CheckSelectorSize(all...)
	if p.tooLarge != nil {
		return p
	}
	for i, s := range spec.ResourceSelectors {
		if s.Name != "" || s.LabelSelector == nil {
			continue
		}
		selector, err := metav1.LabelSelectorAsSelector(s.LabelSelector)
		if err == nil {
			p.selectors[i] = selector
		} else if p.invalidSelector == nil {
			p.invalidSelector = err
		}
	}
	return p
}

// policyCache keeps each policy compiled. Every change to a Secret is matched
// against the policies over it, and the watch of all Secrets waits for that.
type policyCache struct{ byOwner sync.Map }

func (c *policyCache) get(instance owned.Instance, spec api.Spec) *policy {
	if cached, found := c.byOwner.Load(instance.Owner); found {
		if p := cached.(*policy); p.UID == instance.UID && p.Generation == instance.Generation {
			return p
		}
	}
	p := newPolicy(instance, spec)
	c.byOwner.Store(instance.Owner, p)
	return p
}

// forget is called for each policy that changes or is deleted.
func (c *policyCache) forget(owner owned.Owner) { c.byOwner.Delete(owner) }
