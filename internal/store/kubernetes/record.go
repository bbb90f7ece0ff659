package kubernetes

import (
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
)

// The annotations that hold our record. They are stored, so they must not change.
const (
	ownerAnnotation    = kube.Domain + "record-owner"
	versionsAnnotation = kube.Domain + "record-versions"
	formatAnnotation   = kube.Domain + "record-format"
)

// pushedMark is an annotation on each Secret that a Client with Settings has created, or has taken as a whole. It
// outlasts the record, so that a Secret which one publisher has left is free for the next, unlike an unrelated one.
var pushedMark = store.Tag{Name: kube.Domain + "pushed", Value: "true"}

func recordOf(secret *corev1.Secret) store.Record {
	return store.Record{Owner: secret.Annotations[ownerAnnotation], Versions: secret.Annotations[versionsAnnotation]}
}

func setRecord(secret *corev1.Secret, record store.Record) {
	secret.Annotations = store.Without(secret.Annotations, ownerAnnotation, versionsAnnotation)
	for name, text := range map[string]string{ownerAnnotation: record.Owner, versionsAnnotation: record.Versions} {
		if text != "" {
			secret.Annotations[name] = text
		}
	}
}

func withoutRecord(annotations map[string]string) map[string]string {
	return store.Without(annotations, ownerAnnotation, versionsAnnotation, formatAnnotation, pushedMark.Name)
}
