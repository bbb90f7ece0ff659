package externalsecrets

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// SecretStore says how one namespace reaches a secret manager.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ss,categories=external-secrets
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Capabilities",type=string,JSONPath=`.status.capabilities`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
type SecretStore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec StoreSpec `json:"spec,omitzero"`
	// +optional
	Status StoreStatus `json:"status,omitzero"`
}

// SecretStoreList is a list of SecretStores.
//
// +kubebuilder:object:root=true
type SecretStoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SecretStore `json:"items"`
}

// ClusterSecretStore says how several namespaces reach a secret manager.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=css,categories=external-secrets
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Capabilities",type=string,JSONPath=`.status.capabilities`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
type ClusterSecretStore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec StoreSpec `json:"spec,omitzero"`
	// +optional
	Status StoreStatus `json:"status,omitzero"`
}

// ClusterSecretStoreList is a list of ClusterSecretStores.
//
// +kubebuilder:object:root=true
type ClusterSecretStoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterSecretStore `json:"items"`
}

// StoreSpec is the spec of both kinds of store.
type StoreSpec struct {
	Provider Provider `json:"provider"`
	// Controller, unless empty, leaves the store and its users to the controller of that class.
	// +optional
	Controller string `json:"controller,omitempty"`
	// Conditions limits a ClusterSecretStore to the namespaces that any of them matches. With none, all may use it.
	// +optional
	Conditions []StoreCondition `json:"conditions,omitempty"`
	// RefreshInterval is the time between checks of the store, in seconds or as a duration.
	// +optional
	RefreshInterval *intstr.IntOrString `json:"refreshInterval,omitempty"`
	// +optional
	RetrySettings *RetrySettings `json:"retrySettings,omitempty"`
}

// StoreCondition matches a namespace if any of its fields does.
type StoreCondition struct {
	// +optional
	Namespaces []string `json:"namespaces,omitempty"`
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// NamespaceRegexes are searched for in the name, so anchor them.
	// +optional
	NamespaceRegexes []string `json:"namespaceRegexes,omitempty"`
}

// RetrySettings says how a failed call is repeated.
type RetrySettings struct {
	// +optional
	MaxRetries *int32 `json:"maxRetries,omitempty"`
	// +optional
	RetryInterval Duration `json:"retryInterval,omitempty"`
}

// StoreStatus is the outcome of the last check.
type StoreStatus struct {
	// +optional
	Capabilities string `json:"capabilities,omitempty"`
	// +optional
	Conditions []Condition `json:"conditions,omitempty"`
}
