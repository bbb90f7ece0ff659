package targets

import (
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
)

// SetNamespace records a namespace, or its removal if namespace is nil.
func (x *Index) SetNamespace(cluster *Cluster, name string, namespace *corev1.Namespace) (work Work) {
	m := newMatcher(cluster)
	targetsOf := func(route *spec.Route) spec.Selection {
		if namespace == nil {
			return m.targetsToCreate(route)
		}
		return m.targetsIn(route, namespace)
	}
	concerns := []kube.Ref{namespaceRef(cluster.Member, name), anyNamespaceRef(cluster.Member)}
	for _, route := range x.narrowedRoutes(cluster, concerns...) {
		targetsOf(route)
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	if namespace == nil {
		delete(cluster.namespaces, name)
	} else {
		cluster.namespaces[name] = namespace
	}
	if x.openCluster(cluster.Member) != cluster {
		return work
	}
	for _, target := range x.targets[cluster.Member][name] {
		x.touch(&work, target)
		for _, record := range target.linkedRoutes() {
			unclaim(record, target)
		}
	}
	for _, record := range x.dependents(concerns...) {
		for ref, isNamed := range targetsOf(record.narrowed[cluster.Member]) {
			if ref.Namespace == name {
				target := x.claim(record, ref, isNamed)
				x.touch(&work, target)
			}
		}
	}
	return work
}

// Namespace returns one of a cluster's namespaces, or nil.
func (x *Index) Namespace(cluster *Cluster, name string) *corev1.Namespace {
	x.mu.Lock()
	defer x.mu.Unlock()
	return cluster.namespaces[name]
}
