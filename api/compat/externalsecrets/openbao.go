package externalsecrets

// OpenBaoProvider is a KV engine of OpenBao.
// +kubebuilder:pruning:PreserveUnknownFields
type OpenBaoProvider struct {
	Server string `json:"server"`
	// Path is the engine's mount.
	// +optional
	Path string `json:"path,omitempty"`
	// +kubebuilder:validation:Enum=v1;v2
	// +kubebuilder:default=v2
	// +optional
	Version string `json:"version,omitempty"`
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// +optional
	Auth *OpenBaoAuth `json:"auth,omitempty"`
	// +optional
	CABundle []byte `json:"caBundle,omitempty"`
	// +optional
	CAProvider *CAProvider `json:"caProvider,omitempty"`
	// +optional
	Headers map[string]string `json:"headers,omitempty"`
}

// OpenBaoAuth says how to log in to OpenBao.
// +kubebuilder:pruning:PreserveUnknownFields
type OpenBaoAuth struct {
	// Namespace is where to log in, if not in the provider's namespace.
	// +optional
	Namespace *string `json:"namespace,omitempty"`
	// +optional
	TokenSecretRef *SecretKeyRef `json:"tokenSecretRef,omitempty"`
	// +optional
	AppRole *VaultAppRole `json:"appRole,omitempty"`
	// +optional
	Kubernetes *OpenBaoKubernetesAuth `json:"kubernetes,omitempty"`
	// +optional
	UserPass *VaultUserAuth `json:"userPass,omitempty"`
	// JWT requests tokens for the audience openbao by default.
	// +optional
	JWT *VaultJWTAuth `json:"jwt,omitempty"`

	// Unsupported names the login methods in the manifest that have no field here.
	Unsupported []string `json:"-"`
}

// UnmarshalJSON fills Unsupported too.
func (a *OpenBaoAuth) UnmarshalJSON(text []byte) (err error) {
	type fields OpenBaoAuth
	a.Unsupported, err = decodeKnown(text, (*fields)(a))
	return err
}

// OpenBaoKubernetesAuth logs in with a ServiceAccount's token. It needs one of the two references.
type OpenBaoKubernetesAuth struct {
	// +kubebuilder:default=kubernetes
	// +optional
	Path string `json:"path,omitempty"`
	Role string `json:"role"`
	// +optional
	ServiceAccountRef *ServiceAccountRef `json:"serviceAccountRef,omitempty"`
	// +optional
	SecretRef *SecretKeyRef `json:"secretRef,omitempty"`
}
