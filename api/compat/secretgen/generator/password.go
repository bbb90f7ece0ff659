package generator

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/compat/secretgen"
)

// Password generates a password into the Secret of the same name.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Description",type=string,JSONPath=`.status.friendlyDescription`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Password struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec PasswordSpec `json:"spec,omitzero"`

	// +optional
	Status secretgen.Status `json:"status,omitzero"`
}

// PasswordList is a list of Passwords.
//
// +kubebuilder:object:root=true
type PasswordList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Password `json:"items"`
}

// PasswordSpec describes a password.
type PasswordSpec struct {
	// Length is the number of characters, unless the counts add up to more.
	// +kubebuilder:default=40
	// +optional
	Length int `json:"length,omitempty"`

	// Digits is the least number of digits.
	// +kubebuilder:default=0
	// +optional
	Digits int `json:"digits,omitempty"`

	// UppercaseLetters is the least number of upper-case letters.
	// +kubebuilder:default=0
	// +optional
	UppercaseLetters int `json:"uppercaseLetters,omitempty"`

	// LowercaseLetters is the least number of lower-case letters.
	// +kubebuilder:default=0
	// +optional
	LowercaseLetters int `json:"lowercaseLetters,omitempty"`

	// Symbols is the exact number of symbols.
	// +kubebuilder:default=0
	// +optional
	Symbols int `json:"symbols,omitempty"`

	// SymbolCharSet is what symbols are drawn from.
	// +kubebuilder:default="!@#$%&*;.:"
	// +optional
	SymbolCharSet *string `json:"symbolCharSet,omitempty"`

	// +optional
	SecretTemplate *SecretTemplate `json:"secretTemplate,omitempty"`
}

// GetStatus returns the status, for code that serves all the generators alike.
func (p *Password) GetStatus() *secretgen.Status { return &p.Status }
