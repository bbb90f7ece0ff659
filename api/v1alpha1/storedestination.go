package v1alpha1

// StoreDestination publishes a delivery's source to a store.
//
// +kubebuilder:validation:XValidation:rule="!has(self.properties) || !(has(self.raw) || has(self.retention))",message="properties goes with neither raw nor retention"
// +kubebuilder:validation:XValidation:rule="has(self.key)",message="key is required"
type StoreDestination struct {
	StoreKey `json:",inline"`

	// Raw publishes the bytes of this one key, as the copies would name it. By
	// default all keys are published, as a JSON object.
	// +optional
	Raw Key `json:"raw,omitempty"`

	// Properties sets these properties of a JSON object, each to the key that it
	// names, and keeps the remote secret's other properties.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	Properties map[string]Key `json:"properties,omitempty"`

	// Adopt writes to a secret, or with properties to a property, that is there already and is not Keyward's.
	// +optional
	Adopt bool `json:"adopt,omitempty"`

	// Retention retires older versions that Keyward wrote. By default all stay.
	// +optional
	Retention *Retention `json:"retention,omitempty"`

	// CheckInterval is about how often the remote secret is checked for drift. The default is 30m.
	// +optional
	CheckInterval Duration `json:"checkInterval,omitempty"`

	// DeletionPolicy says whether the remote secret outlives this destination. The default is Retain.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// Retention says how many of our versions stay readable.
type Retention struct {
	// Versions counts the current one too.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Versions int32 `json:"versions"`

	// Destroy destroys the others for good, where they would be disabled.
	// +optional
	Destroy bool `json:"destroy,omitempty"`
}

// PublishedStatus is a remote secret that a delivery has written to, or is about to.
type PublishedStatus struct {
	StoreKey `json:",inline"`

	// Version is the remote version that last held the current value. It is empty before the first.
	Version string `json:"version"`

	// DeletionPolicy is remembered for when the destination leaves the spec.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}
