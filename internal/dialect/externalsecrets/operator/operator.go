// Package operator has what External Secrets Operator writes on objects, and expects to find there.
// Keyward writes the same, so that health checks keep working, and so that the operator can come back.
package operator

import (
	"crypto/sha3"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube/owned"
)

// Dialect is the name that --compat takes.
const Dialect = "externalsecrets"

// The dialect's kinds.
var (
	ExternalSecret        = owned.API{Dialect: Dialect, Kind: "ExternalSecret"}
	ClusterExternalSecret = owned.API{Dialect: Dialect, Kind: "ClusterExternalSecret"}
	SecretStore           = owned.API{Dialect: Dialect, Kind: api.SecretStoreKind}
	ClusterSecretStore    = owned.API{Dialect: Dialect, Kind: api.ClusterSecretStoreKind}
	PushSecret            = owned.API{Dialect: Dialect, Kind: "PushSecret"}
	ClusterPushSecret     = owned.API{Dialect: Dialect, Kind: "ClusterPushSecret"}
)

// InstanceOf describes an object of one of those kinds, under the version in which this cluster serves it.
func InstanceOf(h *dialect.Host, object client.Object) owned.Instance {
	gvk, _ := h.Client.GroupVersionKindFor(object) // The dialect has registered all of its kinds.
	return owned.API{Dialect: Dialect, Kind: gvk.Kind}.Instance(gvk.GroupVersion().String(), object)
}

// Hash is the digest that the operator uses in its marks. It has no key.
func Hash(text string) string { return fmt.Sprintf("%x", sha3.Sum224([]byte(text))) }

// SyncedVersion is what status.syncedResourceVersion says once an object has been served as it is now.
func SyncedVersion(object metav1.Object) string {
	return fmt.Sprintf("%d-%s", object.GetGeneration(), Hash(MetadataText(object)))
}

// MetadataText is what the hash in SyncedVersion is of.
func MetadataText(object metav1.Object) string {
	return fmt.Sprintf("{annotations:%v labels:%v}", object.GetAnnotations(), object.GetLabels())
}

// ReadyIn returns the Ready condition, or a zero one.
func ReadyIn(conditions []api.Condition) api.Condition {
	for _, condition := range conditions {
		if condition.Type == api.Ready {
			return condition
		}
	}
	return api.Condition{}
}

// WithReady returns the conditions that an object is to have. Their time moves only when the status does.
func WithReady(present []api.Condition, isReady bool, reason, message string, now time.Time) []api.Condition {
	ready := api.Condition{Type: api.Ready, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(now).Rfc3339Copy()}
	if isReady {
		ready.Status = corev1.ConditionTrue
	}
	if before := ReadyIn(present); before.Status == ready.Status {
		ready.LastTransitionTime = before.LastTransitionTime
	}
	return []api.Condition{ready}
}
