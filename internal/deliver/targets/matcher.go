package targets

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
)

// matcher finds the targets of routes on one cluster, and remembers its answers.
//
// A tenant's patterns can take seconds over a large cluster, and all other routes would
// wait if they ran under the index's lock. So each question is asked twice: first without
// the lock, and then with it. A route or a namespace that has changed in between is another
// object, and only that one is matched again.
type matcher struct {
	cluster  *Cluster
	existing map[routeAndNamespace]spec.Selection
	toCreate map[*spec.Route]spec.Selection
}

type routeAndNamespace struct {
	route     *spec.Route
	namespace *corev1.Namespace
}

func newMatcher(cluster *Cluster) *matcher {
	return &matcher{cluster, map[routeAndNamespace]spec.Selection{}, map[*spec.Route]spec.Selection{}}
}

// targetsIn returns a route's targets in a namespace that exists.
func (m *matcher) targetsIn(route *spec.Route, namespace *corev1.Namespace) spec.Selection {
	key := routeAndNamespace{route, namespace}
	selection, isKnown := m.existing[key]
	if isKnown {
		return selection
	}
	selection = route.TargetsIn(namespace)
	if !m.cluster.cache.Watches(namespace.Name) {
		// A namespace that is named gets a job all the same, to report that it is out of reach.
		maps.DeleteFunc(selection, func(_ kube.Ref, isNamed bool) bool { return !isNamed })
	}
	m.existing[key] = selection
	return selection
}

// targetsToCreate returns those of a route's targets that need a job even if their namespace is missing.
func (m *matcher) targetsToCreate(route *spec.Route) spec.Selection {
	selection, isKnown := m.toCreate[route]
	if isKnown || m.cluster.IsHub() {
		return selection
	}
	selection = route.NamedTargetsIn(func(namespace string) bool {
		return m.cluster.cache.Watches(namespace) && plan.MayCreateNamespace(route, namespace)
	})
	m.toCreate[route] = selection
	return selection
}

// prepare asks all that claiming a route's targets in those namespaces will.
func (m *matcher) prepare(route *spec.Route, namespaces []*corev1.Namespace) {
	for _, namespace := range namespaces {
		m.targetsIn(route, namespace)
	}
	m.targetsToCreate(route)
}
