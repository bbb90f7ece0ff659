package v1alpha1

// AzureStore is a vault of Azure Key Vault.
type AzureStore struct {
	// VaultURL is https://NAME.vault.azure.net, or the same under vault.azure.cn or vault.usgovcloudapi.net.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	VaultURL string `json:"vaultURL"`

	Auth AzureAuth `json:"auth"`
}

// AzureAuth is how to prove an identity to Microsoft Entra ID. The cloud is that of the service which is called.
//
// +kubebuilder:validation:XValidation:rule="[has(self.workloadIdentity), has(self.clientSecret), has(self.clientCertificate), has(self.ambient)].exists_one(set, set)",message="set exactly one of workloadIdentity, clientSecret, clientCertificate and ambient"
// +kubebuilder:validation:XValidation:rule="has(self.ambient) || has(self.tenantID) && has(self.clientID)",message="set tenantID and clientID; only ambient can do without them"
type AzureAuth struct {
	// TenantID is the directory's ID, or one of its domain names. With ambient, the default is the controller's.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	TenantID string `json:"tenantID,omitempty"`

	// ClientID is that of an application or a managed identity. With ambient, the default is the controller's.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=36
	// +optional
	ClientID string `json:"clientID,omitempty"`

	// +optional
	WorkloadIdentity *AzureWorkloadIdentity `json:"workloadIdentity,omitempty"`

	// ClientSecret is a key of a Secret that holds the value of one of the application's secrets.
	// +optional
	ClientSecret *KeyRef `json:"clientSecret,omitempty"`

	// +optional
	ClientCertificate *AzureClientCertificate `json:"clientCertificate,omitempty"`

	// +optional
	Ambient *Ambient `json:"ambient,omitempty"`
}

// AzureWorkloadIdentity exchanges a ServiceAccount's token by a federated credential.
type AzureWorkloadIdentity struct {
	// ServiceAccountName needs, except in a ClusterStore, the annotation keyward.dev/allow-tokens: "true".
	ServiceAccountName ObjectName `json:"serviceAccountName"`

	// Audience is the token's, as the federated credential names it.
	// The default is api://AzureADTokenExchange. It may not be the API server's own.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Audience string `json:"audience,omitempty"`
}

// AzureClientCertificate names the keys of Secrets that hold one of the application's certificates.
type AzureClientCertificate struct {
	// Certificate is in PEM.
	Certificate KeyRef `json:"certificate"`

	// PrivateKey is an RSA key in PEM, not encrypted. By default it is looked for beside the certificate.
	// +optional
	PrivateKey *KeyRef `json:"privateKey,omitempty"`
}
