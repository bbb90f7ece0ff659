package push

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/compat/externalsecrets"
)

// ClusterPushSecret keeps a PushSecret in each of several namespaces.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=external-secrets
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
type ClusterPushSecret struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ClusterSpec `json:"spec,omitzero"`
	// +optional
	Status ClusterStatus `json:"status,omitzero"`
}

// ClusterPushSecretList is a list of ClusterPushSecrets.
//
// +kubebuilder:object:root=true
type ClusterPushSecretList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterPushSecret `json:"items"`
}

// ClusterSpec describes the PushSecrets, and chooses their namespaces.
type ClusterSpec struct {
	PushSecretSpec Spec `json:"pushSecretSpec"`
	// PushSecretName is this object's own name if it is empty.
	// +optional
	PushSecretName string `json:"pushSecretName,omitempty"`
	// +optional
	PushSecretMetadata externalsecrets.Metadata `json:"pushSecretMetadata,omitzero"`
	// NamespaceSelectors chooses each namespace that any of them matches.
	// +optional
	NamespaceSelectors []metav1.LabelSelector `json:"namespaceSelectors,omitempty"`
	// RefreshTime has no effect, because Keyward watches the namespaces and the PushSecrets.
	// +optional
	RefreshTime externalsecrets.Duration `json:"refreshTime,omitempty"`
}

// ClusterStatus says which namespaces have their PushSecret.
type ClusterStatus struct {
	// +optional
	PushSecretName string `json:"pushSecretName,omitempty"`

	externalsecrets.FanOutStatus `json:",inline"`
}
