package externalsecrets

// The services of AWS that Keyward serves.
const (
	AWSSecretsManager = "SecretsManager"
	AWSParameterStore = "ParameterStore"
)

// AWSProvider is Secrets Manager or Parameter Store in one region.
// +kubebuilder:pruning:PreserveUnknownFields
type AWSProvider struct {
	// Service is SecretsManager or ParameterStore.
	Service string `json:"service"`
	Region  string `json:"region"`
	// Prefix goes before each key.
	// +optional
	Prefix string `json:"prefix,omitempty"`
	// +optional
	Auth AWSAuth `json:"auth,omitzero"`
	// AdditionalRoles are assumed in turn, before Role.
	// +optional
	AdditionalRoles []string `json:"additionalRoles,omitempty"`
	// +optional
	Role string `json:"role,omitempty"`
	// +optional
	ExternalID string `json:"externalID,omitempty"`
	// +optional
	SessionTags []AWSTag `json:"sessionTags,omitempty"`
	// +optional
	TransitiveTagKeys []string `json:"transitiveTagKeys,omitempty"`
	// +kubebuilder:validation:Enum=None;Simple;Custom
	// +optional
	SessionTagsPolicy string `json:"sessionTagsPolicy,omitempty"`
	// +optional
	CustomSessionTags map[string]string `json:"customSessionTags,omitempty"`
	// +optional
	SecretsManager *AWSDeletion `json:"secretsManager,omitempty"`
}

// AWSTag is a tag of a role's session.
type AWSTag struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// AWSDeletion says how a pushed secret is deleted from Secrets Manager.
type AWSDeletion struct {
	// +optional
	ForceDeleteWithoutRecovery bool `json:"forceDeleteWithoutRecovery,omitempty"`
	// +optional
	RecoveryWindowInDays int64 `json:"recoveryWindowInDays,omitempty"`
}

// AWSAuth says how to log in to AWS. With no method, the controller's own identity is used.
// +kubebuilder:pruning:PreserveUnknownFields
type AWSAuth struct {
	// +optional
	JWT *AWSJWTAuth `json:"jwt,omitempty"`
	// +optional
	SecretRef *AWSAccessKey `json:"secretRef,omitempty"`

	// Unsupported names the login methods in the manifest that have no field here.
	Unsupported []string `json:"-"`
}

// UnmarshalJSON fills Unsupported too.
func (a *AWSAuth) UnmarshalJSON(text []byte) (err error) {
	type fields AWSAuth
	a.Unsupported, err = decodeKnown(text, (*fields)(a))
	return err
}

// AWSJWTAuth assumes the role that a ServiceAccount's annotation eks.amazonaws.com/role-arn names.
type AWSJWTAuth struct {
	// +optional
	ServiceAccountRef *ServiceAccountRef `json:"serviceAccountRef,omitempty"`
}

// AWSAccessKey names the parts of an access key.
type AWSAccessKey struct {
	// +optional
	AccessKeyID SecretKeyRef `json:"accessKeyIDSecretRef,omitzero"`
	// +optional
	SecretAccessKey SecretKeyRef `json:"secretAccessKeySecretRef,omitzero"`
	// +optional
	SessionToken *SecretKeyRef `json:"sessionTokenSecretRef,omitempty"`
}
