package v1alpha1

// VaultStore is a KV engine of Vault or OpenBao.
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

	// Version is the engine's, 1 or 2. The default is 2.
	// +kubebuilder:validation:Enum=1;2
	// +optional
	Version int32 `json:"version,omitempty"`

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

// VaultConnection is a server of Vault or OpenBao, and how to log in to it. VaultStore has the same fields.
type VaultConnection struct {
	// Address is the server's URL.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://`
	Address string `json:"address"`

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
// +kubebuilder:validation:XValidation:rule="[has(self.token), has(self.appRole), has(self.kubernetes), has(self.jwt), has(self.jwtFromSecret), has(self.userPassword), has(self.certificate)].exists_one(set, set)",message="set exactly one of token, appRole, kubernetes, jwt, jwtFromSecret, userPassword and certificate"
type VaultAuth struct {
	// Token is a key of a Secret. A store does not renew it.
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

	// JWTFromSecret logs in with a JWT that something else has issued.
	// +optional
	JWTFromSecret *VaultJWTFromSecret `json:"jwtFromSecret,omitempty"`

	// UserPassword logs in with the userpass or the LDAP method.
	// +optional
	UserPassword *VaultUserPassword `json:"userPassword,omitempty"`

	// Certificate logs in with a TLS client certificate.
	// +optional
	Certificate *VaultCertificate `json:"certificate,omitempty"`
}

// VaultJWTFromSecret exchanges the JWT in a Secret for a token of Vault's.
type VaultJWTFromSecret struct {
	// Mount is the auth method's path.
	// +kubebuilder:default=jwt
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Mount string `json:"mount,omitempty"`

	// Role is the one to log in as. Without it, the auth method's default role is used.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Role string `json:"role,omitempty"`

	// Token is a key of a Secret that holds the JWT.
	Token KeyRef `json:"token"`
}

// VaultUserPassword is a login by user name and password.
type VaultUserPassword struct {
	// Mount is the auth method's path, such as ldap.
	// +kubebuilder:default=userpass
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Mount string `json:"mount,omitempty"`

	// Username is the user's name, which is no secret.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Username string `json:"username"`

	// Password is a key of a Secret. White space around it is dropped.
	Password KeyRef `json:"password"`
}

// VaultCertificate is a login by TLS client certificate.
type VaultCertificate struct {
	// Mount is the auth method's path.
	// +kubebuilder:default=cert
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Mount string `json:"mount,omitempty"`

	// Role is the one to log in as. Without it, Vault takes any role that accepts the certificate.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Role string `json:"role,omitempty"`

	// Certificate is a key of a Secret that holds the certificate and its chain, in PEM.
	Certificate KeyRef `json:"certificate"`

	// PrivateKey is a key of a Secret that holds the certificate's key, in PEM.
	PrivateKey KeyRef `json:"privateKey"`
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

	// ServiceAccountName needs, except in a ClusterStore, the annotation keyward.dev/allow-tokens: "true".
	ServiceAccountName ObjectName `json:"serviceAccountName"`

	// Audience is the token's. It may not be the API server's own.
	// +kubebuilder:default=vault
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Audience string `json:"audience,omitempty"`
}
