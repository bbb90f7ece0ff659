// Package cluster holds Karmada's cluster.karmada.io/v1alpha1 Cluster, which
// Karmada itself serves from an API server of its own.
//
// +kubebuilder:object:generate=true
// +groupName=cluster.karmada.io
// +versionName=v1alpha1
package cluster

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "cluster.karmada.io", Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Cluster{}, &ClusterList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// Cluster is a member. Whoever may write one can send any Secret's token to any server.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 48 && !self.metadata.name.contains('.')",message="the name must be at most 48 characters, with no dot"
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.syncMode`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec Spec `json:"spec"`
	// +optional
	Status Status `json:"status,omitzero"`
}

// ClusterList is a list of Clusters.
//
// +kubebuilder:object:root=true
type ClusterList struct { //nolint:revive // the scheme takes the kind from this name
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Cluster `json:"items"`
}

// Spec says how to reach a member, and what placement goes by.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.zone) && has(self.zones))",message="set zone or zones, not both"
type Spec struct {
	// SyncMode must be Push for the member to be served.
	// +kubebuilder:validation:Enum=Push;Pull
	SyncMode string `json:"syncMode"`

	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^([a-z]+://[^\s@?#/]+(/[^\s?#]*)?)?$`
	// +optional
	APIEndpoint string `json:"apiEndpoint,omitempty"`

	// SecretRef has the keys token and caBundle.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`

	// +optional
	InsecureSkipTLSVerification bool `json:"insecureSkipTLSVerification,omitempty"`

	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^((https?|socks5)://\S+)?$`
	// +optional
	ProxyURL string `json:"proxyURL,omitempty"`
	// +optional
	ProxyHeader map[string]string `json:"proxyHeader,omitempty"`

	// +optional
	Provider string `json:"provider,omitempty"`
	// +optional
	Region string `json:"region,omitempty"`
	// +optional
	Zone string `json:"zone,omitempty"`
	// +optional
	Zones []string `json:"zones,omitempty"`
	// +optional
	Taints []corev1.Taint `json:"taints,omitempty"`

	// ID is not used.
	// +optional
	ID string `json:"id,omitempty"`
	// ImpersonatorSecretRef is not used, and that Secret is never propagated.
	// +optional
	ImpersonatorSecretRef *SecretRef `json:"impersonatorSecretRef,omitempty"`
	// ResourceModels is not used.
	// +optional
	ResourceModels []runtime.RawExtension `json:"resourceModels,omitempty"`
}

// SecretRef names a Secret.
type SecretRef struct {
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// Status is what was last observed. It accepts the other fields of an exported Cluster.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Status struct {
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
