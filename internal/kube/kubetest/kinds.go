package kubetest

import (
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
)

// prototypes has an empty object of each kind that the server has.
var prototypes = []client.Object{
	&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.ServiceAccount{}, &corev1.Namespace{}, &corev1.Event{}, &corev1.ResourceQuota{},
	&rbacv1.Role{}, &rbacv1.RoleBinding{},
	&appsv1.Deployment{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{}, &batchv1.CronJob{}, &batchv1.Job{}, &corev1.Pod{},
}

func kindOf(object client.Object) kube.Kind { return kube.Kind(reflect.TypeOf(object).Elem().Name()) }

func refOf(object client.Object) kube.Ref {
	return kube.Ref{Kind: kindOf(object), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// newObject returns an empty object of a resource, such as secrets, or nil if the server lacks that.
func newObject(resource string) client.Object {
	for _, prototype := range prototypes {
		if strings.ToLower(string(kindOf(prototype)))+"s" == resource {
			return prototype.DeepCopyObject().(client.Object)
		}
	}
	return nil
}
