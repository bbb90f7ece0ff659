package generators

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/compat/externalsecrets"
)

// ECRAuthorizationToken gets a login to Amazon's container registry.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:path=ecrauthorizationtokens,categories=external-secrets;external-secrets-generators
type ECRAuthorizationToken struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ECRAuthorizationTokenSpec `json:"spec,omitzero"`
}

// ECRAuthorizationTokenList is a list of ECRAuthorizationTokens.
//
// +kubebuilder:object:root=true
type ECRAuthorizationTokenList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ECRAuthorizationToken `json:"items"`
}

// AWSLogin says as whom to call AWS.
type AWSLogin struct {
	Region string `json:"region"`
	// +optional
	Auth externalsecrets.AWSAuth `json:"auth,omitzero"`
	// Role is assumed first.
	// +optional
	Role string `json:"role,omitempty"`
}

// ECRAuthorizationTokenSpec names the registry by its region.
type ECRAuthorizationTokenSpec struct {
	AWSLogin `json:",inline"`
	// Scope is public for ECR Public.
	// +optional
	Scope string `json:"scope,omitempty"`
}

// STSSessionToken gets a temporary access key from AWS.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:path=stssessiontokens,categories=external-secrets;external-secrets-generators
type STSSessionToken struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec STSSessionTokenSpec `json:"spec,omitzero"`
}

// STSSessionTokenList is a list of STSSessionTokens.
//
// +kubebuilder:object:root=true
type STSSessionTokenList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []STSSessionToken `json:"items"`
}

// STSSessionTokenSpec says how to call GetSessionToken.
type STSSessionTokenSpec struct {
	AWSLogin `json:",inline"`
	// +optional
	RequestParameters STSParameters `json:"requestParameters,omitzero"`
}

// STSParameters are those of GetSessionToken.
type STSParameters struct {
	// SessionDuration is in seconds.
	// +optional
	SessionDuration int `json:"sessionDuration,omitempty"`
	// SerialNumber names an MFA device.
	// +optional
	SerialNumber string `json:"serialNumber,omitempty"`
	// +optional
	TokenCode string `json:"tokenCode,omitempty"`
}
