package externalsecrets

// GCPSMProvider is Google Secret Manager in one project.
// +kubebuilder:pruning:PreserveUnknownFields
type GCPSMProvider struct {
	// +optional
	ProjectID string `json:"projectID,omitempty"`
	// Location is set for regional secrets.
	// +optional
	Location string `json:"location,omitempty"`
	// +optional
	Auth GCPAuth `json:"auth,omitzero"`
	// SecretVersionSelectionPolicy is LatestOrFail, or LatestOrFetch to fall back to the newest enabled version.
	// +optional
	SecretVersionSelectionPolicy string `json:"secretVersionSelectionPolicy,omitempty"`
}

// GCPAuth says how to log in to Google. With no method, the controller's own identity is used.
// +kubebuilder:pruning:PreserveUnknownFields
type GCPAuth struct {
	// +optional
	SecretRef *GCPKey `json:"secretRef,omitempty"`
	// +optional
	WorkloadIdentity *GCPWorkloadIdentity `json:"workloadIdentity,omitempty"`
	// +optional
	WorkloadIdentityFederation *GCPFederation `json:"workloadIdentityFederation,omitempty"`

	// Unsupported names the login methods in the manifest that have no field here.
	Unsupported []string `json:"-"`
}

// UnmarshalJSON fills Unsupported too.
func (a *GCPAuth) UnmarshalJSON(text []byte) (err error) {
	type fields GCPAuth
	a.Unsupported, err = decodeKnown(text, (*fields)(a))
	return err
}

// GCPKey names the JSON key of a Google service account.
type GCPKey struct {
	// +optional
	SecretAccessKey SecretKeyRef `json:"secretAccessKeySecretRef,omitzero"`
}

// GCPWorkloadIdentity logs in through GKE's own pool. What is left out is that of the controller's cluster.
type GCPWorkloadIdentity struct {
	ServiceAccountRef ServiceAccountRef `json:"serviceAccountRef"`
	// +optional
	ClusterLocation string `json:"clusterLocation,omitempty"`
	// +optional
	ClusterName string `json:"clusterName,omitempty"`
	// +optional
	ClusterProjectID string `json:"clusterProjectID,omitempty"`
}

// GCPFederation logs in through a workload identity pool.
type GCPFederation struct {
	// Audience names the pool's provider.
	// +optional
	Audience string `json:"audience,omitempty"`
	// +optional
	ServiceAccountRef *ServiceAccountRef `json:"serviceAccountRef,omitempty"`
	// CredConfig names a credential configuration of the type external_account.
	// +optional
	CredConfig *ConfigMapKeyRef `json:"credConfig,omitempty"`
	// +optional
	AWSSecurityCredentials *GCPAWSCredentials `json:"awsSecurityCredentials,omitempty"`
	// +optional
	ExternalTokenEndpoint string `json:"externalTokenEndpoint,omitempty"`
	// +optional
	GCPServiceAccountEmail string `json:"gcpServiceAccountEmail,omitempty"`
}

// ConfigMapKeyRef names one key of a ConfigMap.
type ConfigMapKeyRef struct {
	Name string `json:"name"`
	Key  string `json:"key"`
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// GCPAWSCredentials is an AWS access key that a pool trusts.
type GCPAWSCredentials struct {
	Region    string          `json:"region"`
	SecretRef GCPAWSSecretRef `json:"awsCredentialsSecretRef"`
}

// GCPAWSSecretRef names a Secret with aws_access_key_id, aws_secret_access_key and perhaps aws_session_token.
type GCPAWSSecretRef struct {
	Name string `json:"name"`
	// +optional
	Namespace string `json:"namespace,omitempty"`
}
