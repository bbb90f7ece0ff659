package join

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
)

const tokenTimeout = time.Minute

// account is the ServiceAccount that a hub has on a member. Its roles, bindings and token Secret have the same name.
type account struct {
	client client.Client
	types.NamespacedName
}

// accountName differs for each hub, and is short enough for a label.
func accountName(hub types.UID, member string) string {
	sum := sha256.Sum256([]byte(string(hub) + "/" + member))
	return fmt.Sprintf("keyward-%.40s-%x", member, sum[:5])
}

func (a account) meta(namespace string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: a.Name}
}

func (a account) exists(ctx context.Context) (bool, error) {
	found, err := kube.Find[corev1.ServiceAccount](ctx, a.client, a.Namespace, a.Name)
	if err != nil {
		return false, fmt.Errorf("on the member: %w", err)
	}
	return found != nil, nil
}

// grant gives the account just the rights that spec needs, and returns its token.
func (a account) grant(ctx context.Context, spec v1alpha1.MemberClusterSpec, restartRules []rbacv1.PolicyRule) (*corev1.Secret, error) {
	if err := a.ensureNamespace(ctx); err != nil {
		return nil, err
	}
	if err := a.put(ctx, a.client, &corev1.ServiceAccount{ObjectMeta: a.meta(a.Namespace)}, func() {}); err != nil {
		return nil, err
	}
	scopes := []string{metav1.NamespaceAll}
	if len(spec.WatchNamespaces) > 0 {
		scopes = nil
	}
	for _, namespace := range spec.WatchNamespaces {
		scopes = append(scopes, string(namespace))
	}
	rules := rulesFor(spec)
	if spec.Restarts {
		events := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"events"}, Verbs: []string{"get", "create"}}
		rules = slices.Concat(rules, restartRules, []rbacv1.PolicyRule{events})
	}
	for _, namespace := range scopes {
		if err := a.bind(ctx, namespace, rules); err != nil {
			return nil, err
		}
	}
	if err := a.unbind(ctx, scopes); err != nil {
		return nil, err
	}
	return a.token(ctx)
}

func (a account) ensureNamespace(ctx context.Context) error {
	namespace, err := kube.Find[corev1.Namespace](ctx, a.client, "", a.Namespace)
	if namespace != nil || err != nil {
		return err
	}
	return a.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: a.Namespace}})
}

func rulesFor(spec v1alpha1.MemberClusterSpec) []rbacv1.PolicyRule {
	namespaces := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get"}}
	if len(spec.WatchNamespaces) == 0 {
		namespaces.Verbs = append(namespaces.Verbs, "list", "watch")
		if spec.CreateNamespaces {
			namespaces.Verbs = append(namespaces.Verbs, "create")
		}
	}
	return []rbacv1.PolicyRule{namespaces, {
		APIGroups: []string{""}, Resources: []string{"secrets", "configmaps", "serviceaccounts"},
		Verbs: []string{"get", "list", "watch", "create", "patch", "delete"},
	}}
}

// bind grants rules in a namespace, or in all if that is empty.
func (a account) bind(ctx context.Context, namespace string, rules []rbacv1.PolicyRule) error {
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: a.Namespace, Name: a.Name}}
	to := func(kind string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: a.Name}
	}
	if namespace == metav1.NamespaceAll {
		role, binding := &rbacv1.ClusterRole{ObjectMeta: a.meta("")}, &rbacv1.ClusterRoleBinding{ObjectMeta: a.meta("")}
		if err := a.put(ctx, a.client, role, func() { role.Rules = rules }); err != nil {
			return err
		}
		return a.put(ctx, a.client, binding, func() { binding.Subjects, binding.RoleRef = subjects, to("ClusterRole") })
	}
	role, binding := &rbacv1.Role{ObjectMeta: a.meta(namespace)}, &rbacv1.RoleBinding{ObjectMeta: a.meta(namespace)}
	if err := a.put(ctx, a.client, role, func() { role.Rules = rules }); err != nil {
		return err
	}
	return a.put(ctx, a.client, binding, func() { binding.Subjects, binding.RoleRef = subjects, to("Role") })
}

// unbind takes away all that bind has granted, except in the namespaces to keep.
func (a account) unbind(ctx context.Context, keep []string) error {
	for _, kind := range []string{"RoleBinding", "Role", "ClusterRoleBinding", "ClusterRole"} {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind(kind))
		if err := a.client.List(ctx, &list, client.MatchingLabels{joined: a.Name}); err != nil {
			return err
		}
		for _, object := range list.Items {
			if slices.Contains(keep, object.Namespace) {
				continue
			}
			if err := a.remove(ctx, a.client, &object); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a account) token(ctx context.Context) (*corev1.Secret, error) {
	secret := &corev1.Secret{ObjectMeta: a.meta(a.Namespace)}
	err := a.put(ctx, a.client, secret, func() {
		secret.Type = corev1.SecretTypeServiceAccountToken
		secret.Annotations[corev1.ServiceAccountNameKey] = a.Name
	})
	if err != nil {
		return nil, err
	}
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, tokenTimeout, true, func(ctx context.Context) (bool, error) {
		err := a.client.Get(ctx, a.NamespacedName, secret)
		return len(secret.Data[corev1.ServiceAccountTokenKey]) > 0, err
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for Kubernetes to put a token in Secret %s: %w", a, err)
	}
	return secret, nil
}

// revoke removes the ServiceAccount last, because a second attempt recognises the cluster by it.
func (a account) revoke(ctx context.Context) error {
	if err := a.remove(ctx, a.client, &corev1.Secret{ObjectMeta: a.meta(a.Namespace)}); err != nil {
		return err
	}
	if err := a.unbind(ctx, nil); err != nil {
		return err
	}
	return a.remove(ctx, a.client, &corev1.ServiceAccount{ObjectMeta: a.meta(a.Namespace)})
}

// put creates or updates an object of the account's, and refuses one that is someone else's.
func (a account) put(ctx context.Context, c client.Client, object client.Object, set func()) error {
	_, err := controllerutil.CreateOrUpdate(ctx, c, object, func() error {
		if object.GetUID() != "" && object.GetAnnotations()[joined] != a.String() {
			kind, _ := c.GroupVersionKindFor(object) // it has just been read
			return fmt.Errorf("%s %s exists, and was not made by joining this member; delete it, or choose another name", kind.Kind, object.GetName())
		}
		object.SetLabels(merged(object.GetLabels(), map[string]string{joined: a.Name}))
		object.SetAnnotations(merged(object.GetAnnotations(), map[string]string{joined: a.String()}))
		set()
		return nil
	})
	return err
}

// remove deletes an object, if it is there and is the account's.
func (a account) remove(ctx context.Context, c client.Client, object client.Object) error {
	err := c.Get(ctx, client.ObjectKeyFromObject(object), object)
	if err == nil && object.GetAnnotations()[joined] == a.String() {
		err = c.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())})
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
