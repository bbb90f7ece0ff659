package workload

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
)

// listPage bounds how many whole objects are read at once.
const listPage = 250

// Rules returns the rights that restarts need in each namespace of the hub or of a member, besides those on Events.
func Rules() []rbacv1.PolicyRule {
	restart := []string{"get", "list", "watch", "patch"}
	return []rbacv1.PolicyRule{
		{APIGroups: []string{appsv1.GroupName}, Resources: []string{"deployments", "statefulsets", "daemonsets"}, Verbs: restart},
		{APIGroups: []string{Resources[ArgoRollout].Group}, Resources: []string{"rollouts"}, Verbs: restart},
		{APIGroups: []string{batchv1.GroupName}, Resources: []string{"cronjobs"}, Verbs: restart},
		{APIGroups: []string{batchv1.GroupName}, Resources: []string{"jobs"}, Verbs: []string{"create"}},
		{APIGroups: []string{corev1.GroupName}, Resources: []string{"pods"}, Verbs: []string{"list", "watch"}},
	}
}

// NewClient returns a client for workloads, Jobs and pods. It has no cache, and makes no call to discover the kinds.
func NewClient(config *rest.Config) (client.Client, error) {
	kinds := meta.NewDefaultRESTMapper(nil)
	for _, kind := range Kinds {
		kinds.Add(GroupVersionKind(kind), meta.RESTScopeNamespace)
	}
	kinds.Add(batchv1.SchemeGroupVersion.WithKind(string(Job)), meta.RESTScopeNamespace)
	kinds.Add(corev1.SchemeGroupVersion.WithKind(string(Pod)), meta.RESTScopeNamespace)
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return client.New(config, client.Options{Mapper: kinds, FieldOwner: kube.FieldManager})
}

// List reads the workloads of one kind in a namespace, or in all if that is empty. A cluster that lacks the kind has none.
func List(ctx context.Context, reader client.Reader, kind kube.Kind, namespace, member string) (all []*Workload, err error) {
	for next := ""; ; {
		page := newList(kind)
		err := reader.List(ctx, page, client.InNamespace(namespace), client.Limit(listPage), client.Continue(next))
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		_ = meta.EachListItem(page, func(item runtime.Object) error { // It fails only for what is not a list.
			all = append(all, Of(item.(client.Object), member))
			return nil
		})
		next = page.GetContinue()
		if next == "" {
			return all, nil
		}
	}
}

func newList(kind kube.Kind) client.ObjectList {
	listKind := GroupVersionKind(kind)
	listKind.Kind += "List"
	if typed, err := scheme.Scheme.New(listKind); err == nil {
		return typed.(client.ObjectList)
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(listKind)
	return list
}

// ReadTemplate completes a workload that takes its pod template from a Deployment. It does nothing for any other.
func (w *Workload) ReadTemplate(ctx context.Context, reader client.Reader) error {
	if w.TemplateFrom.Name == "" {
		return nil
	}
	deployment, err := kube.Find[appsv1.Deployment](ctx, reader, w.TemplateFrom.Namespace, w.TemplateFrom.Name)
	switch {
	case err != nil:
		return err
	case deployment == nil:
		w.UseTemplate(nil)
	default:
		w.UseTemplate(Of(deployment, w.Ref.Member))
	}
	return nil
}
