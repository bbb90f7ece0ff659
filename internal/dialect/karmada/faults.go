package karmada

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/compat/karmada/cluster"
	api "keyward.dev/keyward/api/compat/karmada/policy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// refusal says why a policy sends nothing: it cannot be read, or it has an unsupported
// field, and ignoring that could send a Secret further or sooner than was asked.
func (p *policy) refusal() *problem.Problem {
	if fields := setAmong(map[string]bool{
		"placement.spreadConstraints": len(p.Placement.SpreadConstraints) > 0,
		"placement.workloadAffinity":  p.Placement.WorkloadAffinity != nil,
		"dependentOverrides":          len(p.DependentOverrides) > 0,
		"activationPreference":        p.ActivationPreference != "",
		"schedulerName":               p.SchedulerName != "" && p.SchedulerName != "default-scheduler",
	}); fields != "" {
		return problem.Stall(problem.Unsupported, "%s sends nothing, as Keyward cannot honour %s; remove that", p.Owner, fields)
	}
	if p.tooLarge != nil {
		return problem.Stall(problem.TooLarge, "%s sends nothing, as its %v; split it", p.Owner, p.tooLarge)
	}
	if p.invalidSelector != nil {
		return problem.Stall(problem.InvalidSpec, "%s sends nothing, as a labelSelector is invalid: %v", p.Owner, p.invalidSelector)
	}
	for _, group := range groupsOf(p.Placement) {
		if err := checkGroup(group); err != nil {
			return problem.Stall(problem.InvalidSpec, "%s sends nothing, as %v", p.Owner, err)
		}
	}
	return nil
}

// warnings says what else in a policy is not done.
func (p *policy) warnings(clusters []cluster.Cluster, preemption bool) (warnings []*problem.Problem) {
	otherKinds, otherNamespaces, unregistered := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, s := range p.ResourceSelectors {
		if s.APIVersion != "v1" || !slices.Contains(kinds, kube.Kind(s.Kind)) {
			otherKinds.Insert(s.APIVersion + " " + s.Kind)
		}
		if p.Namespace != "" && s.Namespace != "" && s.Namespace != p.Namespace {
			otherNamespaces.Insert(s.Namespace)
		}
	}
	for _, group := range groupsOf(p.Placement) {
		unregistered.Insert(group.ClusterNames...)
	}
	for _, c := range clusters {
		unregistered.Delete(c.Name)
	}
	warn := func(reason problem.Reason, format, subjects string) {
		if subjects != "" {
			warnings = append(warnings, problem.Stall(reason, format, subjects))
		}
	}
	warn(problem.Unsupported, "%s is not propagated; Keyward serves only v1 Secret, ConfigMap and ServiceAccount", listed(otherKinds))
	warn(problem.NotPermitted, "its selectors for namespace %s match nothing; a PropagationPolicy selects only in its own", listed(otherNamespaces))
	warn(problem.MemberMissing, "Cluster %s does not exist, and gets its copies once it does", listed(unregistered))
	warn(problem.Unsupported, "%s has no effect, as Keyward propagates no workloads; select each Secret, ConfigMap and ServiceAccount itself", setAmong(map[string]bool{
		"propagateDeps": p.PropagateDeps, "association": p.Association, "failover": p.Failover != nil,
		"schedulePriority": p.SchedulePriority != nil, "placement.replicaScheduling": p.Placement.ReplicaScheduling != nil,
		"overflowAffinities": slices.ContainsFunc(p.Placement.ClusterAffinities, func(t api.ClusterAffinityTerm) bool { return len(t.OverflowAffinities) > 0 }),
	}))
	if p.Preemption == "Always" && !preemption {
		warn(problem.Unsupported, "preemption has no effect unless an administrator sets --%s", preemptionFlag)
	}
	return warnings
}

func setAmong(fields map[string]bool) string {
	names := sets.New[string]()
	for field, set := range fields {
		if set {
			names.Insert(field)
		}
	}
	return listed(names)
}

func listed(names sets.Set[string]) string {
	const most = 8
	return problem.List(sets.List(names), most)
}
