package generators

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/compat/externalsecrets"
)

// GCRAccessToken gets a login to Google's container registries.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:path=gcraccesstokens,categories=external-secrets;external-secrets-generators
type GCRAccessToken struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec GCRAccessTokenSpec `json:"spec,omitzero"`
}

// GCRAccessTokenList is a list of GCRAccessTokens.
//
// +kubebuilder:object:root=true
type GCRAccessTokenList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GCRAccessToken `json:"items"`
}

// GCRAccessTokenSpec says as whom to log in.
type GCRAccessTokenSpec struct {
	ProjectID string                  `json:"projectID"`
	Auth      externalsecrets.GCPAuth `json:"auth"`
}
