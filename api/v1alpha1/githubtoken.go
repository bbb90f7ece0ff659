package v1alpha1

// GitHubToken describes a token of one installation of a GitHub App.
type GitHubToken struct {
	// AppID is the App's number.
	// +kubebuilder:validation:Minimum=1
	AppID int64 `json:"appID"`

	// InstallationID is the number of the App's installation on an account.
	// +kubebuilder:validation:Minimum=1
	InstallationID int64 `json:"installationID"`

	// PrivateKey is a key of a Secret in this namespace that holds one of the App's keys, in PEM.
	PrivateKey KeyRef `json:"privateKey"`

	// Repositories narrows the token to these, named without their owner. By default it has all of the installation's.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=500
	// +kubebuilder:validation:items:MaxLength=100
	// +kubebuilder:validation:items:Pattern=`^[-._a-zA-Z0-9]+$`
	// +listType=set
	// +optional
	Repositories []string `json:"repositories,omitempty"`

	// Permissions narrows the token to these, such as contents: read. By default it has all of the installation's.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=128
	// +optional
	Permissions map[string]GitHubAccess `json:"permissions,omitempty"`

	// URL is that of the API, such as https://github.example.com/api/v3. The default is https://api.github.com.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	URL string `json:"url,omitempty"`

	// CA, in PEM, replaces the system's authorities.
	// +kubebuilder:validation:MaxLength=262144
	// +optional
	CA string `json:"ca,omitempty"`
}

// GitHubAccess is the level of one permission.
// +kubebuilder:validation:Enum=read;write;admin
type GitHubAccess string
