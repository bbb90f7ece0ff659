package v1alpha1

// GCPStore is a project of Google Secret Manager.
type GCPStore struct {
	// Project is an ID or a number.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Project string `json:"project"`

	// Location is set for regional secrets.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Location string `json:"location,omitempty"`

	Auth GCPAuth `json:"auth"`
}

// GCPAuth is how to prove an identity to Google.
//
// +kubebuilder:validation:XValidation:rule="[has(self.serviceAccountKey), has(self.federation), has(self.gke), has(self.ambient)].exists_one(set, set)",message="set exactly one of serviceAccountKey, federation, gke and ambient"
type GCPAuth struct {
	// ServiceAccountKey is a key of a Secret that holds a key file of type service_account.
	// +optional
	ServiceAccountKey *KeyRef `json:"serviceAccountKey,omitempty"`

	// +optional
	Federation *GCPFederation `json:"federation,omitempty"`

	// GKE uses the workload identity that a GKE cluster gives its ServiceAccounts.
	// +optional
	GKE *GCPGKEIdentity `json:"gke,omitempty"`

	// +optional
	Ambient *Ambient `json:"ambient,omitempty"`
}

// GCPGKEIdentity exchanges a ServiceAccount's token in the pool of a GKE cluster. It does not use the metadata server.
type GCPGKEIdentity struct {
	// ServiceAccountName needs, in a Store, the annotation keyward.dev/allow-tokens: "true".
	ServiceAccountName ObjectName `json:"serviceAccountName"`

	// ClusterProject is the ID of the cluster's project, and not its number.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	ClusterProject string `json:"clusterProject"`

	// ClusterLocation is the cluster's region or zone.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	ClusterLocation string `json:"clusterLocation"`

	// ClusterName is the name of the cluster in which Keyward runs.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	ClusterName string `json:"clusterName"`

	// Impersonate is the address of a Google service account to act as.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Impersonate string `json:"impersonate,omitempty"`
}

// GCPFederation exchanges a ServiceAccount's token by Workload Identity Federation.
type GCPFederation struct {
	// ServiceAccountName needs, except in a ClusterStore, the annotation keyward.dev/allow-tokens: "true".
	ServiceAccountName ObjectName `json:"serviceAccountName"`

	// Provider is the resource name of the identity provider.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Provider string `json:"provider"`

	// Audience is the token's. By default it follows from Provider.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Audience string `json:"audience,omitempty"`

	// Impersonate is the address of a Google service account to act as.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Impersonate string `json:"impersonate,omitempty"`
}
