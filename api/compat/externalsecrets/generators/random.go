package generators

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Password makes random passwords.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:path=passwords,categories=external-secrets;external-secrets-generators
type Password struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec PasswordSpec `json:"spec,omitzero"`
}

// PasswordList is a list of Passwords.
//
// +kubebuilder:object:root=true
type PasswordList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Password `json:"items"`
}

// PasswordSpec says what a password is made of. What is neither a digit nor a symbol is a letter.
type PasswordSpec struct {
	// +kubebuilder:default=24
	// +optional
	Length int `json:"length,omitempty"`
	// Digits is their exact number. The default is a quarter of the length.
	// +optional
	Digits *int `json:"digits,omitempty"`
	// Symbols is their exact number. The default is a quarter of the length.
	// +optional
	Symbols *int `json:"symbols,omitempty"`
	// +optional
	SymbolCharacters string `json:"symbolCharacters,omitempty"`
	// +kubebuilder:default=false
	// +optional
	NoUpper bool `json:"noUpper,omitempty"`
	// AllowRepeat lets a character be there more than once.
	// +kubebuilder:default=false
	// +optional
	AllowRepeat bool `json:"allowRepeat,omitempty"`
	// +kubebuilder:validation:Enum=base64;base64url;base32;hex;raw
	// +kubebuilder:default=raw
	// +optional
	Encoding string `json:"encoding,omitempty"`
	// SecretKeys names the keys, each of which gets a password of its own. The default is one key, password.
	// +optional
	SecretKeys []string `json:"secretKeys,omitempty"`
}

// UUID makes a random UUID.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:path=uuids,categories=external-secrets;external-secrets-generators
type UUID struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec UUIDSpec `json:"spec,omitzero"`
}

// UUIDList is a list of UUIDs.
//
// +kubebuilder:object:root=true
type UUIDList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []UUID `json:"items"`
}

// UUIDSpec has no settings.
type UUIDSpec struct{}

// SSHKey makes a pair of SSH keys.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:path=sshkeys,categories=external-secrets;external-secrets-generators
type SSHKey struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec SSHKeySpec `json:"spec,omitzero"`
}

// SSHKeyList is a list of SSHKeys.
//
// +kubebuilder:object:root=true
type SSHKeyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SSHKey `json:"items"`
}

// SSHKeySpec says which kind of key to make.
type SSHKeySpec struct {
	// +kubebuilder:validation:Enum=rsa;ecdsa;ed25519
	// +kubebuilder:default=rsa
	// +optional
	KeyType string `json:"keyType,omitempty"`
	// KeySize is in bits. The default is 2048 for RSA, and 256 for ECDSA.
	// +kubebuilder:validation:Minimum=256
	// +kubebuilder:validation:Maximum=8192
	// +optional
	KeySize int `json:"keySize,omitempty"`
	// +optional
	Comment string `json:"comment,omitempty"`
}
