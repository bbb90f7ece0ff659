package generator

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/compat/secretgen"
)

// Certificate generates an X.509 certificate into the Secret of the same name.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Description",type=string,JSONPath=`.status.friendlyDescription`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Certificate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec CertificateSpec `json:"spec,omitzero"`

	// +optional
	Status secretgen.Status `json:"status,omitzero"`
}

// CertificateList is a list of Certificates.
//
// +kubebuilder:object:root=true
type CertificateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Certificate `json:"items"`
}

// CertificateSpec describes a certificate.
type CertificateSpec struct {
	// IsCA makes a CA, which signs itself unless CARef is set.
	// +optional
	IsCA bool `json:"isCA,omitempty"`

	// CARef names the Secret of the signing CA.
	// +optional
	CARef *corev1.LocalObjectReference `json:"caRef,omitempty"`

	// +optional
	CommonName string `json:"commonName,omitempty"`

	// Organization is secretgen by default.
	// +optional
	Organization string `json:"organization,omitempty"`

	// AlternativeNames are IP addresses or DNS names. A CA has none.
	// +optional
	AlternativeNames []string `json:"alternativeNames,omitempty"`

	// ExtendedKeyUsage lists server_auth, the default, and client_auth.
	// +optional
	ExtendedKeyUsage []string `json:"extendedKeyUsage,omitempty"`

	// Duration is in days, and is 365 by default.
	// +optional
	Duration int64 `json:"duration,omitempty"`

	// +optional
	SecretTemplate *SecretTemplate `json:"secretTemplate,omitempty"`
}

// GetStatus returns the status, for code that serves all the generators alike.
func (c *Certificate) GetStatus() *secretgen.Status { return &c.Status }
