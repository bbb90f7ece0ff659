package externalsecrets

// VaultProvider is a KV engine of HashiCorp Vault.
// +kubebuilder:pruning:PreserveUnknownFields
type VaultProvider struct {
	Server string `json:"server"`
	// Path is the engine's mount. Without it, each key begins with its mount.
	// +optional
	Path string `json:"path,omitempty"`
	// +kubebuilder:validation:Enum=v1;v2
	// +kubebuilder:default=v2
	// +optional
	Version string `json:"version,omitempty"`
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// +optional
	Auth *VaultAuth `json:"auth,omitempty"`
	// +optional
	CABundle []byte `json:"caBundle,omitempty"`
	// +optional
	CAProvider *CAProvider `json:"caProvider,omitempty"`
	// TLS is a client certificate for every request.
	// +optional
	TLS VaultClientTLS `json:"tls,omitzero"`
	// +optional
	Headers map[string]string `json:"headers,omitempty"`
	// +optional
	ReadYourWrites bool `json:"readYourWrites,omitempty"`
	// ForwardInconsistent has a standby that lags pass requests to the active node.
	// +optional
	ForwardInconsistent bool `json:"forwardInconsistent,omitempty"`
	// +optional
	CheckAndSet *VaultCheckAndSet `json:"checkAndSet,omitempty"`
}

// VaultClientTLS names a client certificate and its key, by default under tls.crt and tls.key.
type VaultClientTLS struct {
	// +optional
	CertSecretRef *SecretKeyRef `json:"certSecretRef,omitempty"`
	// +optional
	KeySecretRef *SecretKeyRef `json:"keySecretRef,omitempty"`
}

// VaultCheckAndSet is for an engine that demands the current version with each write.
type VaultCheckAndSet struct {
	// +optional
	Required bool `json:"required,omitempty"`
}

// VaultAuth says how to log in to Vault. The first method that is set is used.
// +kubebuilder:pruning:PreserveUnknownFields
type VaultAuth struct {
	// Namespace is where to log in, if not in the provider's namespace.
	// +optional
	Namespace *string `json:"namespace,omitempty"`
	// +optional
	TokenSecretRef *SecretKeyRef `json:"tokenSecretRef,omitempty"`
	// +optional
	AppRole *VaultAppRole `json:"appRole,omitempty"`
	// +optional
	Kubernetes *VaultKubernetesAuth `json:"kubernetes,omitempty"`
	// +optional
	LDAP *VaultUserAuth `json:"ldap,omitempty"`
	// +optional
	UserPass *VaultUserAuth `json:"userPass,omitempty"`
	// +optional
	JWT *VaultJWTAuth `json:"jwt,omitempty"`
	// +optional
	Cert *VaultCertAuth `json:"cert,omitempty"`
	// +optional
	IAM *VaultIAMAuth `json:"iam,omitempty"`
	// +optional
	GCP *VaultGCPAuth `json:"gcp,omitempty"`

	// Unsupported names the login methods in the manifest that have no field here.
	Unsupported []string `json:"-"`
}

// UnmarshalJSON fills Unsupported too.
func (a *VaultAuth) UnmarshalJSON(text []byte) (err error) {
	type fields VaultAuth
	a.Unsupported, err = decodeKnown(text, (*fields)(a))
	return err
}

// VaultAppRole logs in with a role ID and a secret ID.
type VaultAppRole struct {
	// +kubebuilder:default=approle
	// +optional
	Path string `json:"path,omitempty"`
	// +optional
	RoleID string `json:"roleId,omitempty"`
	// +optional
	RoleRef   *SecretKeyRef `json:"roleRef,omitempty"`
	SecretRef SecretKeyRef  `json:"secretRef"`
}

// VaultKubernetesAuth logs in with a ServiceAccount's token. With neither reference, that is the controller's own.
type VaultKubernetesAuth struct {
	// +kubebuilder:default=kubernetes
	// +optional
	MountPath string `json:"mountPath,omitempty"`
	Role      string `json:"role"`
	// +optional
	ServiceAccountRef *ServiceAccountRef `json:"serviceAccountRef,omitempty"`
	// +optional
	SecretRef *SecretKeyRef `json:"secretRef,omitempty"`
}

// VaultUserAuth logs in with a name and a password.
type VaultUserAuth struct {
	// Path is the method's mount: ldap or userpass by default.
	// +optional
	Path     string `json:"path,omitempty"`
	Username string `json:"username"`
	// +optional
	SecretRef SecretKeyRef `json:"secretRef,omitzero"`
}

// VaultJWTAuth logs in with a JWT from a Secret, or with a ServiceAccount's token.
type VaultJWTAuth struct {
	// +kubebuilder:default=jwt
	// +optional
	Path string `json:"path,omitempty"`
	// +optional
	Role string `json:"role,omitempty"`
	// +optional
	SecretRef *SecretKeyRef `json:"secretRef,omitempty"`
	// +optional
	KubernetesServiceAccountToken *VaultAccountToken `json:"kubernetesServiceAccountToken,omitempty"`
}

// VaultAccountToken says which token to request.
type VaultAccountToken struct {
	ServiceAccountRef ServiceAccountRef `json:"serviceAccountRef"`
	// Audiences is vault by default. Those of the reference are added.
	// +optional
	Audiences *[]string `json:"audiences,omitempty"`
	// +optional
	ExpirationSeconds *int64 `json:"expirationSeconds,omitempty"`
}

// VaultCertAuth logs in with a client certificate.
type VaultCertAuth struct {
	// +kubebuilder:default=cert
	// +optional
	Path string `json:"path,omitempty"`
	// +optional
	VaultRole string `json:"vaultRole,omitempty"`
	// +optional
	ClientCert SecretKeyRef `json:"clientCert,omitzero"`
	// SecretRef names the private key.
	// +optional
	SecretRef SecretKeyRef `json:"secretRef,omitzero"`
}

// VaultIAMAuth logs in with an AWS identity. With neither secretRef nor jwt, that is the controller's own.
type VaultIAMAuth struct {
	// +optional
	Path string `json:"path,omitempty"`
	// +optional
	Region string `json:"region,omitempty"`
	// Role is an AWS role to assume first.
	// +optional
	Role      string `json:"role,omitempty"`
	VaultRole string `json:"vaultRole"`
	// +optional
	ExternalID string `json:"externalID,omitempty"`
	// +optional
	VaultAWSIAMServerID string `json:"vaultAwsIamServerID,omitempty"`
	// +optional
	SecretRef *AWSAccessKey `json:"secretRef,omitempty"`
	// +optional
	JWT *AWSJWTAuth `json:"jwt,omitempty"`
}

// VaultGCPAuth logs in with a Google service account. With no credential, that is the controller's own.
type VaultGCPAuth struct {
	// +kubebuilder:default=gcp
	// +optional
	Path string `json:"path,omitempty"`
	Role string `json:"role"`
	// +optional
	ProjectID string `json:"projectID,omitempty"`
	// +optional
	Location string `json:"location,omitempty"`
	// +optional
	SecretRef *GCPKey `json:"secretRef,omitempty"`
	// +optional
	WorkloadIdentity *GCPWorkloadIdentity `json:"workloadIdentity,omitempty"`
	// +optional
	ServiceAccountRef *ServiceAccountRef `json:"serviceAccountRef,omitempty"`
}
