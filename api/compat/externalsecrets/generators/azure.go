package generators

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/compat/externalsecrets"
)

// ACRAccessToken gets a login to one of Azure's container registries.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:path=acraccesstokens,categories=external-secrets;external-secrets-generators
type ACRAccessToken struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ACRAccessTokenSpec `json:"spec,omitzero"`
}

// ACRAccessTokenList is a list of ACRAccessTokens.
//
// +kubebuilder:object:root=true
type ACRAccessTokenList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ACRAccessToken `json:"items"`
}

// ACRAccessTokenSpec names the registry, and says as whom to log in.
type ACRAccessTokenSpec struct {
	// Registry is a host, such as example.azurecr.io.
	Registry string `json:"registry"`
	// +optional
	TenantID string `json:"tenantId,omitempty"`
	// Scope, such as repository:app:pull, asks for an access token. Without it the login is a refresh token.
	// +optional
	Scope string `json:"scope,omitempty"`
	// +kubebuilder:validation:Enum=PublicCloud;USGovernmentCloud;ChinaCloud;GermanCloud;AzureStackCloud
	// +kubebuilder:default=PublicCloud
	// +optional
	EnvironmentType string  `json:"environmentType,omitempty"`
	Auth            ACRAuth `json:"auth"`
}

// ACRAuth says how to log in to Azure. The first method that is set is used.
type ACRAuth struct {
	// +optional
	ServicePrincipal *ACRServicePrincipal `json:"servicePrincipal,omitempty"`
	// +optional
	ManagedIdentity *ACRManagedIdentity `json:"managedIdentity,omitempty"`
	// +optional
	WorkloadIdentity *ACRWorkloadIdentity `json:"workloadIdentity,omitempty"`
}

// ACRServicePrincipal logs in with a client's secret.
type ACRServicePrincipal struct {
	SecretRef ACRClientSecret `json:"secretRef"`
}

// ACRClientSecret names a client's ID and secret.
type ACRClientSecret struct {
	// +optional
	ClientID externalsecrets.SecretKeyRef `json:"clientId,omitzero"`
	// +optional
	ClientSecret externalsecrets.SecretKeyRef `json:"clientSecret,omitzero"`
}

// ACRManagedIdentity is one of the controller's own identities.
type ACRManagedIdentity struct {
	// +optional
	IdentityID string `json:"identityId,omitempty"`
}

// ACRWorkloadIdentity logs in as a ServiceAccount, or else as the controller.
type ACRWorkloadIdentity struct {
	// +optional
	ServiceAccountRef *externalsecrets.ServiceAccountRef `json:"serviceAccountRef,omitempty"`
}
