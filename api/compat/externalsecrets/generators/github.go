package generators

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/compat/externalsecrets"
)

// GithubAccessToken gets a token of a GitHub App's installation.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:path=githubaccesstokens,categories=external-secrets;external-secrets-generators
type GithubAccessToken struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec GithubAccessTokenSpec `json:"spec,omitzero"`
}

// GithubAccessTokenList is a list of GithubAccessTokens.
//
// +kubebuilder:object:root=true
type GithubAccessTokenList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GithubAccessToken `json:"items"`
}

// GithubAccessTokenSpec names the installation, and may narrow its token.
type GithubAccessTokenSpec struct {
	AppID     string     `json:"appID"`
	InstallID string     `json:"installID"`
	Auth      GithubAuth `json:"auth"`
	// URL is that of the API. The default is github.com's.
	// +optional
	URL string `json:"url,omitempty"`
	// +optional
	Repositories []string `json:"repositories,omitempty"`
	// +optional
	Permissions map[string]string `json:"permissions,omitempty"`
}

// GithubAuth has the App's credential.
type GithubAuth struct {
	PrivateKey GithubPrivateKey `json:"privateKey"`
}

// GithubPrivateKey names the App's key, in PEM.
type GithubPrivateKey struct {
	SecretRef externalsecrets.SecretKeyRef `json:"secretRef"`
}
