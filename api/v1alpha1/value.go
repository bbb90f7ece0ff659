package v1alpha1

// Value is one named value of a ManagedSecret.
//
// +kubebuilder:validation:XValidation:rule="[has(self.password), has(self.secretKeyRef), has(self.configMapKeyRef)].exists_one(set, set)",message="set exactly one of password, secretKeyRef and configMapKeyRef"
type Value struct {
	// Password generates a random password.
	// +optional
	Password *Password `json:"password,omitempty"`

	// SecretKeyRef follows a key of a Secret in this namespace.
	// +optional
	SecretKeyRef *KeyRef `json:"secretKeyRef,omitempty"`

	// ConfigMapKeyRef follows a key of a ConfigMap in this namespace.
	// +optional
	ConfigMapKeyRef *KeyRef `json:"configMapKeyRef,omitempty"`
}

// Password describes a random password of letters and digits.
type Password struct {
	// Length is the number of characters.
	// +kubebuilder:default=32
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4096
	// +optional
	Length int32 `json:"length,omitempty"`
}

// KeyRef names one key of an object in the same namespace.
type KeyRef struct {
	Name ObjectName `json:"name"`
	Key  Key        `json:"key"`
}
