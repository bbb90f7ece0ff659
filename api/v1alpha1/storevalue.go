package v1alpha1

// StoreValue follows a secret in a store.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.property) && has(self.allProperties) && self.allProperties)",message="set property or allProperties, not both"
type StoreValue struct {
	StoreKey `json:",inline"`

	// Property takes one property of a JSON object. By default the value is the whole secret.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Property string `json:"property,omitempty"`

	// AllProperties takes each property of a JSON object as a part of the value,
	// and by default as a key of the Secret.
	// +optional
	AllProperties bool `json:"allProperties,omitempty"`

	// Version pins a version. By default the current one is followed.
	// +kubebuilder:validation:Pattern=`^[-_a-zA-Z0-9]{1,64}$`
	// +optional
	Version string `json:"version,omitempty"`

	// RefreshInterval is how often it is read. The default is 5m.
	// +optional
	RefreshInterval Duration `json:"refreshInterval,omitempty"`
}

// Home is where a generated value is agreed on with other clusters.
type Home struct {
	StoreKey `json:",inline"`

	// RefreshInterval is how often it is read. The default is 5m.
	// +optional
	RefreshInterval Duration `json:"refreshInterval,omitempty"`
}
