package v1alpha1

// RegistryLogin describes a short-lived login to a container registry. Its credentials are in this
// namespace. Only a ManagedSecret in the system namespace can use the controller's own identity.
//
// +kubebuilder:validation:XValidation:rule="[has(self.ecr), has(self.google), has(self.acr)].exists_one(set, set)",message="set exactly one of ecr, google and acr"
type RegistryLogin struct {
	// ECR is Amazon's private registry of one account and region.
	// +optional
	ECR *ECRLogin `json:"ecr,omitempty"`

	// Google is Artifact Registry.
	// +optional
	Google *GoogleRegistryLogin `json:"google,omitempty"`

	// ACR is Azure Container Registry.
	// +optional
	ACR *ACRLogin `json:"acr,omitempty"`
}

// ECRLogin is a login to the registry of the identity's own account.
type ECRLogin struct {
	// Region is one such as eu-west-1.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Region string `json:"region"`

	// Endpoint replaces that of ECR's API in the region.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// STSEndpoint replaces the region's, for assuming roles.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	STSEndpoint string `json:"stsEndpoint,omitempty"`

	Auth AWSAuth `json:"auth"`
}

// GoogleRegistryLogin is an access token. It has all the rights of its identity, in every API of Google's.
type GoogleRegistryLogin struct {
	// Registry is a host such as europe-docker.pkg.dev. Keyward sends nothing there.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Registry string `json:"registry"`

	Auth GCPAuth `json:"auth"`
}

// ACRLogin is a refresh token of one registry.
type ACRLogin struct {
	// Registry is a host such as example.azurecr.io. It must be one of Azure's, and says which cloud to log in to.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Registry string `json:"registry"`

	Auth AzureAuth `json:"auth"`
}
