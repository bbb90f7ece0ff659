package externalsecrets

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Duration is a length of time as Go writes it, such as 90s or 1h30m.
// +kubebuilder:validation:MaxLength=64
type Duration string

// Ready is the type of the one condition that each kind has.
const Ready = "Ready"

// Condition is one fact about an object's state.
type Condition struct {
	Type   string                 `json:"type"`
	Status corev1.ConditionStatus `json:"status"`
	// +optional
	Reason string `json:"reason,omitempty"`
	// +optional
	Message string `json:"message,omitempty"`
	// +optional
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
}

// SecretKeyRef names one key of a Secret.
type SecretKeyRef struct {
	// +optional
	Name string `json:"name,omitempty"`
	// +optional
	Key string `json:"key,omitempty"`
	// Namespace can be another one only in a ClusterSecretStore. There, none means that of the store's user.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// ServiceAccountRef names a ServiceAccount whose token logs in.
type ServiceAccountRef struct {
	Name string `json:"name"`
	// Namespace can be another one only in a ClusterSecretStore. There, none means that of the store's user.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// +optional
	Audiences []string `json:"audiences,omitempty"`
}

// CAProvider names the key of a Secret or ConfigMap that holds CA certificates.
type CAProvider struct {
	// +kubebuilder:validation:Enum=Secret;ConfigMap
	Type string `json:"type"`
	Name string `json:"name"`
	// +optional
	Key string `json:"key,omitempty"`
	// Namespace is for a ClusterSecretStore, which needs it.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// The kinds of store.
const (
	SecretStoreKind        = "SecretStore"
	ClusterSecretStoreKind = "ClusterSecretStore"
)

// StoreRef names a store.
type StoreRef struct {
	// +optional
	Name string `json:"name,omitempty"`
	// Kind is SecretStore if it is empty.
	// +kubebuilder:validation:Enum=SecretStore;ClusterSecretStore
	// +optional
	Kind string `json:"kind,omitempty"`
}

// GeneratorRef names a generator.
type GeneratorRef struct {
	// +kubebuilder:default="generators.external-secrets.io/v1alpha1"
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// Metadata is labels and annotations for another object.
type Metadata struct {
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// FanOutStatus is what a ClusterExternalSecret and a ClusterPushSecret both report.
type FanOutStatus struct {
	// ProvisionedNamespaces lists, in order, the namespaces that have their object.
	// +optional
	ProvisionedNamespaces []string `json:"provisionedNamespaces,omitempty"`
	// FailedNamespaces lists, in order, those where it could not be written.
	// +optional
	FailedNamespaces []NamespaceFailure `json:"failedNamespaces,omitempty"`
	// +optional
	Conditions []Condition `json:"conditions,omitempty"`
}

// NamespaceFailure says why a namespace does not have its object.
type NamespaceFailure struct {
	Namespace string `json:"namespace"`
	// +optional
	Reason string `json:"reason,omitempty"`
}
