package reloader

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout/workload"
)

// listPage bounds how many whole objects are read at once.
const listPage = 250

// refusedKind is a kind of workload that Reloader restarted, and that the rollout engine never sees.
type refusedKind struct {
	schema.GroupVersionKind
	note string
}

var refusedKinds = []refusedKind{
	{batchv1.SchemeGroupVersion.WithKind(string(workload.Job)), "a Job is never deleted and run again; use a CronJob with keyward.dev/run-on-change"},
	{schema.GroupVersionKind{Group: "apps.openshift.io", Version: "v1", Kind: "DeploymentConfig"}, "a DeploymentConfig is not restarted; use a Deployment"},
}

// refusedWorkloads has a finding for each object of those kinds that asks for restarts.
func (t *takeover) refusedWorkloads(ctx context.Context) (all []owned.Finding, err error) {
	for _, kind := range refusedKinds {
		found, err := t.refusedOfKind(ctx, kind)
		if err := t.tolerate(kube.Kind(kind.Kind), err); err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (t *takeover) refusedOfKind(ctx context.Context, kind refusedKind) (findings []owned.Finding, err error) {
	for next := ""; ; {
		var page unstructured.UnstructuredList
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := t.host.Views.Live.List(ctx, &page, client.Limit(listPage), client.Continue(next)); err != nil {
			return nil, err
		}
		for _, object := range page.Items {
			ref := kube.Ref{Kind: kube.Kind(kind.Kind), Namespace: object.GetNamespace(), Name: object.GetName()}
			leftOutBy, err := t.flagThatLeavesOut(ctx, ref)
			if err != nil {
				return nil, err
			}
			if leftOutBy == "" && t.host.Cluster.Watches(ref.Namespace) && t.hasRules(&object) {
				findings = append(findings, finding(owned.WouldRefuse, ref, kind.note))
			}
		}
		next = page.GetContinue()
		if next == "" {
			return findings, nil
		}
	}
}

// hasRules is false for the Jobs of a CronJob, which has a finding of its own.
func (t *takeover) hasRules(object *unstructured.Unstructured) bool {
	if owner := metav1.GetControllerOf(object); owner != nil && owner.Kind == string(workload.CronJob) {
		return false
	}
	template, _, _ := unstructured.NestedStringMap(object.Object, "spec", "template", "metadata", "annotations")
	return len(t.rulesOf(&workload.Workload{Object: object, Template: template})) > 0
}
