package v1alpha1

// VaultStore is a KV version 2 engine of Vault or OpenBao.
type VaultStore struct {
	// Address is the server's URL.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://`
	Address string `json:"address"`

	// Mount is the engine's path.
	// +kubebuilder:default=secret
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Mount string `json:"mount,omitempty"`

	// Namespace is a Vault namespace.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// CA, in PEM, replaces the system's authorities.
	// +kubebuilder:validation:MaxLength=262144
	// +optional
	CA string `json:"ca,omitempty"`

	Auth VaultAuth `json:"auth"`
}

// VaultAuth is how to log in to Vault.
//
// +kubebuilder:validation:XValidation:rule="[has(self.token), has(self.appRole), has(self.kubernetes), has(self.jwt)].exists_one(set, set)",message="set exactly one of token, appRole, kubernetes and jwt"
type VaultAuth struct {
	// Token is a key of a Secret. It is not renewed.
	// +optional
	Token *KeyRef `json:"token,omitempty"`

	// +optional
	AppRole *VaultAppRole `json:"appRole,omitempty"`

	// Kubernetes logs in with a ServiceAccount's token, at the mount kubernetes by default.
	// +optional
	Kubernetes *VaultLogin `json:"kubernetes,omitempty"`

	// JWT does the same, at the mount jwt by default.
	// +optional
	JWT *VaultLogin `json:"jwt,omitempty"`
}

// VaultAppRole is an AppRole login.
type VaultAppRole struct {
	// Mount is the auth method's path.
	// +kubebuilder:default=approle
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Mount string `json:"mount,omitempty"`

	// RoleID is the role's ID, which is no secret.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	RoleID string `json:"roleID"`

	SecretID KeyRef `json:"secretID"`
}

// VaultLogin exchanges a ServiceAccount's token for one of Vault's.
type VaultLogin struct {
	// Mount is the auth method's path.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Mount string `json:"mount,omitempty"`

	// Role is the one to log in as.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Role string `json:"role"`

	// ServiceAccountName needs, in a Store, the annotation keyward.dev/allow-tokens: "true".
	ServiceAccountName ObjectName `json:"serviceAccountName"`

	// Audience is the token's. It may not be the API server's own.
	// +kubebuilder:default=vault
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Audience string `json:"audience,omitempty"`
}
