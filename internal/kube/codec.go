package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/base/sensitive"
)

// codec converts between one kind's wire form and Object.
type codec interface {
	resource() schema.GroupVersionResource
	decode(result rest.Result) (*Object, error)
	// convert describes an item of a list of the kind.
	convert(item runtime.Object) (*Object, error)
	encode(object *Object) runtime.Object
	// patch returns the JSON merge patch for edit, around its metadata.
	patch(metadata metadataPatch, edit Edit) any
}

var codecs = map[Kind]codec{Secret: secretCodec{}, ConfigMap: configMapCodec{}, ServiceAccount: accountCodec, Role: roleCodec, RoleBinding: bindingCodec}

// send performs a request whose answer is the object that ref names.
func send(ctx context.Context, ref Ref, request *rest.Request) (*Object, error) {
	object, err := codecs[ref.Kind].decode(request.Do(ctx))
	if err != nil {
		return nil, err
	}
	object.Member = ref.Member
	return object, nil
}

func wireMeta(o *Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: o.Namespace, Name: o.Name,
		Labels: o.Labels, Annotations: o.Annotations, OwnerReferences: o.Owners, Finalizers: o.Finalizers,
	}
}

func wireImmutable(o *Object) *bool {
	if !o.Immutable {
		return nil
	}
	return new(true)
}

type secretCodec struct{}

func (secretCodec) resource() schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource("secrets")
}

func (secretCodec) decode(result rest.Result) (*Object, error) {
	var secret corev1.Secret
	if err := result.Into(&secret); err != nil {
		return nil, err
	}
	return FromSecret(&secret), nil
}

func (secretCodec) convert(item runtime.Object) (*Object, error) {
	return FromSecret(item.(*corev1.Secret)), nil
}

// FromSecret returns a Secret as the engines see it.
func FromSecret(secret *corev1.Secret) *Object {
	return &Object{
		Meta:       metaOf(Secret, &secret.ObjectMeta),
		Type:       secret.Type,
		Finalizers: secret.Finalizers,
		managers:   secret.ManagedFields,
		Immutable:  ptr.Deref(secret.Immutable, false),
		Data:       sensitive.FromBytes(secret.Data),
	}
}

func (secretCodec) encode(o *Object) runtime.Object {
	return &corev1.Secret{ObjectMeta: wireMeta(o), Type: o.Type, Immutable: wireImmutable(o), Data: o.Data.Reveal()}
}

func (secretCodec) patch(metadata metadataPatch, edit Edit) any {
	data := edit.Set.Reveal()
	for _, key := range edit.Remove {
		data[key] = nil
	}
	return struct {
		Metadata  metadataPatch     `json:"metadata"`
		Data      map[string][]byte `json:"data,omitempty"`
		Immutable *bool             `json:"immutable,omitempty"`
	}{metadata, data, edit.Immutable}
}

type configMapCodec struct{}

func (configMapCodec) resource() schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource("configmaps")
}

func (c configMapCodec) decode(result rest.Result) (*Object, error) {
	var configMap corev1.ConfigMap
	if err := result.Into(&configMap); err != nil {
		return nil, err
	}
	return c.convert(&configMap)
}

func (configMapCodec) convert(item runtime.Object) (*Object, error) {
	configMap := item.(*corev1.ConfigMap)
	object := &Object{
		Meta:      metaOf(ConfigMap, &configMap.ObjectMeta),
		Immutable: ptr.Deref(configMap.Immutable, false),
		Data:      sensitive.FromBytes(configMap.BinaryData),
		managers:  configMap.ManagedFields,
	}
	if len(configMap.BinaryData) > 0 {
		object.Binary = sets.KeySet(configMap.BinaryData)
	}
	for key, text := range configMap.Data {
		object.Data[key] = sensitive.FromString(text)
	}
	return object, nil
}

func (configMapCodec) encode(o *Object) runtime.Object {
	configMap := &corev1.ConfigMap{
		ObjectMeta: wireMeta(o), Immutable: wireImmutable(o),
		Data: map[string]string{}, BinaryData: map[string][]byte{},
	}
	for key, value := range o.Data {
		if o.Binary.Has(key) {
			configMap.BinaryData[key] = value.Reveal()
		} else {
			configMap.Data[key] = string(value.Reveal())
		}
	}
	return configMap
}

func (configMapCodec) patch(metadata metadataPatch, edit Edit) any {
	text, binary := map[string]*string{}, map[string][]byte{}
	for _, key := range edit.Remove {
		text[key], binary[key] = nil, nil
	}
	// A key may not be in both maps, so setting it in one clears it in the other.
	for key, value := range edit.Set {
		if edit.Binary.Has(key) {
			text[key], binary[key] = nil, value.Reveal()
		} else {
			text[key], binary[key] = new(string(value.Reveal())), nil
		}
	}
	return struct {
		Metadata   metadataPatch      `json:"metadata"`
		Data       map[string]*string `json:"data,omitempty"`
		BinaryData map[string][]byte  `json:"binaryData,omitempty"`
	}{metadata, text, binary}
}
