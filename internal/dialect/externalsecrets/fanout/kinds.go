// Package fanout serves ClusterExternalSecrets and ClusterPushSecrets. Each is a parent, which keeps a
// child, an ExternalSecret or a PushSecret, in every namespace that it chooses. The engines see only the children.
//
// A parent needs no finalizer, because the garbage collector deletes its children.
package fanout

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/kube/owned"
)

// kinds is one kind of parent, with the kind of its children.
type kinds interface {
	apis() (parent, child owned.API)
	newParent() client.Object
	newChild() client.Object
	specOf(parent client.Object) spec
	conditionsOf(child client.Object) []api.Condition
	writeStatus(ctx context.Context, h *dialect.Host, parent owned.Instance, childName string, status api.FanOutStatus) error
}

// spec is what both kinds of parent ask for.
type spec struct {
	childName     string
	childMetadata api.Metadata
	setChildSpec  func(child client.Object)

	namespaces []string
	selectors  []metav1.LabelSelector
}

type externalSecrets struct{}

func (externalSecrets) apis() (parent, child owned.API) {
	return operator.ClusterExternalSecret, operator.ExternalSecret
}

func (externalSecrets) newParent() client.Object { return &api.ClusterExternalSecret{} }

func (externalSecrets) newChild() client.Object { return &api.ExternalSecret{} }

func (externalSecrets) specOf(parent client.Object) spec {
	asked := parent.(*api.ClusterExternalSecret).Spec
	s := spec{
		childName:     cmp.Or(asked.ExternalSecretName, parent.GetName()),
		childMetadata: asked.ExternalSecretMetadata,
		setChildSpec:  func(child client.Object) { child.(*api.ExternalSecret).Spec = *asked.ExternalSecretSpec.DeepCopy() },
		namespaces:    asked.Namespaces,
		selectors:     asked.NamespaceSelectors,
	}
	if asked.NamespaceSelector != nil {
		s.selectors = append([]metav1.LabelSelector{*asked.NamespaceSelector}, s.selectors...)
	}
	return s
}

func (externalSecrets) conditionsOf(child client.Object) []api.Condition {
	return child.(*api.ExternalSecret).Status.Conditions
}

func (externalSecrets) writeStatus(ctx context.Context, h *dialect.Host, parent owned.Instance, childName string, status api.FanOutStatus) error {
	_, err := dialect.UpdateStatus(ctx, h, parent, func(object *api.ClusterExternalSecret) {
		object.Status = api.ClusterExternalSecretStatus{ExternalSecretName: childName, FanOutStatus: status}
	})
	return err
}

type pushSecrets struct{}

func (pushSecrets) apis() (parent, child owned.API) {
	return operator.ClusterPushSecret, operator.PushSecret
}

func (pushSecrets) newParent() client.Object { return &push.ClusterPushSecret{} }

func (pushSecrets) newChild() client.Object { return &push.PushSecret{} }

func (pushSecrets) specOf(parent client.Object) spec {
	asked := parent.(*push.ClusterPushSecret).Spec
	return spec{
		childName:     cmp.Or(asked.PushSecretName, parent.GetName()),
		childMetadata: asked.PushSecretMetadata,
		setChildSpec:  func(child client.Object) { child.(*push.PushSecret).Spec = *asked.PushSecretSpec.DeepCopy() },
		selectors:     asked.NamespaceSelectors,
	}
}

func (pushSecrets) conditionsOf(child client.Object) []api.Condition {
	return child.(*push.PushSecret).Status.Conditions
}

func (pushSecrets) writeStatus(ctx context.Context, h *dialect.Host, parent owned.Instance, childName string, status api.FanOutStatus) error {
	_, err := dialect.UpdateStatus(ctx, h, parent, func(object *push.ClusterPushSecret) {
		object.Status = push.ClusterStatus{PushSecretName: childName, FanOutStatus: status}
	})
	return err
}
