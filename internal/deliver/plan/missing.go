package plan

import (
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
)

// A route can name tens of thousands of namespaces that do not exist. Such a target gets no
// job, unless its namespace may be created. The functions here give what Decide would.

// MayCreateNamespace reports whether a job could create a missing namespace for a route, now or when retried.
func MayCreateNamespace(route *spec.Route, namespace string) bool {
	if route.Scope.Member == "" {
		return false
	}
	grant, refusal := consentToCreate(route, namespace)
	if refusal != nil {
		return refusal.Class == problem.Transient
	}
	return grant.CreateNamespace
}

// WithoutNamespace returns the outcome of a target whose namespace is named, missing and not to be
// created. sourceProblem, unless nil, is why the route has nothing to deliver.
func WithoutNamespace(route *spec.Route, target kube.Ref, sourceProblem *problem.Problem) Outcome {
	if target.Member == "" {
		return Outcome{State: Failed, Problem: namespaceMissing(target)}
	}
	if _, refusal := consentToCreate(route, target.Namespace); refusal != nil {
		return refusedOutcome(route, true, refusal)
	}
	if sourceProblem != nil {
		return Outcome{State: SourceFailed, Problem: sourceProblem}
	}
	return Outcome{State: Failed, Problem: namespaceMissing(target)}
}

func consentToCreate(route *spec.Route, namespace string) (spec.Grant, *problem.Problem) {
	return route.Consent(spec.Request{Namespace: spec.NewNamespace(namespace), Member: route.Scope.Member})
}

func namespaceMissing(target kube.Ref) *problem.Problem {
	if target.Member == "" {
		return problem.Wait(problem.NamespaceMissing, "namespace %s does not exist; create it, or stop naming it", target.Namespace)
	}
	return problem.Wait(problem.NamespaceMissing, "namespace %s does not exist on %s; create it, or have an administrator set createNamespaces", target.Namespace, target.Member)
}
