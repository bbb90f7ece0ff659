package v1alpha1

// VaultLease describes a dynamic secret of Vault or OpenBao. Its lease and the token that made it
// are renewed for as long as Vault allows, and it is replaced before either ends.
type VaultLease struct {
	VaultConnection `json:",inline"`

	// Path is where to ask for a credential, such as database/creds/app.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Path string `json:"path"`

	// Parameters are sent with a POST. Without them, the path is read with a GET.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	Parameters map[string]VaultParameter `json:"parameters,omitempty"`

	// RefreshInterval is how often Keyward asks whether the lease has been revoked. The default is 5m.
	// +optional
	RefreshInterval Duration `json:"refreshInterval,omitempty"`
}

// VaultParameter is one parameter of a request to Vault.
// +kubebuilder:validation:MaxLength=4096
type VaultParameter string
