package generator

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/compat/secretgen"
)

// RSAKey generates an RSA key pair into the Secret of the same name.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Description",type=string,JSONPath=`.status.friendlyDescription`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RSAKey struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec RSAKeySpec `json:"spec,omitzero"`

	// +optional
	Status secretgen.Status `json:"status,omitzero"`
}

// RSAKeyList is a list of RSAKeys.
//
// +kubebuilder:object:root=true
type RSAKeyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RSAKey `json:"items"`
}

// RSAKeySpec shapes the Secret. The key has no parameters.
type RSAKeySpec struct {
	// +optional
	SecretTemplate *SecretTemplate `json:"secretTemplate,omitempty"`
}

// GetStatus returns the status, for code that serves all the generators alike.
func (k *RSAKey) GetStatus() *secretgen.Status { return &k.Status }

// SSHKey generates an SSH key pair into the Secret of the same name.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Description",type=string,JSONPath=`.status.friendlyDescription`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type SSHKey struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec SSHKeySpec `json:"spec,omitzero"`

	// +optional
	Status secretgen.Status `json:"status,omitzero"`
}

// SSHKeyList is a list of SSHKeys.
//
// +kubebuilder:object:root=true
type SSHKeyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SSHKey `json:"items"`
}

// SSHKeySpec shapes the Secret. The key has no parameters.
type SSHKeySpec struct {
	// +optional
	SecretTemplate *SecretTemplate `json:"secretTemplate,omitempty"`
}

// GetStatus returns the status, for code that serves all the generators alike.
func (k *SSHKey) GetStatus() *secretgen.Status { return &k.Status }
