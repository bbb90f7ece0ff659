package v1alpha1

// AWSService is a service in which AWS keeps secrets.
// +kubebuilder:validation:Enum=SecretsManager;ParameterStore
type AWSService string

// The services.
const (
	AWSSecretsManager AWSService = "SecretsManager"
	AWSParameterStore AWSService = "ParameterStore"
)

// AWSParameterTier is a tier of Parameter Store.
// +kubebuilder:validation:Enum=Standard;Advanced
type AWSParameterTier string

// The tiers.
const (
	AWSParameterTierStandard AWSParameterTier = "Standard"
	AWSParameterTierAdvanced AWSParameterTier = "Advanced"
)

// AWSStore is a region of AWS Secrets Manager or Parameter Store.
//
// +kubebuilder:validation:XValidation:rule="!has(self.parameterTier) || (has(self.service) && self.service == 'ParameterStore')",message="parameterTier needs service: ParameterStore"
type AWSStore struct {
	// Service is SecretsManager by default.
	// +optional
	Service AWSService `json:"service,omitempty"`

	// ParameterTier is that of the parameters that Keyward writes. The default is Standard, for up
	// to 4 KiB. Advanced takes 8 KiB, is billed, and cannot be undone for a parameter.
	// +optional
	ParameterTier AWSParameterTier `json:"parameterTier,omitempty"`

	// Region is one such as eu-west-1.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Region string `json:"region"`

	// Endpoint replaces the region's.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// STSEndpoint replaces the region's, for webIdentity and assumeRoles.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	STSEndpoint string `json:"stsEndpoint,omitempty"`

	Auth AWSAuth `json:"auth"`
}

// AWSAuth is how to prove an identity to AWS.
//
// +kubebuilder:validation:XValidation:rule="[has(self.accessKey), has(self.webIdentity), has(self.ambient)].exists_one(set, set)",message="set exactly one of accessKey, webIdentity and ambient"
type AWSAuth struct {
	// +optional
	AccessKey *AWSAccessKey `json:"accessKey,omitempty"`

	// +optional
	WebIdentity *AWSWebIdentity `json:"webIdentity,omitempty"`

	// +optional
	Ambient *Ambient `json:"ambient,omitempty"`

	// AssumeRoles are assumed in turn, the first with the credential above and each later one with the role before it.
	// +kubebuilder:validation:MaxItems=5
	// +listType=atomic
	// +optional
	AssumeRoles []AWSRole `json:"assumeRoles,omitempty"`
}

// AWSRole is one role of a chain.
type AWSRole struct {
	// RoleARN is the role to assume.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	RoleARN string `json:"roleARN"`

	// ExternalID is the one that the role's trust policy asks for.
	// +kubebuilder:validation:MinLength=2
	// +kubebuilder:validation:MaxLength=1224
	// +optional
	ExternalID string `json:"externalID,omitempty"`
}

// AWSAccessKey names the keys of Secrets that hold an access key.
type AWSAccessKey struct {
	ID     KeyRef `json:"id"`
	Secret KeyRef `json:"secret"`

	// +optional
	SessionToken *KeyRef `json:"sessionToken,omitempty"`
}

// AWSWebIdentity exchanges a ServiceAccount's token for a role.
type AWSWebIdentity struct {
	// ServiceAccountName needs, except in a ClusterStore, the annotation keyward.dev/allow-tokens: "true".
	ServiceAccountName ObjectName `json:"serviceAccountName"`

	// RoleARN is the role to assume.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	RoleARN string `json:"roleARN"`

	// Audience is the token's, and one that the identity provider in IAM accepts.
	// The default is sts.amazonaws.com. It may not be the API server's own.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Audience string `json:"audience,omitempty"`
}
