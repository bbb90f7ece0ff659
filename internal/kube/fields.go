package kube

import (
	"encoding/json"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"keyward.dev/keyward/internal/base/sensitive"
)

// Keys of the kinds that have fields in place of data.
const (
	PullSecretsKey = "imagePullSecrets"
	AutomountKey   = "automountServiceAccountToken"
	SubjectsKey    = "subjects"
	RoleRefKey     = "roleRef"
	RulesKey       = "rules"
)

// Freezes reports whether edit changes a field that is immutable in that kind, so that the object must be re-created.
func Freezes(kind Kind, edit Edit) bool {
	_, set := edit.Set[RoleRefKey]
	return kind == RoleBinding && (set || slices.Contains(edit.Remove, RoleRefKey))
}

var roleCodec = fieldCodec[rbacv1.Role, *rbacv1.Role]{
	kind: Role, gvr: rbacv1.SchemeGroupVersion.WithResource("roles"),
	fields: func(r *rbacv1.Role) (*metav1.ObjectMeta, map[string]any) {
		return &r.ObjectMeta, map[string]any{RulesKey: &r.Rules}
	},
}

var bindingCodec = fieldCodec[rbacv1.RoleBinding, *rbacv1.RoleBinding]{
	kind: RoleBinding, gvr: rbacv1.SchemeGroupVersion.WithResource("rolebindings"),
	fields: func(b *rbacv1.RoleBinding) (*metav1.ObjectMeta, map[string]any) {
		return &b.ObjectMeta, map[string]any{SubjectsKey: &b.Subjects, RoleRefKey: &b.RoleRef}
	},
}

var accountCodec = fieldCodec[corev1.ServiceAccount, *corev1.ServiceAccount]{
	kind: ServiceAccount, gvr: corev1.SchemeGroupVersion.WithResource("serviceaccounts"),
	fields: func(a *corev1.ServiceAccount) (*metav1.ObjectMeta, map[string]any) {
		return &a.ObjectMeta, map[string]any{PullSecretsKey: &a.ImagePullSecrets, AutomountKey: &a.AutomountServiceAccountToken}
	},
}

// fieldCodec serves a kind that has no data. The fields that are copied stand
// in for keys, each as JSON, so the engines need know no difference.
type fieldCodec[T any, P interface {
	*T
	runtime.Object
}] struct {
	kind Kind
	gvr  schema.GroupVersionResource
	// fields returns pointers to the object's metadata, and to its fields by their JSON names.
	fields func(P) (*metav1.ObjectMeta, map[string]any)
}

func (c fieldCodec[T, P]) resource() schema.GroupVersionResource { return c.gvr }

func (c fieldCodec[T, P]) decode(result rest.Result) (*Object, error) {
	typed := P(new(T))
	if err := result.Into(typed); err != nil {
		return nil, err
	}
	return c.convert(typed)
}

func (c fieldCodec[T, P]) convert(item runtime.Object) (*Object, error) {
	meta, fields := c.fields(item.(P))
	object := &Object{Meta: metaOf(c.kind, meta), Data: sensitive.Data{}, managers: meta.ManagedFields}
	for name, field := range fields {
		text, err := json.Marshal(field)
		if err != nil {
			return nil, err
		}
		if empty := string(text) == "null" || string(text) == "[]"; !empty {
			object.Data[name] = sensitive.New(text)
		}
	}
	return object, nil
}

func (c fieldCodec[T, P]) encode(o *Object) runtime.Object {
	typed := P(new(T))
	meta, fields := c.fields(typed)
	*meta = wireMeta(o)
	for name, field := range fields {
		// It came from decode. Were it malformed, Verify would find the field missing.
		_ = json.Unmarshal(o.Data[name].Reveal(), field)
	}
	return typed
}

func (fieldCodec[T, P]) patch(metadata metadataPatch, edit Edit) any {
	patch := map[string]any{"metadata": metadata}
	for _, name := range edit.Remove {
		patch[name] = nil
	}
	for name, text := range edit.Set {
		patch[name] = json.RawMessage(text.Reveal())
	}
	return patch
}
