package externalsecrets

// Provider is the settings for exactly one secret manager.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
// +kubebuilder:pruning:PreserveUnknownFields
type Provider struct {
	// Unsupported names the providers in the manifest that have no field here.
	Unsupported []string `json:"-"`
}
