package sharing

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/compat/secretgen"
)

// SecretImport takes a copy of the exported Secret of the same name.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Description",type=string,JSONPath=`.status.friendlyDescription`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type SecretImport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SecretImportSpec `json:"spec"`

	// +optional
	Status secretgen.Status `json:"status,omitzero"`
}

// SecretImportList is a list of SecretImports.
//
// +kubebuilder:object:root=true
type SecretImportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SecretImport `json:"items"`
}

// SecretImportSpec says where the Secret comes from.
type SecretImportSpec struct {
	// FromNamespace is the namespace of the SecretExport.
	// +optional
	FromNamespace string `json:"fromNamespace,omitempty"`
}
