package v1alpha1

// AWSStore is a region of AWS Secrets Manager.
type AWSStore struct {
	// Region is one such as eu-west-1.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Region string `json:"region"`

	// Endpoint replaces the region's.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// STSEndpoint replaces the region's, for webIdentity.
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
	// ServiceAccountName needs, in a Store, the annotation keyward.dev/allow-tokens: "true".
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
