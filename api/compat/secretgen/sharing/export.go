package sharing

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/compat/secretgen"
)

// SecretExport offers the Secret of the same name to other namespaces.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Description",type=string,JSONPath=`.status.friendlyDescription`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type SecretExport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SecretExportSpec `json:"spec"`

	// +optional
	Status SecretExportStatus `json:"status,omitzero"`
}

// SecretExportList is a list of SecretExports.
//
// +kubebuilder:object:root=true
type SecretExportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SecretExport `json:"items"`
}

// SecretExportSpec says which namespaces may take the Secret. The three add up.
type SecretExportSpec struct {
	// ToNamespace is a namespace's name, or * for all.
	// +optional
	ToNamespace string `json:"toNamespace,omitempty"`

	// ToNamespaces is a list of the same.
	// +optional
	ToNamespaces []string `json:"toNamespaces,omitempty"`

	// ToNamespacesSelector permits the namespaces for which every item holds.
	// +optional
	ToNamespacesSelector []Requirement `json:"dangerousToNamespacesSelector,omitempty"`
}

// Requirement is a test on one field of a Namespace.
type Requirement struct {
	// Key is a JSONPath into the Namespace, without braces or a leading dot.
	Key string `json:"key"`

	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`

	// +optional
	Values []string `json:"values,omitempty"`
}

// SecretExportStatus is what was last observed of a SecretExport.
type SecretExportStatus struct {
	secretgen.Status `json:",inline"`

	// +optional
	ObservedSecretResourceVersion string `json:"observedSecretResourceVersion,omitempty"`
}
