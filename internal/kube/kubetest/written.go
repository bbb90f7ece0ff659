package kubetest

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/kube"
)

// WrittenAt returns the digest of a Secret in which each key was last written, by a field manager of its own, at some time. That time is also its value.
func WrittenAt(t testing.TB, ref kube.Ref, times map[string]time.Time) *kube.Digest {
	t.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}, Data: map[string][]byte{}}
	for key, at := range times {
		secret.Data[key] = []byte(at.String())
		secret.ManagedFields = append(secret.ManagedFields, ManagedBy("writer-of-"+key, at, fmt.Sprintf(`{"f:data": {"f:%s": {}}}`, key)))
	}
	return kube.FromSecret(secret).Digest()
}

// ManagedBy returns an entry of managedFields. The server keeps none by itself.
func ManagedBy(manager string, at time.Time, fields string) metav1.ManagedFieldsEntry {
	entry := metav1.ManagedFieldsEntry{Manager: manager, Time: &metav1.Time{Time: at}, FieldsV1: &metav1.FieldsV1{}}
	_ = entry.FieldsV1.UnmarshalJSON([]byte(fields)) // It only keeps the bytes.
	return entry
}
