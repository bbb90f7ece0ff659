package externalsecrets

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterExternalSecret keeps an ExternalSecret in each of several namespaces.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=ces,categories=external-secrets
// +kubebuilder:printcolumn:name="Store",type=string,JSONPath=`.spec.externalSecretSpec.secretStoreRef.name`
// +kubebuilder:printcolumn:name="Refresh Interval",type=string,JSONPath=`.spec.refreshTime`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
type ClusterExternalSecret struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ClusterExternalSecretSpec `json:"spec,omitzero"`
	// +optional
	Status ClusterExternalSecretStatus `json:"status,omitzero"`
}

// ClusterExternalSecretList is a list of ClusterExternalSecrets.
//
// +kubebuilder:object:root=true
type ClusterExternalSecretList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterExternalSecret `json:"items"`
}

// ClusterExternalSecretSpec describes the ExternalSecrets, and chooses their namespaces.
// A namespace is chosen if Namespaces names it, or any selector matches it.
type ClusterExternalSecretSpec struct {
	ExternalSecretSpec ExternalSecretSpec `json:"externalSecretSpec"`
	// ExternalSecretName is this object's own name if it is empty.
	// +optional
	ExternalSecretName string `json:"externalSecretName,omitempty"`
	// +optional
	ExternalSecretMetadata Metadata `json:"externalSecretMetadata,omitzero"`

	// +optional
	Namespaces []string `json:"namespaces,omitempty"`
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// +optional
	NamespaceSelectors []metav1.LabelSelector `json:"namespaceSelectors,omitempty"`

	// RefreshTime has no effect, because Keyward watches the namespaces and the ExternalSecrets.
	// +optional
	RefreshTime Duration `json:"refreshTime,omitempty"`
}

// ClusterExternalSecretStatus says which namespaces have their ExternalSecret.
type ClusterExternalSecretStatus struct {
	// +optional
	ExternalSecretName string `json:"externalSecretName,omitempty"`

	FanOutStatus `json:",inline"`
}
