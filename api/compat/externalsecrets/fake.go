package externalsecrets

// FakeProvider has its secrets in the spec, for trying things out.
// +kubebuilder:pruning:PreserveUnknownFields
type FakeProvider struct {
	Data []FakeSecret `json:"data"`
	// ValidationResult is what a check of the store finds: 0 for valid, 1 for unknown, and 2 for invalid.
	// +optional
	ValidationResult int `json:"validationResult,omitempty"`
}

// FakeSecret is one version of a secret.
type FakeSecret struct {
	Key string `json:"key"`
	// +optional
	Value string `json:"value,omitempty"`
	// +optional
	Version string `json:"version,omitempty"`
	// ValueMap is what dataFrom.extract gives in place of the members of value. Only v1beta1 had it.
	// +optional
	ValueMap map[string]string `json:"valueMap,omitempty"`
}
