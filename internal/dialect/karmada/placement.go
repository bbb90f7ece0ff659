package karmada

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"keyward.dev/keyward/api/compat/karmada/cluster"
	api "keyward.dev/keyward/api/compat/karmada/policy"
)

// healthTaints are set by Karmada's own controller, and may be left on an exported Cluster. Nothing would remove them, so they are ignored.
var healthTaints = []string{"cluster.karmada.io/not-ready", "cluster.karmada.io/unreachable"}

// groupsOf returns a placement's affinities, in order. With none, every member matches.
func groupsOf(placement api.Placement) (groups []api.ClusterAffinity) {
	for _, term := range placement.ClusterAffinities {
		groups = append(groups, term.ClusterAffinity)
	}
	if placement.ClusterAffinity != nil {
		return append(groups, *placement.ClusterAffinity)
	}
	if len(groups) == 0 {
		return []api.ClusterAffinity{{}}
	}
	return groups
}

// selectClusters tries a placement's groups in order, until one has a Cluster that takes new copies.
// open is that group's Clusters. closed is the tainted ones of all the groups tried, which keep the copies that they have.
func selectClusters(placement api.Placement, clusters []cluster.Cluster) (open, closed []string) {
	for _, group := range groupsOf(placement) {
		selector, err := metav1.LabelSelectorAsSelector(cmp.Or(group.LabelSelector, &metav1.LabelSelector{}))
		if err != nil {
			continue
		}
		for _, c := range clusters {
			switch {
			case !selector.Matches(labels.Set(c.Labels)) || !admits(group, &c):
			case tolerates(placement.ClusterTolerations, c.Spec.Taints):
				open = append(open, c.Name)
			default:
				closed = append(closed, c.Name)
			}
		}
		if len(open) > 0 {
			break
		}
	}
	return open, closed
}

// admits tests a Cluster against a group, apart from its label selector. The group must have passed checkGroup.
func admits(group api.ClusterAffinity, c *cluster.Cluster) bool {
	isNamed := len(group.ClusterNames) == 0 || slices.Contains(group.ClusterNames, c.Name)
	if !isNamed || slices.Contains(group.Exclude, c.Name) {
		return false
	}
	fields := fieldsOf(c.Spec)
	return group.FieldSelector == nil || !slices.ContainsFunc(group.FieldSelector.MatchExpressions, func(test corev1.NodeSelectorRequirement) bool {
		overlaps := slices.ContainsFunc(fields[test.Key], func(have string) bool { return have != "" && slices.Contains(test.Values, have) })
		return overlaps != (test.Operator == corev1.NodeSelectorOpIn)
	})
}

func fieldsOf(spec cluster.Spec) map[string][]string {
	return map[string][]string{"provider": {spec.Provider}, "region": {spec.Region}, "zone": append([]string{spec.Zone}, spec.Zones...)}
}

func checkGroup(group api.ClusterAffinity) error {
	if _, err := metav1.LabelSelectorAsSelector(group.LabelSelector); err != nil {
		return fmt.Errorf("the labelSelector of its placement is invalid: %w", err)
	}
	if group.FieldSelector == nil {
		return nil
	}
	for _, test := range group.FieldSelector.MatchExpressions {
		isKnownField := fieldsOf(cluster.Spec{})[test.Key] != nil
		isKnownOperator := test.Operator == corev1.NodeSelectorOpIn || test.Operator == corev1.NodeSelectorOpNotIn
		if !isKnownField || !isKnownOperator {
			return fmt.Errorf("its fieldSelector has %.32q %.32q, and can test only provider, region and zone, with In and NotIn", test.Key, test.Operator)
		}
	}
	return nil
}

func tolerates(tolerations []corev1.Toleration, taints []corev1.Taint) bool {
	return !slices.ContainsFunc(taints, func(taint corev1.Taint) bool {
		blocks := taint.Effect != corev1.TaintEffectPreferNoSchedule && !slices.Contains(healthTaints, taint.Key)
		return blocks && !slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, false) })
	})
}
