package plan

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout"
	"keyward.dev/keyward/internal/rollout/workload"
)

func (c *comparison) describeWorkloads(plan *Plan, uncertain sets.Set[kube.Ref]) {
	rolled := sets.New[kube.Ref]()
	for _, e := range c.edits {
		if changesPodTemplate(e) {
			rolled.Insert(e.ref)
			plan.add(Change{Step: Workloads, Action: Restart, Object: e.ref, Detail: "its manifest changes the pod template, so Kubernetes replaces the pods as its strategy says"})
		}
	}
	formerly := map[kube.Ref]Action{}
	for _, forecast := range c.before.Workloads {
		formerly[forecast.Workload] = workloadChange(forecast).Action
	}
	changed := c.withOtherData()
	for _, forecast := range c.after.Workloads {
		change := workloadChange(forecast)
		// A restart that is due already counts only if the manifests add a reason for it.
		isNew := change.Action != formerly[forecast.Workload] || changed.HasAny(forecast.Reads...)
		switch {
		case rolled.Has(forecast.Workload):
		case change.Action != "" && isNew:
			plan.add(change)
		case uncertain.HasAny(forecast.Reads...) && forecast.Workload.Kind != workload.CronJob:
			plan.add(Change{Step: Workloads, Action: Restart, Object: forecast.Workload, Uncertain: true, Detail: "if a key that it reads changes"})
		}
	}
}

func changesPodTemplate(e edit) bool {
	if e.before == nil || e.after == nil || e.ref.Kind == workload.CronJob || !slices.Contains(workload.Kinds, e.ref.Kind) {
		return false
	}
	before, _, _ := unstructured.NestedFieldNoCopy(e.before.Object, "spec", "template")
	after, _, _ := unstructured.NestedFieldNoCopy(e.after.Object, "spec", "template")
	return !reflect.DeepEqual(before, after)
}

// workloadChange has no Action if the workload stays as it is.
func workloadChange(forecast rollout.Forecast) Change {
	change := Change{Step: Workloads, Object: forecast.Workload}
	switch write := forecast.Write; {
	case write != nil && write.Job != "":
		change.Action, change.Detail = Restart, "it starts a Job"
	case write != nil && write.BeginsRollout:
		change.Action, change.Detail = Restart, "it reads "+listOf(forecast.Progress.Behind)
	case forecast.Problem != nil && forecast.Problem.Reason == problem.RestartHeld:
		change.Action, change.Detail = Hold, forecast.Problem.Message
	}
	return change
}

func listOf(refs []kube.Ref) string {
	names := sets.New[string]()
	for _, ref := range refs {
		names.Insert(string(ref.Kind) + " " + ref.Name)
	}
	return strings.Join(sets.List(names), ", ")
}
