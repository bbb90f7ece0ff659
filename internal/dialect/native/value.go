package native

import (
	"errors"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/value"
)

func valueOf(namespace, name string, spec v1alpha1.Value) (v produce.Value, err error) {
	v.Name = name
	switch {
	case spec.Password != nil:
		v.Generator, err = value.NewPassword(value.Draw{Name: "length", Count: int(spec.Password.Length), From: value.Alphanumeric})
	case spec.SecretKeyRef != nil:
		v.Input = inputOf(kube.Secret, namespace, spec.SecretKeyRef)
	case spec.ConfigMapKeyRef != nil:
		v.Input = inputOf(kube.ConfigMap, namespace, spec.ConfigMapKeyRef)
	default:
		err = errors.New("it has no source that this release knows")
	}
	return v, err
}

func inputOf(kind kube.Kind, namespace string, ref *v1alpha1.KeyRef) *produce.Input {
	return &produce.Input{Ref: kube.Ref{Kind: kind, Namespace: namespace, Name: string(ref.Name)}, Key: string(ref.Key)}
}
