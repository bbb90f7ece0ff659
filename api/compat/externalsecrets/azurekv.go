package externalsecrets

// The ways to log in to Azure.
const (
	AzureServicePrincipal = "ServicePrincipal"
	AzureManagedIdentity  = "ManagedIdentity"
	AzureWorkloadIdentity = "WorkloadIdentity"
)

// AzureKVProvider is one Azure Key Vault.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureKVProvider struct {
	VaultURL string `json:"vaultUrl"`
	// +optional
	TenantID string `json:"tenantId,omitempty"`
	// +kubebuilder:validation:Enum=PublicCloud;USGovernmentCloud;ChinaCloud;GermanCloud;AzureStackCloud
	// +kubebuilder:default=PublicCloud
	// +optional
	EnvironmentType string `json:"environmentType,omitempty"`
	// +optional
	CustomCloudConfig *AzureCustomCloud `json:"customCloudConfig,omitempty"`
	// +optional
	UseAzureSDK bool `json:"useAzureSDK,omitempty"`
	// AuthType is ServicePrincipal, WorkloadIdentity or ManagedIdentity, which is the controller's own.
	// +kubebuilder:default=ServicePrincipal
	// +optional
	AuthType string `json:"authType,omitempty"`
	// +optional
	AuthSecretRef *AzureAuth `json:"authSecretRef,omitempty"`
	// +optional
	ServiceAccountRef *ServiceAccountRef `json:"serviceAccountRef,omitempty"`
	// IdentityID chooses among the controller's managed identities.
	// +optional
	IdentityID string `json:"identityId,omitempty"`
}

// AzureAuth names the parts of a client's credential.
type AzureAuth struct {
	// +optional
	ClientID *SecretKeyRef `json:"clientId,omitempty"`
	// +optional
	TenantID *SecretKeyRef `json:"tenantId,omitempty"`
	// +optional
	ClientSecret *SecretKeyRef `json:"clientSecret,omitempty"`
	// ClientCertificate is in PEM or PKCS#12, with its private key.
	// +optional
	ClientCertificate *SecretKeyRef `json:"clientCertificate,omitempty"`
}

// AzureCustomCloud has the addresses of a private installation of Azure.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureCustomCloud struct {
	// +optional
	ActiveDirectoryEndpoint string `json:"activeDirectoryEndpoint,omitempty"`
	// +optional
	KeyVaultEndpoint string `json:"keyVaultEndpoint,omitempty"`
	// +optional
	KeyVaultDNSSuffix string `json:"keyVaultDNSSuffix,omitempty"`
	// +optional
	ResourceManagerEndpoint string `json:"resourceManagerEndpoint,omitempty"`
}
