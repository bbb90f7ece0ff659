package generators

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterGenerator is a generator that all namespaces can use. Its credentials come from the namespace of each user.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:path=clustergenerators,scope=Cluster,categories=external-secrets;external-secrets-generators
type ClusterGenerator struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ClusterGeneratorSpec `json:"spec,omitzero"`
}

// ClusterGeneratorList is a list of ClusterGenerators.
//
// +kubebuilder:object:root=true
type ClusterGeneratorList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterGenerator `json:"items"`
}

// ClusterGeneratorSpec is a kind of generator, and its spec.
type ClusterGeneratorSpec struct {
	Kind      string `json:"kind"`
	Generator Specs  `json:"generator"`
}

// Specs has the spec of exactly one kind.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
// +kubebuilder:pruning:PreserveUnknownFields
type Specs struct {
	// +optional
	Password *PasswordSpec `json:"passwordSpec,omitempty"`
	// +optional
	UUID *UUIDSpec `json:"uuidSpec,omitempty"`
	// +optional
	SSHKey *SSHKeySpec `json:"sshKeySpec,omitempty"`
	// +optional
	ECRAuthorizationToken *ECRAuthorizationTokenSpec `json:"ecrAuthorizationTokenSpec,omitempty"`
	// +optional
	STSSessionToken *STSSessionTokenSpec `json:"stsSessionTokenSpec,omitempty"`
	// +optional
	GCRAccessToken *GCRAccessTokenSpec `json:"gcrAccessTokenSpec,omitempty"`
	// +optional
	ACRAccessToken *ACRAccessTokenSpec `json:"acrAccessTokenSpec,omitempty"`
	// +optional
	GithubAccessToken *GithubAccessTokenSpec `json:"githubAccessTokenSpec,omitempty"`
	// +optional
	VaultDynamicSecret *VaultDynamicSecretSpec `json:"vaultDynamicSecretSpec,omitempty"`
}
