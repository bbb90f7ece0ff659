package karmada

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

// announcements has what the Events of each known policy have said. The zero value is empty.
type announcements struct {
	// byPolicy maps an owned.Owner to an *event.Announced, which only that policy's job uses.
	byPolicy sync.Map
	// namespaces links each policy to its namespace, which is empty for a ClusterPropagationPolicy.
	namespaces tracker.Tracker[owned.Owner, string]
}

// of adds the policy if it is not known yet.
func (a *announcements) of(policy owned.Owner) *event.Announced {
	a.namespaces.Add(policy, policy.Namespace)
	announced, _ := a.byPolicy.LoadOrStore(policy, &event.Announced{})
	return announced.(*event.Announced)
}

func (a *announcements) forget(policy owned.Owner) {
	a.namespaces.Forget(policy)
	a.byPolicy.Delete(policy)
}

func (a *announcements) policies() (all []owned.Owner) {
	for policy := range a.byPolicy.Range {
		all = append(all, policy.(owned.Owner))
	}
	return all
}

// policiesOver returns the policies that can select in a namespace.
func (a *announcements) policiesOver(namespace string) []owned.Owner {
	return append(a.namespaces.Dependents(namespace), a.namespaces.Dependents(metav1.NamespaceAll)...)
}
